"""The ready-made dependency parser."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.arrays import cuts, first_true
from distrolearn.base.errors import InstanceError
from distrolearn.base.threads import count_jobs, in_order
from distrolearn.base.types import BoolArray, IntArray, PathLike, Sentences
from distrolearn.base.validation import Number
from distrolearn.core.batch import Batch
from distrolearn.core.labels import Dimension
from distrolearn.core.targets import OFF
from distrolearn.core.user_lists import as_instances, instance_weights
from distrolearn.datasets import token_lists
from distrolearn.estimators.base import Estimator
from distrolearn.estimators.dev_sets import reading_dev
from distrolearn.estimators.epochs import Epochs
from distrolearn.estimators.fitting import Fitting
from distrolearn.estimators.parser import build, defaults, sieve, tagged_tokens, trees
from distrolearn.estimators.parser.front_end import FrontEnd, train_front_end
from distrolearn.estimators.parser.pruning import FirstPass
from distrolearn.estimators.parser.trees import TreeList, Trees
from distrolearn.estimators.pretrained import computed_states
from distrolearn.estimators.prose import warn_of_prose
from distrolearn.estimators.runs import in_runs
from distrolearn.estimators.tagger.estimator import Tagger
from distrolearn.features.arcs.encoder import ArcEncoder
from distrolearn.features.arcs.nodes import CLASSES
from distrolearn.features.packing import Packed, pack
from distrolearn.features.sharing import sharing
from distrolearn.features.tags import Tags
from distrolearn.features.vectors import VectorSource, word_vectors_to_save
from distrolearn.learning.callbacks import Monitor
from distrolearn.metrics.score import Score
from distrolearn.model import Model
from distrolearn.structures.tree import Tree

# Much text is parsed in runs, which bounds memory and lets threads share the work.
_WORDS_AT_ONCE = 1 << 13


class Parser(Estimator):
    """A tagger, a first pass that prunes arcs, and Emission, Arc and Siblings parts on a tree.

    A sentence is a list of words or a `conllu.TokenList`. Its tree is a list with a
    (tag, head, relation) for each word, where a head counts words from 1 and 0 is the root.

    A word may bring its tag, as `(word, tag)` or as `(word, upos, xpos, feats)`, of which `label`
    picks some. A parser that learns from such tokens has no tagger, and needs them in `predict`.

    Args:
        dim: The length of the learned relation vectors, "auto", or "one-hot".
        learner: "svm", "perceptron" or "crf". A CRF scores siblings only if `projective`.
        projective: Never let arcs cross.
        epochs: "auto" takes more for less data.
        dropout: The share of feature templates left out at each step.
        word_vectors, transformer: As for `Tagger`. The tagger reads them, and so does a `Biaffine`
            part in each pass.
        label: The columns that files and TokenLists hold the tags in; by default "upos+feats".
            Of two, predictions fill only the first.
        n_jobs: Threads for `fit` and `predict`; -1 for all cores. They do not change the model.
        verbose: Print a line for each epoch.

    Attributes:
        model_: The `Model` of labelled trees, which holds the relation vectors.
        tagger_: The `Tagger`, if it has one.
        pruner_: The `Model` of the first pass.
        common_tags_: The coarse tags that the features count between the ends of an arc.
        allowed_: (2, relations): those that the root's arc may have, and those for the others.
    """

    model_: Model
    tagger_: Tagger | None
    pruner_: Model
    # The kinds of arc that the first pass scores: all, for a parser that was saved without it.
    sieve_: BoolArray = sieve.OPEN
    least_probability_: float = defaults.LEAST_PROBABILITY  # Of the arcs that it keeps.
    common_tags_: list[str]
    allowed_: BoolArray

    def __init__(
        self,
        *,
        dim: Dimension = defaults.DIM,
        learner: str = defaults.LEARNER,
        projective: bool = False,
        epochs: Epochs = defaults.EPOCHS,
        dropout: float = defaults.DROPOUT,
        word_vectors: VectorSource | None = None,
        transformer: PathLike | None = None,
        label: str | int | None = None,
        seed: int = defaults.SEED,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.dim = dim
        self.learner = learner
        self.projective = projective
        self.epochs = epochs
        self.dropout = dropout
        self.word_vectors = word_vectors
        self.transformer = transformer
        self.label = label
        self.seed = seed
        self.n_jobs = n_jobs
        self.verbose = verbose

    @property
    def classes_(self) -> list[str]:
        """The relations that the model answers with."""
        self.check_fitted()
        return list(map(str, self.model_.labels_["relation"].names))

    def fit(
        self,
        X: Sentences | Packed,
        y: Any = None,
        *,
        dev: Any = None,
        sample_weight: ArrayLike | None = None,
        monitor: Monitor | None = None,
    ) -> Self:
        """Learn from sentences and their trees, which TokenLists hold themselves.

        `dev`, a pair `(X, y)` or TokenLists, picks the epoch with the best LAS.
        """
        settings = build.checked(self)
        text, tags, gold = self._labelled(X, y)
        if not text.size:
            raise ValueError("there is nothing to train on: X has no words")
        texts = [text]
        if dev is not None:
            with reading_dev(dev) as (X_dev, y_dev):
                dev_text, dev_tags, dev_gold = self._to_score(X_dev, y_dev, tags is not None)
            texts.append(dev_text)
        weights = instance_weights(sample_weight, len(text.lengths))
        model = build.second_pass(
            settings, text.lengths, gold.relations.names, build.word_encoders(settings)
        )

        with (
            computed_states(settings.transformer, texts, monitor) as watching,
            Fitting(watching, n_jobs=self.n_jobs, verbose=self.verbose) as fitting,
        ):
            front_end, data = train_front_end(settings, model, text, tags, gold, weights, fitting)
            evaluate = None
            if dev is not None:
                unseen = front_end.encode_in_runs(model, dev_text, dev_tags, fitting.jobs)
                evaluate = partial(_las, unseen, dev_gold, fitting.jobs)
            fitting.train(model, data, evaluate=evaluate)
            self.model_ = build.compacted(model)
            self.tagger_ = front_end.tagger
            self.common_tags_ = front_end.common_tags
            self.sieve_, self.pruner_, self.least_probability_ = front_end.first_pass
            self.allowed_ = front_end.allowed
        return self

    def predict(self, X: Sentences) -> list[Any]:
        """Each sentence's tree, or for TokenLists copies with UPOS, HEAD and DEPREL filled in."""
        self.check_fitted()
        sentences = as_instances(X)
        warn_of_prose(sentences, self.tagger_.model_ if self.tagger_ else self.model_)
        text = self._tokens(sentences, needs_tags=self.tagger_ is None)
        if token_lists.are_token_lists(sentences):
            parsed = trees.filled(sentences, self.predict_packed(text), text.lengths, self.label)
            return self._joinable(parsed)
        bounds = cuts(text.lengths, _WORDS_AT_ONCE)
        return self._joinable(in_runs(self._parse_run, sentences, bounds, self.n_jobs))

    def predict_packed(self, text: Packed) -> Trees:
        """`predict` with no Python object for a word, as for the chunks of a file."""
        self.check_fitted()
        _check_tokens(text)
        words, given = tagged_tokens.words_and_tags(text, self.label)
        front_end = self._front_end
        with sharing():
            tags = front_end.tag(words, given)
            heads, relations = _decode(self.model_, front_end.encode(self.model_, words, tags))
        return Trees(tags, heads, relations)

    def score(self, X: Sentences | Packed, y: Any = None) -> Score:
        """LAS as the UD scorer counts it: the share of words with the right head and relation."""
        self.check_fitted()
        text, tags, gold = self._to_score(X, y, needs_tags=self.tagger_ is None)
        jobs = count_jobs(self.n_jobs)
        runs = self._front_end.encode_in_runs(self.model_, text, tags, jobs)
        return _las(runs, gold, jobs, self.model_)

    def __saved_arguments__(self) -> dict[str, object]:
        return {"word_vectors": word_vectors_to_save(self.word_vectors)}

    def __post_load__(self) -> None:
        super().__post_load__()
        for model in (self.pruner_, self.model_):
            model.check_fitted()
            if not isinstance(model.structure, Tree) or not isinstance(model.encoder, ArcEncoder):
                raise ValueError("it holds no model of trees")
        if not isinstance(self.tagger_, Tagger | None) or len(self.common_tags_) >= CLASSES:
            raise ValueError("its tagger or its list of common tags is malformed")
        if self.sieve_.dtype != np.bool_ or self.sieve_.shape != sieve.SHAPE:
            raise ValueError("its sieve is malformed")
        Number(0).check("its least probability", self.least_probability_)
        if self.allowed_.dtype != np.bool_ or self.allowed_.shape != (2, len(self.classes_)):
            raise ValueError("its relations do not fit its weights")

    @property
    def _front_end(self) -> FrontEnd:
        first_pass = FirstPass(self.sieve_, self.pruner_, self.least_probability_)
        return FrontEnd(self.tagger_, self.common_tags_, first_pass, self.allowed_)

    def _tokens(self, sentences: Sequence[Any], *, needs_tags: bool) -> Packed:
        """TokenLists give their words, and their tags only to a parser that needs them."""
        if token_lists.are_token_lists(sentences):
            inputs = [str(self.label or defaults.LABEL)] if needs_tags else []
            sentences = token_lists.tokens_of(sentences, inputs)
        text = pack(sentences)
        _check_tokens(text)
        return text

    def _labelled(
        self, X: Sentences | Packed, y: Any, needs_tags: bool = False
    ) -> tuple[Packed, Tags | None, Trees]:
        """The words, any tags that they bring, and the gold trees."""
        if not isinstance(X, Packed):
            sentences = as_instances(X)
            if y is None and token_lists.are_token_lists(sentences):
                y = trees.trees_of(sentences, self.label)
            X = self._tokens(sentences, needs_tags=needs_tags)
        return *tagged_tokens.words_and_tags(X, self.label), Trees.from_lists(y, X.lengths)

    def _to_score(
        self, X: Sentences | Packed, y: Any, needs_tags: bool
    ) -> tuple[Packed, Tags | None, Trees]:
        text, tags, gold = self._labelled(X, y, needs_tags)
        if not text.size:
            raise ValueError("there is nothing to score: the sentences have no words")
        if needs_tags and tags is None:
            raise ValueError("the parser learns from tagged tokens, so give these their tags too")
        return text, tags, gold

    def _parse_run(self, sentences: Sentences) -> list[TreeList]:
        text = pack(sentences)
        return self.predict_packed(text).to_lists(text.lengths)


def too_long(length: int) -> str:
    """Why a sentence is refused."""
    return f"has {length:,} words, and a parser takes at most {defaults.MOST_WORDS:,}: split it"


def _check_tokens(text: Packed) -> None:
    tagged_tokens.check_kind(text)
    sentence = first_true(text.lengths > defaults.MOST_WORDS)
    if sentence is not None:
        raise InstanceError(sentence, f"{{}} {too_long(text.lengths[sentence])}")


def _decode(model: Model, batch: Batch) -> tuple[IntArray, Tags]:
    """Each word's head and relation."""
    (labels,) = model.decode(batch)
    chosen = np.flatnonzero(labels != OFF)
    by_word = chosen[np.argsort(batch["anchor"][chosen])]
    relations = Tags(list(model.labels_["relation"].names), labels[by_word])
    return batch["head"][by_word], relations


def _las(runs: Sequence[Batch], gold: Trees, jobs: int, model: Model) -> Score:
    decoded = list(in_order(partial(_decode, model), runs, jobs))
    heads = np.concatenate([own_heads for own_heads, _ in decoded])
    relations = Tags.joined([own_relations for _, own_relations in decoded])
    return Score(trees.attached(heads, relations, gold.heads, gold.relations).mean(), "LAS")
