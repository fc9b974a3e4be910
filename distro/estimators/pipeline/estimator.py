"""The ready-made pipeline."""

import warnings
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import add
from typing import Any, Self

import numpy as np

from distrolearn.base.errors import (
    DataWarning,
    Interrupted,
    Renumbering,
    is_interrupt,
    naming_dev,
)
from distrolearn.base.threads import count_jobs
from distrolearn.base.types import PathLike
from distrolearn.base.validation import SEED, Boolean
from distrolearn.datasets.messages import counted
from distrolearn.datasets.token_lists import are_token_lists
from distrolearn.document.document import Document
from distrolearn.document.rows import UNSPECIFIED
from distrolearn.estimators.base import Estimator
from distrolearn.estimators.parser.estimator import Parser
from distrolearn.estimators.parser.tagged_tokens import columns_named
from distrolearn.estimators.pipeline import (
    build,
    defaults,
    inputs,
    long_sentences,
    outputs,
    tagging,
)
from distrolearn.estimators.pipeline.annotating import Annotator
from distrolearn.estimators.pipeline.build import Predicts, Stages, StageSetting
from distrolearn.estimators.pipeline.corpus import Corpus
from distrolearn.estimators.tokenizer.treebanks import as_documents
from distrolearn.learning.callbacks import Monitor
from distrolearn.metrics.score import Score

_MEASURES = {
    "form": "Words",
    "upos": "UPOS",
    "xpos": "XPOS",
    "feats": "UFeats",
    "lemma": "Lemmas",
    "head": "LAS",
}
"""The row of the scorer's table that judges each column."""


class Pipeline(Estimator):
    """From raw text to sentences, tokens, tags, lemmas and trees, all learned from a treebank.

    Each stage is "auto", None to leave it out, or an object whose `predict` is like that of the
    built-in one. `fit` trains a copy of that, unless it is trained already or has no `fit`.

    Args:
        tokenizer: From texts to `Document`s.
        tagger: From words to tags such as "NOUN", or "NOUN|Number=Plur|xpos=NNS" for all three
            columns. A `Tagger` with a `label` fills the columns that this names.
        lemmatizer: From tokens `(form, upos, xpos, feats)` to lemmas.
        parser: From such tokens to a `(tag, head, relation)` each, of which the tag is not used.
        seed: For the stages that are "auto".
        n_jobs: Threads for `fit` and `predict`; -1 for all cores. They do not change the model.

    Attributes:
        tokenizer_, tagger_, lemmatizer_, parser_: The trained stages, or None.
        lacking_: The stages that Ctrl-C left untrained.
    """

    tokenizer_: Predicts | None
    tagger_: Predicts | None
    lemmatizer_: Predicts | None
    parser_: Predicts | None
    lacking_: list[str]

    def __init__(
        self,
        *,
        tokenizer: StageSetting = defaults.STAGE,
        tagger: StageSetting = defaults.STAGE,
        lemmatizer: StageSetting = defaults.STAGE,
        parser: StageSetting = defaults.STAGE,
        seed: int = defaults.SEED,
        n_jobs: int | None = None,
    ) -> None:
        self.tokenizer = tokenizer
        self.tagger = tagger
        self.lemmatizer = lemmatizer
        self.parser = parser
        self.seed = seed
        self.n_jobs = n_jobs

    @classmethod
    def from_stages(
        cls,
        *,
        tokenizer: Predicts | None = None,
        tagger: Predicts | None = None,
        lemmatizer: Predicts | None = None,
        parser: Predicts | None = None,
    ) -> Self:
        """A pipeline of stages that are ready as they are, which needs no `fit`."""
        pipeline = cls(tokenizer=tokenizer, tagger=tagger, lemmatizer=lemmatizer, parser=parser)
        settings = pipeline._settings()
        for name, stage in settings.items():
            if not build.is_ready(stage):
                raise ValueError(f"the {name} is not trained: use Pipeline({name}=...).fit")
        if all(stage is None for stage in settings.values()):
            raise ValueError("every stage is left out, so there is nothing to predict")
        pipeline._keep(Stages(tokenizer, tagger, lemmatizer, parser), lacking=[])
        return pipeline

    def fit(
        self, X: Any, y: None = None, *, dev: Any = None, monitor: Monitor | None = None
    ) -> Self:
        """Learn every column that a treebank has, and warn of those that it lacks.

        `X` is a `Document`, as from `Document.read(path)`, or several, or TokenLists. So is `dev`,
        which picks each stage's epoch.

        Raises:
            Interrupted: on Ctrl-C, if there are stages to keep. `lacking_` names the others.
        """
        from distrolearn.estimators.pipeline.plan import make_plan
        from distrolearn.estimators.pipeline.training import Training

        settings = self._settings()
        seed = SEED.check("seed", self.seed)
        jobs = count_jobs(self.n_jobs)
        if y is not None:
            raise ValueError("a treebank holds its own labels: leave y out, and pass dev by name")
        corpus = Corpus.of(as_documents(X))
        plan = make_plan(settings, corpus)
        with naming_dev():
            unseen = None if dev is None else Corpus.of(as_documents(dev, "it"))
            if unseen is not None and not len(unseen.lengths):
                raise ValueError("it has no words")
        for remark in [*plan.remarks, *plan.remarks_on_dev(unseen)]:
            warnings.warn(remark, DataWarning, stacklevel=2)

        training = Training(plan, corpus, unseen, seed=seed, jobs=jobs)
        is_stopped = False
        try:
            training.run(monitor or Monitor())
        except BaseException as error:
            if not is_interrupt(error) or not training.stages:
                raise
            is_stopped = True
        lacking = [name for name in plan.stages if name not in training.stages]
        self._keep(Stages(**training.stages), lacking)
        if is_stopped:
            raise Interrupted
        return self

    def predict(self, X: Iterable[Any], *, lines: bool = False, keep: bool = False) -> list[Any]:
        """A `Document` for each text. A Document or a TokenList gives a copy with the same words.

        A sentence of over 500 words is parsed in pieces, with a warning.

        Args:
            lines: Each line of a text is one sentence.
            keep: Keep the tags and lemmas that are given, and predict only the others.
        """
        self.check_fitted()
        items = inputs.items_of(X)
        if are_token_lists(items):
            (document,) = self.predict([Document.from_token_lists(items)], lines=lines, keep=keep)
            return inputs.filled_token_lists(items, document)
        stages = self._stages
        annotator = Annotator(stages, Boolean().check("keep", keep))
        documents = self._documents(items, Boolean().check("lines", lines))
        if stages.parser is not None:
            documents = _with_short_sentences(documents, items)
        if documents and any(stage is not None for stage in stages[1:]):
            annotator.fill(documents, count_jobs(self.n_jobs))
        return documents

    def score(self, X: Any, y: None = None) -> Score:
        """The last stage's F1 on a treebank by the UD scorer, from its text if it can be tokenised.

        That is LAS if there is a parser. The result is a float whose `measure` says which.
        """
        from distrolearn.metrics.treebank import score_documents

        self.check_fitted()
        golds = [document for document in as_documents(X) if len(document.lengths)]
        if not golds:
            raise ValueError("there is nothing to score: X has no words")
        column = _last_column(self._stages)
        if all(set(gold.columns[column]) == {UNSPECIFIED} for gold in golds):
            raise ValueError(f'there is nothing to score: {column.upper()} is "_" throughout X')
        measure = _MEASURES[column]
        questions = [
            Document(gold.text, gold.segmentation) if self.tokenizer_ is None else gold.text
            for gold in golds
        ]
        tables = map(score_documents, golds, self.predict(questions))
        return Score(reduce(add, (table[measure] for table in tables)).f1, measure)

    def save(self, path: PathLike) -> None:
        """Write all the stages to one file, which `load` opens."""
        self.check_fitted()
        for stage in self._stages:
            if hasattr(stage, "fit"):
                build.check_learning_is_saved(stage)
        super().save(path)

    def __post_load__(self) -> None:
        super().__post_load__()
        for name in defaults.STAGES:
            stage = getattr(self, f"{name}_")
            build.checked_stage(name, stage)
            if isinstance(stage, str | Estimator) and not build.is_ready(stage):
                raise ValueError(f"its {name} is not trained")
        is_empty = all(stage is None for stage in self._stages)
        if is_empty or not set(self.lacking_) <= set(defaults.STAGES):
            raise ValueError("its list of stages is malformed")

    @property
    def _stages(self) -> Stages:
        return Stages(self.tokenizer_, self.tagger_, self.lemmatizer_, self.parser_)

    def _keep(self, stages: Stages, lacking: list[str]) -> None:
        _warn_of_unfilled_tags(stages)
        self.tokenizer_, self.tagger_, self.lemmatizer_, self.parser_ = stages
        self.lacking_ = lacking

    def _settings(self) -> dict[str, StageSetting]:
        return {name: build.checked_stage(name, getattr(self, name)) for name in defaults.STAGES}

    def _documents(self, items: Sequence[str | Document], lines: bool) -> list[Document]:
        """A new document for each item, with its words."""
        places = [place for place, item in enumerate(items) if isinstance(item, str)]
        texts = [item for item in items if isinstance(item, str)]
        tokenised = []
        if texts:
            if self.tokenizer_ is None:
                raise ValueError(
                    "this pipeline has no tokenizer, so it cannot read raw text: give it Documents "
                    "or CoNLL-U"
                )
            with Renumbering(places):
                tokenised = outputs.documents(build.tokenise(self.tokenizer_, texts, lines), texts)
        remaining = iter(tokenised)
        return [next(remaining) if isinstance(item, str) else item.copy() for item in items]


def _last_column(stages: Stages) -> str:
    """The main one of those that the last stage fills."""
    if stages.parser is not None:
        return "head"
    if stages.lemmatizer is not None:
        return "lemma"
    if stages.tagger is not None:
        return tagging.columns_of(stages.tagger)[0]
    return "form"


def _warn_of_unfilled_tags(stages: Stages) -> None:
    """A parser that is given only part of its tags does worse, and nothing else would show it."""
    if stages.tagger is None or not isinstance(stages.parser, Parser):
        return
    # With no `label` it reads FEATS too, but may never have seen any.
    read = columns_named(stages.parser.label or "upos")
    unfilled = [name.upper() for name in read if name not in tagging.columns_of(stages.tagger)]
    if unfilled:
        warnings.warn(
            f"the parser reads {' and '.join(unfilled)}, which the tagger does not fill, so its "
            "trees will be worse: train the two together",
            DataWarning,
            stacklevel=4,
        )


def _with_short_sentences(
    documents: list[Document], items: Sequence[str | Document]
) -> list[Document]:
    """Cut what is too long to parse in those that come from raw text, and warn of all."""
    lengths = np.concatenate([np.zeros(0, np.int64), *(own.lengths for own in documents)])
    too_long = int(np.count_nonzero(lengths > defaults.MOST_WORDS))
    if not too_long:
        return documents
    is_raw = [isinstance(item, str) for item in items]
    remedy = "split into shorter ones" if all(is_raw) else "parsed in pieces"
    warnings.warn(
        f"{counted(too_long, 'sentence')} of over {defaults.MOST_WORDS:,} words, too long to parse "
        f"whole, {'was' if too_long == 1 else 'were'} {remedy}",
        DataWarning,
        stacklevel=3,
    )
    return [
        long_sentences.with_pieces_as_sentences(document) if raw else document
        for document, raw in zip(documents, is_raw, strict=True)
    ]
