"""The ready-made tokeniser."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Self

import numpy as np

from distrolearn.base.errors import naming_dev
from distrolearn.base.validation import Boolean
from distrolearn.core.batch import Batch
from distrolearn.document.document import Document
from distrolearn.estimators.base import Estimator
from distrolearn.estimators.epochs import Epochs
from distrolearn.estimators.fitting import Fitting
from distrolearn.estimators.tokenizer import batching, build, defaults
from distrolearn.estimators.tokenizer.expanding import Expander
from distrolearn.estimators.tokenizer.segmenting import Segmenter
from distrolearn.estimators.tokenizer.sites import Examples, LearnedLabels, SiteFinder
from distrolearn.estimators.tokenizer.treebanks import LabelledText, as_documents
from distrolearn.features.text.conventions import LABELS, SENTENCE_END
from distrolearn.learning.callbacks import Monitor
from distrolearn.metrics.score import Score
from distrolearn.model import Model


class Tokenizer(Estimator):
    """Cuts raw text into sentences, tokens and words, as the treebank that it learned from does.

    An Emission part labels each place where a cut is possible. A second model picks the words of
    multiword tokens.

    Args:
        learner: "svm", "perceptron" or "crf".
        epochs: "auto" takes more for less data.
        dropout: The share of features left out at each step.
        verbose: Print a line for each epoch.

    Attributes:
        model_: The `Model` of where tokens and sentences end.
    """

    model_: Model
    sites_: SiteFinder
    expander_: Expander | None

    def __init__(
        self,
        *,
        learner: str = defaults.LEARNER,
        epochs: Epochs = defaults.EPOCHS,
        dropout: float = defaults.DROPOUT,
        seed: int = defaults.SEED,
        verbose: bool = False,
    ) -> None:
        self.learner = learner
        self.epochs = epochs
        self.dropout = dropout
        self.seed = seed
        self.verbose = verbose

    def fit(self, X: Any, *, dev: Any = None, monitor: Monitor | None = None) -> Self:
        """Learn from a treebank: a `Document`, a list of them, or TokenLists.

        `dev`, which is given likewise, picks the best epoch.
        """
        settings = build.checked(self)
        treebank = LabelledText.of(_with_tokens(X, "train on"))
        with naming_dev():
            unseen = None if dev is None else LabelledText.of(_with_tokens(dev, "score", "it"))
        treebank.warn_of_what_it_lacks()
        sites, examples = SiteFinder.learn(treebank)
        model, data = build.prepared(settings, examples.keys, examples.gold, LABELS)
        data.allowed = examples.allowed
        data.costs = np.where(examples.gold == SENTENCE_END, defaults.SENTENCE_COST, 1.0)
        evaluate = None
        if unseen is not None:
            batch = _batch(model, sites.examples(unseen.graphemes, unseen.labels))
            evaluate = partial(_accuracy, batch)

        with Fitting(monitor, verbose=self.verbose) as fitting:
            expander = None
            if treebank.expansions:
                preliminary = fitting.preliminary(defaults.EXPANSION_SHARE)
                expander = Expander.learn(settings, treebank, preliminary)
            fitting.train(model, data, evaluate=evaluate)
            self.model_ = build.compacted(model)
            self.sites_ = sites
            self.expander_ = expander
        return self

    def predict(self, X: Iterable[str], *, lines: bool = False) -> list[Document]:
        """A `Document` for each text. A blank line ends a paragraph, and so a sentence.

        Args:
            lines: Each line is one sentence. Otherwise a single line break is just a space.
        """
        self.check_fitted()
        lines = Boolean().check("lines", lines)
        labeller = LearnedLabels(self.sites_, self.model_)
        return batching.segmented(X, Segmenter(labeller, self.expander_, lines))

    def score(self, X: Any) -> Score:
        """The F1 of words as the UD scorer counts it, on the text of a treebank."""
        from distrolearn.metrics.treebank import score_documents

        self.check_fitted()
        gold = _with_tokens(X, "score")
        predicted = self.predict([document.text for document in gold])
        first, *others = (table["Words"] for table in map(score_documents, gold, predicted))
        return Score(sum(others, first).f1, "F1")

    def __post_load__(self) -> None:
        super().__post_load__()
        build.check_model(self.model_, LABELS)
        has_sites = isinstance(self.sites_, SiteFinder)
        if not has_sites or not isinstance(self.expander_, Expander | None):
            raise ValueError("its sites or its multiword tokens are malformed")


def _with_tokens(X: object, purpose: str, name: str = "X") -> list[Document]:
    documents = [document for document in as_documents(X, name) if len(document.lengths)]
    if not documents:
        raise ValueError(f"there is nothing to {purpose}: {name} has no tokens")
    return documents


def _batch(model: Model, examples: Examples) -> Batch:
    batch = model.encoder.encode(examples.keys)
    batch.allowed = examples.allowed
    batch.gold = examples.gold[None]
    return batch


def _accuracy(batch: Batch, model: Model) -> Score:
    return Score(np.mean(model.decode(batch) == batch.gold), "accuracy")
