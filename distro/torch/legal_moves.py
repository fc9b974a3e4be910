"""The transitions that a span scheme allows."""

import math
from collections.abc import Mapping, Sequence, Set

import numpy as np
import torch
from torch import Tensor

from distrolearn.base.types import BoolArray
from distrolearn.metrics.notation import SPANS, recognise
from distrolearn.metrics.schemes import allowed_moves
from distrolearn.torch.chains import Scores


class LegalMoves:
    """Which labels may start a sentence, follow each other and end it.

    The tables are numpy's and no buffers of the module. So they stay out of its `state_dict`, and
    survive loaders that build a model on the meta device and then fill in only what was saved.
    """

    def __init__(self, labels: Sequence[str], spans: str) -> None:
        no_text = np.empty(0, np.int64)
        notation = recognise(labels, no_text, no_text, spans)
        if notation is None:
            raise ValueError(
                f"labels such as {list(labels[:3])} are not read as span tags like B-LOC: name "
                "their scheme in spans, or leave labels out to allow every transition"
            )
        self._labels = list(labels)
        self._scheme = notation.scheme
        self._start, self._moves, self._end = allowed_moves(notation.read(labels), notation.scheme)

    def enforced(self, scores: Scores) -> Scores:
        """The scores with -inf for all that is illegal."""

        def only(is_legal: BoolArray, table: Tensor) -> Tensor:
            return torch.where(torch.as_tensor(is_legal, device=table.device), table, -math.inf)

        return Scores(
            scores.emissions,
            only(self._moves, scores.transitions),
            only(self._start, scores.start),
            only(self._end, scores.end),
        )

    def check(self, allowed: Tensor, mask: Tensor) -> None:
        """Refuse tags that leave a sentence no legal path.

        Args:
            allowed: (sentences, positions, L), the tags that each token may have.
            mask: (sentences, positions).
        """
        sets = allowed.numpy(force=True)
        for sentence, is_token in enumerate(mask.numpy(force=True)):
            reachable = self._start
            where = "start a sentence"
            for position in np.flatnonzero(is_token).tolist():
                given = sets[sentence, position]
                legal = given & reachable
                if not legal.any():
                    raise self._illegal(sentence, position, given, where)
                reachable = self._moves[legal].any(axis=0)
                where = f"follow {self._names(legal)}"
            if not (legal & self._end).any():
                raise self._illegal(sentence, position, legal, "end a sentence")

    def _illegal(self, sentence: int, position: int, tags: BoolArray, where: str) -> ValueError:
        return ValueError(
            f"sentence {sentence}, position {position}: {self._names(tags)} cannot {where} in "
            f"{self._scheme}: mend the tags, name their scheme in spans, or leave labels out of "
            "CRF() to allow every transition"
        )

    def _names(self, is_named: BoolArray) -> str:
        return " or ".join(self._labels[tag] for tag in np.flatnonzero(is_named))


def legal_moves_of(labels: Sequence[str] | None, spans: str, size: int) -> LegalMoves | None:
    """What the layer's arguments ask for. None allows every transition."""
    SPANS.check("spans", spans)
    if labels is None:
        if spans not in ("auto", "none"):
            raise ValueError(f'spans="{spans}" needs labels, the name of each tag')
        return None
    names = list(labels)
    if not all(isinstance(name, str) for name in names) or isinstance(labels, Mapping | Set):
        raise ValueError(
            'labels must be a list of names in the order of the tags, such as ["O", "B-LOC", '
            f'"I-LOC"], not {labels!r:.60}'
        )
    if len(names) != size:
        raise ValueError(f"labels has {len(names)} names, but num_tags is {size}: name each tag")
    return None if spans == "none" else LegalMoves(names, spans)
