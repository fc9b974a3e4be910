"""The ready-made dependency parser."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from distrolearn.base.arrays import cuts
from distrolearn.base.threads import count_jobs, in_order
from distrolearn.base.types import Array
from distrolearn.core import user_lists as targets
from distrolearn.core.batch import Batch
from distrolearn.core.labels import Dimension
from distrolearn.core.targets import OFF
from distrolearn.datasets import token_lists
from distrolearn.estimators.base import Estimator
from distrolearn.estimators.fitting import Fitting
from distrolearn.estimators.parser import build as assembly
from distrolearn.estimators.parser import jackknifing as stacking
from distrolearn.estimators.parser import trees
from distrolearn.estimators.parser.pruning import shortlist
from distrolearn.estimators.parser.trees import Trees
from distrolearn.estimators.tagger.estimator import Tagger
from distrolearn.features.arcs.encoder import ArcEncoder
from distrolearn.features.arcs.nodes import CLASSES, Nodes, coarse
from distrolearn.features.packing import PLAIN_WORD, Packed, pack
from distrolearn.features.tags import Tags
from distrolearn.learning.callbacks import Monitor
from distrolearn.model import Model
from distrolearn.structures.tree import Tree

if TYPE_CHECKING:
    pass

MOST_WORDS = 2000  # Search takes memory that grows with the square of a sentence's length.
_WORDS_AT_ONCE = 1 << 13


class Parser(Estimator):
    """A tagger, a first pass that prunes arcs, and Emission, Arc and Siblings parts on a tree.

    A sentence is a list of words or a `conllu.TokenList`. Its tree is a list with a
    (tag, head, relation) for each word, where a head counts words from 1 and 0 is the root.

    Args:
        dim: The length of the learned relation vectors, "auto", or "one-hot".
        learner: "svm", "perceptron" or "crf". A CRF scores siblings only if `projective`.
        projective: Never let arcs cross.
        epochs: "auto" takes more for less data.
        dropout: The share of features left out at each step.
        label: The columns that files and TokenLists hold the tags in; by default "upos+feats".
            Of two, predictions fill only the first.
        n_jobs: Threads for `predict`; -1 for all cores.

    Attributes:
        model_: The `Model` of labelled trees, which holds the relation vectors.
        tagger_: The `Tagger`.
        pruner_: The `Model` of the first pass.
    """

    model_: Model
    tagger_: Tagger
    pruner_: Model
    common_tags_: list[str]
    allowed_: Array  # (2, relations) booleans: those for the root's arc, and for the others.

    def __init__(
        self,
        *,
        dim: Dimension = "auto",
        learner: str = "svm",
        projective: bool = False,
        epochs: int | Literal["auto"] = "auto",
        dropout: float = 0.2,
        label: str | int | None = None,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.dim, self.learner, self.projective, self.epochs = dim, learner, projective, epochs
        self.dropout, self.label, self.seed, self.n_jobs = dropout, label, seed, n_jobs

    @property
    def classes_(self) -> list[str]:
        """The relations that the model answers with."""
        self.check_fitted()
        return list(map(str, self.model_.labels_["relation"].names))

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        dev: Any = None,
        sample_weight: Any = None,
        monitor: Monitor | None = None,
    ) -> Self:
        """Learn from sentences and their trees, which TokenLists hold themselves.

        `dev`, a pair `(X, y)` or TokenLists, picks the epoch with the best LAS.
        """
        text, gold = self._labelled(X, y)
        if not text.size:
            raise ValueError("there is nothing to train on: X has no words")
        unseen = None if dev is None else self._labelled(*_pair(dev))
        weights = targets.instance_weights(sample_weight, len(text.lengths))
        model = assembly.second_pass(self, text.lengths, gold.relations.names)
        # Until it has a model of trees, this parser stays as it was.
        new = Parser()
        with Fitting(monitor) as fitting:
            data = new._prepare(model, text, gold, weights, fitting)
            evaluate = None if unseen is None else new._scorer(model, *unseen)
            fitting.train(model, data, evaluate=evaluate)
            new.model_ = assembly.compacted(model)
            vars(self).update({name: v for name, v in vars(new).items() if name.endswith("_")})
        return self

    def predict(self, X: Any) -> list[Any]:
        """Each sentence's tree, or for TokenLists copies with UPOS, HEAD and DEPREL filled in."""
        self.check_fitted()
        X = targets.as_instances(X)
        words = _words(X)
        text = _packed(words)
        if words is not X:
            return trees.filled(X, self._parse(text), text.lengths, self.label)

        def parse(run: tuple[int, int]) -> list[Any]:
            piece = pack(words[slice(*run)])
            return self._parse(piece).to_lists(piece.lengths)

        runs = pairwise(cuts(text.lengths, _WORDS_AT_ONCE))
        return list(chain.from_iterable(in_order(parse, runs, count_jobs(self.n_jobs))))

    def score(self, X: Any, y: Any = None) -> float:
        """LAS as the UD scorer counts it: the share of words with the right head and relation."""
        self.check_fitted()
        return self._scorer(self.model_, *self._labelled(X, y))(self.model_)

    def _prepare(
        self, model: Model, text: Packed, gold: Trees, weights: Array | None, fitting: Fitting
    ) -> Batch:
        """Train all that comes before `model`, and return the data that it is to learn from."""
        counts = Counter(map(coarse, trees.spelled(gold.tags)))
        self.common_tags_ = [tag for tag, _ in counts.most_common(CLASSES - 1)]
        self.allowed_ = np.zeros((2, len(gold.relations.names)), np.bool_)
        self.allowed_[np.minimum(gold.heads, 1), gold.relations.ids] = True
        self.allowed_[~self.allowed_.any(1)] = True
        self.tagger_, tags = stacking.train_tagger(text, gold.tags, weights, model.seed, fitting)
        nodes = Nodes.of(text, tags, self.common_tags_)
        pruner, kept = stacking.train_first_pass(
            nodes, gold.heads, weights, model.seed, fitting,
            projective=_is_projective(model),
        )  # fmt: skip
        self.pruner_ = assembly.compacted(pruner)
        labels, chosen = np.full(len(kept.gold), OFF, np.int32), np.flatnonzero(kept.gold)
        labels[chosen[np.argsort(kept.sites[chosen, 1])]] = gold.relations.ids
        model.encoder, data = model.encoder.learn(kept.arcs(nodes), labels)
        data.gold, data.weights = labels[None], weights
        return data

    def _labelled(self, X: Any, y: Any) -> tuple[Packed, Trees]:
        if not isinstance(X, Packed):
            X = targets.as_instances(X)
            if y is None and token_lists.are_token_lists(X):
                y = trees.trees_of(X, self.label)
            X = _packed(_words(X))
        return X, Trees.from_lists(y, X.lengths)

    def _encode(self, model: Model, text: Packed) -> tuple[Tags, Batch]:
        """The words' tags, and their likely arcs."""
        tags = stacking.tag(self.tagger_, text)
        nodes = Nodes.of(text, tags, self.common_tags_)
        kept = shortlist(self.pruner_, nodes, projective=_is_projective(model))
        batch = model.encoder.encode(kept.arcs(nodes))
        batch.allowed = self.allowed_[np.minimum(batch["head"], 1)]
        return tags, batch

    def _parse(self, text: Packed) -> Trees:
        tags, batch = self._encode(self.model_, text)
        return Trees(tags, *_decode(self.model_, batch))

    def _scorer(self, model: Model, text: Packed, gold: Trees) -> Callable[[Model], float]:
        """LAS as a function of `model`, whose weights may change."""
        if not text.size:
            raise ValueError("there is nothing to score: the sentences have no words")
        batch = self._encode(model, text)[1]
        return lambda m: float(
            trees.attached(*_decode(m, batch), gold.heads, gold.relations).mean()
        )

    def _describe(self) -> dict[str, Any]:
        """What `inspect` shows besides the model of labelled trees."""
        return {
            "parser": {
                "projective": _is_projective(self.model_),
                "tags": len(self.tagger_.classes_),
                "tagger_features": sum(self.tagger_.model_.encoder.widths.values()),
                "first_pass_features": sum(self.pruner_.encoder.widths.values()),
                "root_relations": np.array(self.classes_)[self.allowed_[0]].tolist(),
            }
        }

    def __post_load__(self) -> None:
        super().__post_load__()
        for model in (self.pruner_, self.model_):
            model.check_fitted()
            if not isinstance(model.structure, Tree) or not isinstance(model.encoder, ArcEncoder):
                raise ValueError("it holds no model of trees")
        if not isinstance(self.tagger_, Tagger) or len(self.common_tags_) >= CLASSES:
            raise ValueError("its tagger or its list of common tags is malformed")
        if self.allowed_.dtype != np.bool_ or self.allowed_.shape != (2, len(self.classes_)):
            raise ValueError("its relations do not fit its weights")


def too_long(length: int) -> str:
    """Why a sentence is refused."""
    return f"has {length:,} words, and a parser takes at most {MOST_WORDS:,}: split it"


def _is_projective(model: Model) -> bool:
    return isinstance(model.structure, Tree) and model.structure.projective


def _words(X: Sequence[Any]) -> Sequence[Any]:
    return token_lists.values_of(X, "form") if token_lists.are_token_lists(X) else X


def _packed(words: Sequence[Any]) -> Packed:
    text = pack(words)
    if text.kind != PLAIN_WORD:
        raise ValueError(f"a parser reads words, but each token here is {text.kind}")
    for sentence in np.flatnonzero(text.lengths > MOST_WORDS)[:1]:
        raise ValueError(f"sentence {sentence} {too_long(text.lengths[sentence])}")
    return text


def _pair(dev: Any) -> Sequence[Any]:
    if isinstance(dev, tuple | list) and token_lists.are_token_lists(dev):
        return dev, None
    if not isinstance(dev, tuple | list) or len(dev) != 2:
        raise ValueError("dev must be a pair (X, y), or a list of TokenLists")
    return dev


def _decode(model: Model, batch: Batch) -> tuple[Array, Tags]:
    """Each word's head and relation."""
    labels = model.decode(batch)[0]
    chosen = np.flatnonzero(labels != OFF)
    chosen = chosen[np.lexsort((batch["dependent"][chosen], batch.owners[chosen]))]
    return batch["head"][chosen], Tags(list(model.labels_["relation"].names), labels[chosen])
