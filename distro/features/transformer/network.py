"""A pretrained transformer at work: from sentences to a state for each word."""

import threading
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import TYPE_CHECKING

import numpy as np
import torch

from distrolearn.base.arrays import lengths_of, offsets_of
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.features.transformer.pieces import Splitter, Window, windows

if TYPE_CHECKING:
    from transformers import PreTrainedModel

_LONGEST_WINDOW = 512  # Attention costs the square of this.
_RESERVED_POSITIONS = 2  # RoBERTa and its kin never use their first two.
_PIECES_IN_A_BATCH = 1 << 10  # Their states then fit the processor's cache.
_PIECES_ON_A_GPU = 1 << 13
_LARGEST_STATE = float(np.finfo(np.float16).max)


class Network:
    """A tokeniser, and the layers of a transformer up to the last one that is read.

    Args:
        layers: How many of those, counted from the top, make a word's state.
    """

    def __init__(self, splitter: Splitter, model: "PreTrainedModel", layers: int) -> None:
        self.width = int(model.config.hidden_size)
        self._splitter = splitter
        self._model = model
        self._layers = layers
        self._lock = threading.Lock()  # PyTorch spreads each batch over the cores itself.
        positions = getattr(model.config, "max_position_embeddings", None) or 0
        if positions > _RESERVED_POSITIONS:  # Otherwise it has no limit.
            longest = min(positions - _RESERVED_POSITIONS, _LONGEST_WINDOW)
        else:
            longest = _LONGEST_WINDOW
        self._longest = longest - len(splitter.before) - len(splitter.after)

    def try_out(self) -> None:
        """Read one piece, to fail now if the model needs other inputs or the device is unfit."""
        only = slice(0, 1)
        self._run(np.zeros(1, np.int64), [Window(only, only)])

    def states(self, sentences: Sequence[Sequence[str]]) -> FloatArray:
        """(words, width) float16: the mean over each word's pieces, and over the layers."""
        words = list(chain.from_iterable(sentences))
        known = self._splitter.split(words)
        by_word = [known[word] for word in words]
        counts = lengths_of(by_word)
        pieces = np.fromiter(chain.from_iterable(by_word), np.int64)
        owners = np.arange(len(words)).repeat(counts)
        bounds = offsets_of(counts)[offsets_of(lengths_of(sentences))].tolist()

        sums = torch.zeros(len(words), self.width, dtype=torch.float32, device="cpu")
        for batch in self._batches(bounds):
            for (read, kept), states in zip(batch, self._run(pieces, batch), strict=True):
                own = states[kept.start - read.start : kept.stop - read.start]
                sums.index_add_(0, torch.from_numpy(owners[kept]), own)
        sums /= torch.from_numpy(counts)[:, None]
        means: FloatArray = sums.clamp_(-_LARGEST_STATE, _LARGEST_STATE).half().numpy()
        return means

    def _batches(self, bounds: Sequence[int]) -> Iterator[list[Window]]:
        """The windows of the sentences with these bounds, in batches that need little padding."""
        found: list[Window] = []
        for start, stop in pairwise(bounds):
            found += windows(start, stop, self._longest)
        found.sort(key=_size, reverse=True)
        room = _PIECES_IN_A_BATCH if self._model.device.type == "cpu" else _PIECES_ON_A_GPU
        done = 0
        while done < len(found):
            count = max(room // _size(found[done]), 1)
            yield found[done : done + count]
            done += count

    def _run(self, pieces: IntArray, batch: Sequence[Window]) -> torch.Tensor:
        """(windows, pieces, width) float32, from the first piece that is not special."""
        before = self._splitter.before
        rows = [[*before, *pieces[window.read].tolist(), *self._splitter.after] for window in batch]
        lengths = lengths_of(rows)
        is_real = np.arange(lengths.max()) < lengths[:, None]
        ids = np.zeros(is_real.shape, np.int64)  # Padding is masked, so any id serves.
        ids[is_real] = list(chain.from_iterable(rows))
        device = self._model.device
        with self._lock, torch.inference_mode():
            output = self._model(
                input_ids=torch.from_numpy(ids).to(device),
                attention_mask=torch.from_numpy(is_real).long().to(device),
                output_hidden_states=True,
            )
            layers = torch.stack(output.hidden_states[-self._layers :])
            return layers.mean(0, dtype=torch.float32)[:, len(before) :].cpu()


def _size(window: Window) -> int:
    return int(window.read.stop - window.read.start)
