"""The ready-made sequence tagger."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, pairwise
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from distrolearn.base.arrays import cuts
from distrolearn.base.errors import Interrupted
from distrolearn.base.threads import count_jobs, in_order
from distrolearn.base.types import Array
from distrolearn.core import user_lists as targets
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder
from distrolearn.core.graph import Graph
from distrolearn.core.labels import Dimension
from distrolearn.datasets import token_lists
from distrolearn.estimators.tagger import build as assembly
from distrolearn.estimators.tagger import confidence, restricting
from distrolearn.estimators.tagger.crfsuite import CRFsuiteNames
from distrolearn.estimators.tagger.tagset import Tagset
from distrolearn.features.packing import Packed, pack
from distrolearn.features.tags import Tags
from distrolearn.features.tokens.encoder import TokenEncoder
from distrolearn.features.vectors import WordVectors
from distrolearn.learning.loop import Monitor, Record
from distrolearn.metrics import labels as scoring
from distrolearn.model import Model

if TYPE_CHECKING:
    from distrolearn.estimators.tagger.explaining import Explanation

_TOKENS_AT_ONCE = 1 << 15
_CALIBRATION_TOKENS = 10_000
_TOKENS_TO_RECALIBRATE = 40_000
_FEATURES_ALWAYS_KEPT = 150_000


class Tagger(CRFsuiteNames):
    """Emission and Transition parts on a chain.

    A sentence is a list of tokens or a `conllu.TokenList`. A token is a word, a tuple of the word
    and its inputs, or a dict or list of your own features. It may also hold a numpy vector, as a
    tuple's last item or a dict's value.

    Args:
        dim: The length of the learned label vectors, "auto", or "one-hot".
        learner: "svm", "perceptron" or "crf". "auto" is the CRF up to 100 labels, then the SVM.
        order: How many earlier tags a tag depends on: 1 or 2.
        epochs: "auto" takes more for less data.
        margin: The cost of a wrong tag; by default 5, or 0 for the perceptron. 0 gives a plain CRF.
        l2: The strength of weight decay; None for the default. `update` uses none.
        dropout: The share of features left out at each step.
        compose: Build label vectors from attributes. "auto" does so for tags like `NOUN|Case=Ine`.
        alternate: Learn by DISTRO's alternating minimisation instead of jointly.
        nuclear: The weight of the nuclear norm when alternating.
        label_costs: Multiplies the cost of missing each of these tags. By default, missing a span
            costs more the rarer spans are.
        word_vectors: A text file of word2vec or GloVe vectors, which the model then holds.
        label: The column that files and TokenLists hold the tags in.
        inputs: The columns that they hold the inputs in.
        unlabelled: A tag, such as "_", that stands for no tag as None does.
        n_jobs: Threads for `predict`; -1 for all cores.

    Attributes:
        model_: The `Model` underneath.
        temperature_: Divides scores to give probabilities. It is fitted on held-out sentences.
        calibration_error_: The expected calibration error on them, or None if there were none.
    """

    tagset_: Tagset
    temperature_: float
    calibration_error_: float | None

    def __init__(
        self,
        *,
        dim: Dimension = "auto",
        learner: str = "auto",
        order: int = 1,
        epochs: int | Literal["auto"] = "auto",
        margin: float | None = None,
        l2: float | None = None,
        dropout: float = 0.25,
        compose: bool | Literal["auto"] = "auto",
        alternate: bool = False,
        nuclear: float = 0.01,
        label_costs: Mapping[str, float] | None = None,
        word_vectors: str | PathLike[str] | None = None,
        label: str | int | None = None,
        inputs: str | int | Sequence[str | int] | None = None,
        unlabelled: str | None = None,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.dim, self.learner, self.order, self.epochs = dim, learner, order, epochs
        self.margin, self.l2, self.dropout, self.compose = margin, l2, dropout, compose
        self.alternate, self.nuclear, self.label_costs = alternate, nuclear, label_costs
        self.word_vectors, self.label, self.inputs = word_vectors, label, inputs
        self.unlabelled, self.seed, self.n_jobs = unlabelled, seed, n_jobs

    @property
    def classes_(self) -> list[Any]:
        """The tags that the model answers with."""
        return list(self.tagset_.names)

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        dev: Any = None,
        sample_weight: Any = None,
        monitor: Monitor | None = None,
        X_dev: Any = None,
        y_dev: Any = None,
    ) -> Self:
        """Learn from sentences and their tags, which TokenLists hold themselves.

        A tag may be None if it is not known, or a set of those that it may be. `dev`, a pair
        `(X, y)` or TokenLists, picks the best epoch and fits the temperature. `X_dev` and `y_dev`
        are sklearn-crfsuite's names for it.
        """
        if X_dev is not None or y_dev is not None:
            if dev is not None:
                raise ValueError("give either dev, or X_dev and y_dev")
            dev = X_dev, y_dev
        return self._learn(X, y, dev, sample_weight, monitor, None)

    def update(
        self,
        X: Any,
        y: Any = None,
        *,
        dev: Any = None,
        sample_weight: Any = None,
        monitor: Monitor | None = None,
    ) -> Self:
        """Like `fit`, but carry on from the trained model. New tags and features are added."""
        return self._learn(X, y, dev, sample_weight, monitor, self._fitted())

    def predict(self, X: Any, *, allowed: Any = None) -> list[Any]:
        """The best tags for each sentence, or for TokenLists copies with the tags filled in.

        `allowed` is shaped like the result, and holds for each token a tag, a set, or None for any.
        """
        if type(X) is list and len(X) == 1 and type(X[0]) is list:
            return self._tag(X, allowed)  # One sentence a call, for which every step counts.
        X = targets.as_instances(X)
        tokens = self._tokens(X)
        if allowed is None and len(X) > 64:
            bounds = pairwise(cuts(targets.lengths_of(tokens), _TOKENS_AT_ONCE))
            runs = (tokens[start:stop] for start, stop in bounds)
            try:
                tags = list(chain.from_iterable(in_order(self._tag, runs, count_jobs(self.n_jobs))))
            except ValueError:
                self._tag(tokens)  # So that the message counts sentences from the very first.
                raise
        else:
            tags = self._tag(tokens, allowed)
        return tags if tokens is X else token_lists.filled(X, self._column, tags)

    def predict_marginals(self, X: Any, *, allowed: Any = None) -> list[list[dict[Any, float]]]:
        """For each token, the probability of each tag."""
        batch = self._encode(self._tokens(targets.as_instances(X)), allowed)
        rows = (row for marginals in self._marginals(batch) for row in marginals.tolist())
        dicts = [dict(zip(self.tagset_.names, row, strict=True)) for row in rows]
        return targets.split(dicts, batch.lengths)

    def predict_paths(
        self, X: Any, *, k: int = 1, allowed: Any = None
    ) -> list[list[confidence.Path]]:
        """Each sentence's k best paths, with their scores and probabilities, best first."""
        return self._paths(self._encode(self._tokens(targets.as_instances(X)), allowed), k)

    def explain(self, sentence: Any, position: int) -> "Explanation":
        """What each feature adds to one token's tag against the runner-up."""
        from distrolearn.estimators.tagger.explaining import explain

        (tokens,) = self._tokens(targets.as_instances([sentence]))
        return explain(self._fitted(), tokens, position, self.tagset_)

    def score(self, X: Any, y: Any = None) -> float:
        """Span F1 by conlleval's rules if the tags mark spans, and otherwise accuracy."""
        text, tags = self._labelled(X, y)
        return _score(self._fitted(), self.tagset_, self.model_.encoder.encode(text), tags)

    def _learn(
        self, X: Any, y: Any, dev: Any, weights: Any, monitor: Monitor | None, earlier: Model | None
    ) -> Self:
        assembly.check_settings(self)
        text, tags = self._labelled(X, y)
        weights = targets.instance_weights(weights, len(text.lengths))
        tagset = (self.tagset_ if earlier else Tagset()).including(tags, text.lengths)
        gold, candidates = tagset.gold(tags, text.lengths)
        vectors = self.word_vectors and not earlier and WordVectors.read(self.word_vectors)
        encoder = earlier.encoder if earlier else TokenEncoder(word_vectors=vectors or None)
        counted = gold if weights is None else np.where(weights.repeat(text.lengths), gold, -1)
        encoder, data = encoder.learn(text, counted, extend=earlier is not None)
        data.gold, data.candidates = gold[None], {} if candidates is None else {0: candidates}
        data.weights, data.costs = weights, assembly.costs(self.label_costs, tags, tagset)

        # A small update keeps the old temperature, which a few sentences would only make worse.
        calibrating = dev is None and not (earlier and data.size < _TOKENS_TO_RECALIBRATE)
        held_out = assembly.hold_out(data, self.seed) if calibrating else np.empty(0, np.int64)
        model = assembly.assemble(self, tagset, encoder, data, held_out, earlier)
        unseen, evaluate = data.take(held_out), None
        if dev is not None:
            unseen, dev_tags = self._dev(dev, encoder)
            unseen.gold = tagset.gold(dev_tags, unseen.lengths)[0][None]

            def evaluate(model: Model) -> float:
                return _score(model, tagset, unseen, dev_tags)

        def after_stage(model: Model, stage: int) -> Record:
            still_unseen = [index for index, s in enumerate(model.stages) if len(s.skip)]
            return _calibrate(model, unseen) if [stage] == still_unseen[-1:] else {}

        stopped = None
        try:
            start = earlier.weights_ if earlier else None
            model.train(
                data, start=start, evaluate=evaluate, after_stage=after_stage, monitor=monitor
            )
        except Interrupted as error:
            stopped = error
        figures = _calibrate(model, unseen) if dev is not None and not stopped else {}
        figures = next((r for r in [figures, *model.history_] if "temperature" in r), {})
        # Most features are met once and barely move. About one for each token is enough.
        most = max(int(1.08 * data.size), _FEATURES_ALWAYS_KEPT) + (
            earlier.encoder.widths["sparse"] if earlier else 0
        )
        self.model_, self.tagset_ = model.compact(most=most), tagset
        self.temperature_ = figures.get("temperature", self.temperature_ if earlier else 1.0)
        self.calibration_error_ = figures.get("calibration_error")
        if stopped:
            raise stopped
        return self

    def _dev(self, dev: Any, encoder: Encoder) -> tuple[Batch, Tags]:
        try:
            if (
                isinstance(dev, tuple | list)
                and len(dev) == 2
                and not token_lists.are_token_lists(dev)
            ):
                text, tags = self._labelled(*dev)
            elif token_lists.are_token_lists(dev := targets.as_instances(dev, "it")):
                text, tags = self._labelled(dev, None)
            else:
                raise ValueError("it must be a pair (X, y), or a list of TokenLists")
            if not (tags.ids >= 0).any():
                raise ValueError("no token has a tag")
            return encoder.encode(text), tags
        except ValueError as error:
            raise ValueError(f"dev: {error}") from None

    @property
    def _column(self) -> str:
        return str(self.label or "upos")

    def _tokens(self, X: Sequence[Any]) -> Sequence[Any]:
        if not token_lists.are_token_lists(X):
            return X
        from distrolearn.datasets.column_specs import split_specs

        return token_lists.tokens_of(X, split_specs(self.inputs))

    def _labelled(self, X: Any, y: Any) -> tuple[Packed, Tags]:
        if not isinstance(X, Packed):
            X = targets.as_instances(X)
            if y is None and token_lists.are_token_lists(X):
                y = token_lists.tags_of(X, self._column)
            X = pack(self._tokens(X))
        return X, Tags.from_lists(y, X.lengths, self.unlabelled)

    def _encode(self, tokens: Any, allowed: Any = None) -> Batch:
        batch = self._fitted().encoder.encode(tokens)
        if allowed is not None:
            tags = Tags.from_lists(allowed, batch.lengths, self.unlabelled, "allowed")
            restricting.restrict(batch, self.tagset_, tags)
        return batch

    def _decode(self, batch: Batch) -> Array:
        if batch.allowed is None:
            return self.tagset_.answer(self.model_.decode(batch)[0], batch.lengths)
        found = [labels for _, labels in restricting.search(self.model_, self.tagset_, batch)]
        return self.tagset_.answer(np.concatenate(found), batch.lengths)

    def _tag(self, tokens: Any, allowed: Any = None) -> list[Any]:
        batch = self._encode(tokens, allowed)
        return targets.split(self.tagset_.spell(self._decode(batch)), batch.lengths)

    def _graphs(self, batch: Batch) -> Iterator[Graph]:
        if batch.allowed is None:
            return self.model_.graphs(batch)
        return (graph for graph, _ in restricting.search(self.model_, self.tagset_, batch))

    def _marginals(self, batch: Batch) -> Iterator[Array]:
        for graph in self._graphs(batch):
            divided = graph.divided(self.temperature_)
            yield confidence.tag_marginals(self.model_.structure, divided, self.tagset_)

    def _paths(self, batch: Batch, k: int) -> list[list[confidence.Path]]:
        settings = self.tagset_, k, self.temperature_
        structure, graphs = self.model_.structure, self._graphs(batch)
        return [own for g in graphs for own in confidence.best_paths(structure, g, *settings)]

    def _restored(self) -> None:
        super()._restored()
        labels = self.model_.labels_["label"].names
        if tuple(labels) != self.tagset_.labels or not 0 < self.temperature_ < np.inf:
            raise ValueError("its tags or its temperature do not fit its weights")
        if self.tagset_.stands_for.shape != (len(labels), len(self.tagset_.names)):
            raise ValueError("its tags do not fit its span scheme")


def _score(model: Model, tagset: Tagset, batch: Batch, gold: Tags) -> float:
    predicted = tagset.answer(model.decode(batch)[0], batch.lengths)
    names = {name: index for index, name in enumerate(dict.fromkeys([*tagset.names, *gold.names]))}
    ids = np.array([*(names[name] for name in gold.names), -1])[gold.ids]
    return scoring.score(list(map(str, names)), ids, predicted, batch.lengths)


def _calibrate(model: Model, unseen: Batch) -> Record:
    step = unseen.size // _CALIBRATION_TOKENS + 1
    sample = unseen.take(np.arange(0, len(unseen.lengths), step))
    return confidence.calibrate(model.structure, list(model.graphs(sample)))
