"""The ready-made sequence tagger."""

import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.arrays import split_by_lengths
from distrolearn.base.types import Label, Outputs, PathLike, Sentences, Token
from distrolearn.core.labels import Dimension
from distrolearn.core.part import Part
from distrolearn.core.user_lists import as_instances
from distrolearn.datasets import token_lists
from distrolearn.estimators.calibration import Calibration
from distrolearn.estimators.epochs import Epochs
from distrolearn.estimators.fitting import Fitting
from distrolearn.estimators.pretrained import computed_states
from distrolearn.estimators.prose import warn_of_prose
from distrolearn.estimators.tagger import build, defaults, evidence, training
from distrolearn.estimators.tagger.crfsuite import CRFsuiteNames, pointing_to_the_drop_in
from distrolearn.estimators.tagger.inputs import (
    documents_of,
    labelled,
    lattice_of,
    tag_column,
    tokens_of,
)
from distrolearn.estimators.tagger.lattice import Path
from distrolearn.estimators.tagger.span_marginals import Span
from distrolearn.estimators.tagger.tag_names import TagNames
from distrolearn.estimators.tagger.tag_reading import doubt_about, read_tags, warn_of_strays
from distrolearn.estimators.tagger.tagging import tag_at_once, tag_in_runs
from distrolearn.estimators.tagger.tagset import Tagset
from distrolearn.features.document_ids import DocumentIds
from distrolearn.features.packing import Packed
from distrolearn.features.vectors import VectorSource, word_vectors_to_save
from distrolearn.learning.callbacks import Monitor
from distrolearn.metrics.score import Score
from distrolearn.model import Model

if TYPE_CHECKING:
    from distrolearn.estimators.tagger.explaining import Explanation
    from distrolearn.features.gazetteers.encoder import Gazetteer
    from distrolearn.features.gazetteers.sources import Source


class Tagger(CRFsuiteNames):
    """Emission and Transition parts on a chain.

    A sentence is a list of tokens or a `conllu.TokenList`. A token is a word, a tuple of the word
    and its inputs, or a dict or list of your own features. A tuple may hold those after its
    strings, as `("Paris", {"in_title": True})` does, and both kinds of feature then count. A token
    may also hold a numpy vector, as a tuple's last item or a dict's value.

    Args:
        parts: Your own, to add to the built-in ones. They score the set "label", which for spans
            holds BIOES labels. If they may not fit a chain, the structure is a `FactorGraph`.
        dim: The length of the learned label vectors, "auto", or "one-hot".
        learner: "svm", "perceptron" or "crf". "auto" is the CRF up to 100 labels, then the SVM.
        order: How many earlier tags a tag depends on: 1 or 2.
        epochs: "auto" takes more for less data.
        margin: The cost of a wrong tag; by default 5, or 0 for the perceptron, or 3 for a CRF on
            your own features. 0 gives a plain CRF.
        l2: The strength of weight decay; None for the default. `update` uses none.
        dropout: The share of features left out at each step; by default 0.25, or 0 if tokens are
            only your own features.
        compose: Build label vectors from attributes. "auto" does so for tags like `NOUN|Case=Ine`,
            and for spans if tokens are only your own features.
        alternate: Learn by DISTRO's alternating minimisation instead of jointly.
        nuclear: The weight of the nuclear norm when alternating.
        label_costs: Multiplies the cost of missing each of these tags. By default, missing a span
            costs more the rarer spans are.
        word_vectors: A text file of word2vec or GloVe vectors, a mapping from words to vectors,
            gensim's `KeyedVectors`, or "hf:NAME" for the word pieces of a transformer on the
            Hugging Face Hub or in a folder. The model then holds them.
        gazetteer: Lists of phrases, which the model then holds: a file or several, a dict from
            each list's name to its phrases, or a `Gazetteer`.
        context: "document" also reads what each word is, and how it is spelled, elsewhere in its
            document. Unless `documents` says otherwise, the sentences of one call are a document.
        transformer: A pretrained encoder, by its name on the Hugging Face Hub or as a folder, whose
            frozen states each word reads. It needs the "transformer" extra.
        spans: How the tags mark spans: "iob1", "iob2", "ioe", "bioes" (or BILOU or BMES), "io" if
            a run of one type is a span, or "none". "auto" tells from the tags.
        tag_names: The names of tags that are numbers, as a list or a mapping. The model learns
            and scores by the names, and answers with the numbers.
        label: The column that files and TokenLists hold the tags in.
        inputs: The columns that they hold the inputs in; "features:misc" for one of features.
        unlabelled: A tag, such as "_" or -100, that stands for no tag as None does.
        n_jobs: Threads for `fit` and `predict`; -1 for all cores. They do not change the model.
        verbose: Print a line for each epoch.

    Attributes:
        model_: The `Model` underneath.
        temperature_: Divides scores to give probabilities. It is fitted on held-out sentences.
        calibration_error_: The expected calibration error on them, or None if there were none.
        span_temperature_: The temperature for whole spans, or None if `temperature_` serves.
    """

    model_: Model
    tagset_: Tagset
    temperature_: float
    calibration_error_: float | None
    span_temperature_: float | None = None

    @pointing_to_the_drop_in
    def __init__(
        self,
        *,
        parts: Sequence[Part] = (),
        dim: Dimension = defaults.DIM,
        learner: str = defaults.LEARNER,
        order: int = defaults.ORDER,
        epochs: Epochs = defaults.EPOCHS,
        margin: float | None = None,
        l2: float | None = None,
        dropout: float | None = None,
        compose: bool | Literal["auto"] = defaults.COMPOSE,
        alternate: bool = False,
        nuclear: float = defaults.NUCLEAR,
        label_costs: Mapping[Any, float] | None = None,
        word_vectors: VectorSource | None = None,
        gazetteer: "Source | Gazetteer | None" = None,
        context: str | None = None,
        transformer: PathLike | None = None,
        spans: str = defaults.SPANS,
        tag_names: TagNames | None = None,
        label: str | int | None = None,
        inputs: str | int | Sequence[str | int] | None = None,
        unlabelled: Label | None = None,
        seed: int = defaults.SEED,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.parts = parts
        self.dim = dim
        self.learner = learner
        self.order = order
        self.epochs = epochs
        self.margin = margin
        self.l2 = l2
        self.dropout = dropout
        self.compose = compose
        self.alternate = alternate
        self.nuclear = nuclear
        self.label_costs = label_costs
        self.word_vectors = word_vectors
        self.gazetteer = gazetteer
        self.context = context
        self.transformer = transformer
        self.spans = spans
        self.tag_names = tag_names
        self.label = label
        self.inputs = inputs
        self.unlabelled = unlabelled
        self.seed = seed
        self.n_jobs = n_jobs
        self.verbose = verbose

    @property
    def classes_(self) -> list[Label]:
        """The tags that the model answers with."""
        return list(self.tagset_.names)

    def fit(
        self,
        X: Sentences | Packed,
        y: Outputs | None = None,
        *,
        dev: Any = None,
        sample_weight: ArrayLike | None = None,
        documents: DocumentIds | None = None,
        monitor: Monitor | None = None,
        X_dev: Sentences | None = None,
        y_dev: Outputs | None = None,
    ) -> Self:
        """Learn from sentences and their tags, which TokenLists hold themselves.

        A tag may be None if it is not known, or a set of those that it may be. `dev`, a pair
        `(X, y)` or TokenLists, picks the best epoch and fits the temperature. `X_dev` and `y_dev`
        are sklearn-crfsuite's names for it.

        `documents` holds an id for each sentence, here and in the other methods, and those with
        the same id form a document. `dev` takes its own as `(X, y, documents)`.
        """
        if X_dev is not None or y_dev is not None:
            if dev is not None:
                raise ValueError("give either dev, or X_dev and y_dev")
            dev = X_dev, y_dev
        return self._learn(X, y, documents, dev, sample_weight, monitor, earlier=None)

    def update(
        self,
        X: Sentences | Packed,
        y: Outputs | None = None,
        *,
        dev: Any = None,
        sample_weight: ArrayLike | None = None,
        documents: DocumentIds | None = None,
        monitor: Monitor | None = None,
    ) -> Self:
        """Like `fit`, but carry on from the trained model. New tags and features are added."""
        self.check_fitted()
        return self._learn(X, y, documents, dev, sample_weight, monitor, earlier=self.model_)

    def predict(
        self, X: Sentences, *, allowed: Outputs | None = None, documents: DocumentIds | None = None
    ) -> list[Any]:
        """The best tags for each sentence, or for TokenLists copies with the tags filled in.

        `allowed` is shaped like the result, and holds for each token a tag, a set, or None for any.
        """
        if type(X) is list and len(X) == 1 and type(X[0]) is list and documents is None:
            # One sentence a call, for which every step counts.
            self.check_fitted()
            warn_of_prose(X, self.model_)
            if allowed is None and self.tagset_.tags_are_labels and self.model_.is_fused:
                return self._joinable(self.model_.predict(X))
            return self._joinable(tag_at_once(self, X, None, allowed))
        sentences = as_instances(X)
        self.check_fitted()
        warn_of_prose(sentences, self.model_)
        tokens = tokens_of(self, sentences)
        numbers = documents_of(sentences, documents)
        if allowed is None:
            tags = tag_in_runs(self, tokens, numbers, self.n_jobs)
        else:
            tags = tag_at_once(self, tokens, numbers, allowed)
        if tokens is sentences:
            return self._joinable(tags)
        return self._joinable(token_lists.filled(sentences, tag_column(self), tags))

    def predict_marginals(
        self, X: Sentences, *, allowed: Outputs | None = None, documents: DocumentIds | None = None
    ) -> list[list[dict[Label, float]]]:
        """For each token, the probability of each tag."""
        lattice = lattice_of(self, X, allowed, documents)
        by_token = []
        for marginals in lattice.marginals(self.temperature_):
            by_token += [
                dict(zip(self.tagset_.names, row, strict=True)) for row in marginals.tolist()
            ]
        return split_by_lengths(by_token, lattice.lengths)

    def predict_paths(
        self,
        X: Sentences,
        *,
        k: int = 1,
        allowed: Outputs | None = None,
        documents: DocumentIds | None = None,
    ) -> list[list[Path]]:
        """Each sentence's k best paths, with their scores and probabilities, best first."""
        return lattice_of(self, X, allowed, documents).paths(k, self.temperature_)

    def predict_spans(
        self, X: Sentences, *, allowed: Outputs | None = None, documents: DocumentIds | None = None
    ) -> list[list[Span]]:
        """The spans that `predict` marks in each sentence, as (start, stop, label, probability).

        That is the probability of the whole span: both its ends and its label.
        """
        self.check_fitted()
        if not self.tagset_.scheme:
            raise ValueError(
                f"this tagger's tags, such as {self.classes_[0]!r}, mark no spans: use predict, or "
                'train it with spans="io" if each run of one tag is a span'
            )
        lattice = lattice_of(self, X, allowed, documents)
        return lattice.spans(self.span_temperature_ or self.temperature_)

    def explain(
        self,
        sentence: Sequence[Token],
        position: int,
        *,
        before: Sentences = (),
        after: Sentences = (),
    ) -> "Explanation":
        """What each feature adds to one token's tag against the runner-up.

        `before` and `after` are the other sentences of its document, for a tagger with `context`.
        """
        from distrolearn.estimators.tagger.explaining import explain

        self.check_fitted()
        (tokens,) = tokens_of(self, as_instances([sentence]))
        earlier = tokens_of(self, as_instances(before, "before"))
        later = tokens_of(self, as_instances(after, "after"))
        return explain(self.model_, tokens, position, self.tagset_, before=earlier, after=later)

    def score(
        self,
        X: Sentences | Packed,
        y: Outputs | None = None,
        *,
        documents: DocumentIds | None = None,
    ) -> Score:
        """Span F1 by conlleval's rules if the model tags spans, and otherwise accuracy.

        The result is a float whose `measure` says which.
        """
        text, tags = labelled(self, X, y, documents)
        self.check_fitted()
        warn_of_strays("y", tags, self.tagset_)
        return training.score(self.tagset_, self.model_.encode(text), tags, self.model_)

    def __saved_arguments__(self) -> dict[str, object]:
        saved: dict[str, object] = {"word_vectors": word_vectors_to_save(self.word_vectors)}
        if self.__sklearn_is_fitted__():
            saved["gazetteer"] = evidence.gazetteer_to_save(self.gazetteer, self.model_)
        return saved

    def __post_load__(self) -> None:
        super().__post_load__()
        labels = self.model_.labels_["label"].names
        temperatures = [self.temperature_]
        if self.span_temperature_ is not None:
            temperatures.append(self.span_temperature_)
        are_in_range = all(0 < temperature < np.inf for temperature in temperatures)
        if tuple(labels) != self.tagset_.labels or not are_in_range:
            raise ValueError("its tags or its temperature do not fit its weights")
        if self.tagset_.stands_for.shape != (len(labels), len(self.tagset_.names)):
            raise ValueError("its tags do not fit its span scheme")

    def _learn(
        self,
        X: Sentences | Packed,
        y: Outputs | None,
        documents: DocumentIds | None,
        dev: Any,
        sample_weight: ArrayLike | None,
        monitor: Monitor | None,
        earlier: Model | None,
    ) -> Self:
        settings = build.checked(self)
        text, tags = labelled(self, X, y, documents)
        known = self.tagset_ if earlier else Tagset()
        tagset = read_tags(
            known, tags, text.lengths, spans=settings.spans, tag_names=self.tag_names
        )
        if doubt := doubt_about(tags, tagset, settings.spans):
            warnings.warn(doubt, stacklevel=3)
        model = build.untrained_model(settings, tagset, text, earlier)
        target = tagset.target(tags, text.lengths)
        with computed_states(settings.transformer, [text], monitor, earlier) as monitor:
            data = model.prepare(text, target, sample_weight=sample_weight, extend=earlier)
        if settings.context and not earlier:
            training.warn_if_context_is_empty(text)
        data.costs = build.costs(settings.label_costs, tags, tagset)

        most_features = defaults.most_features(data.size)
        if earlier:
            most_features += earlier.encoder.widths["sparse"]
        with Fitting(monitor, n_jobs=self.n_jobs, verbose=self.verbose) as fitting:
            figures = training.train(self, fitting, model, data, tagset, dev=dev, earlier=earlier)
            self.model_ = model.compact(most=most_features)
            self.tagset_ = tagset
            if calibration := Calibration.among(figures):
                self.temperature_, self.calibration_error_ = calibration
                self.span_temperature_ = figures.get("span_temperature")
            else:
                self.temperature_ = self.temperature_ if earlier else 1.0
                self.span_temperature_ = self.span_temperature_ if earlier else None
                self.calibration_error_ = None
        return self
