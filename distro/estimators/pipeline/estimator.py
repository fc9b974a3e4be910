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
    is_interrupt,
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
    recognising,
    tagging,
)
from distrolearn.estimators.pipeline.annotating import Annotator
from distrolearn.estimators.pipeline.build import Predicts, Stages, StageSetting
from distrolearn.estimators.tagger.estimator import Tagger
from distrolearn.estimators.tagger.evidence import gazetteer_to_save
from distrolearn.estimators.tokenizer.treebanks import as_documents
from distrolearn.features.vectors import VectorSource, tabulated, word_vectors_to_save
from distrolearn.learning.callbacks import Monitor, Record, with_printing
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
    """From raw text to sentences, tokens, tags, lemmas, trees and entities.

    Each stage is "auto", None to leave it out, or an object whose `predict` is like that of the
    built-in one. `fit` trains a copy of that, unless it is trained already or has no `fit`.

    Args:
        tokenizer: From texts to `Document`s.
        tagger: From words to tags such as "NOUN", or "NOUN|Number=Plur|xpos=NNS" for all three
            columns. A `Tagger` with a `label` fills the columns that this names.
        lemmatizer: From tokens `(form, upos, xpos, feats)` to lemmas.
        parser: From such tokens to a `(tag, head, relation)` each, of which the tag is not used.
        recognizer: From words to entities, by a `predict_spans` like that of `Tagger`.
        context, gazetteer, word_vectors, transformer: As for `Tagger`, for stages that are "auto".
        seed: For the stages that are "auto".
        n_jobs: Threads for `fit` and `predict`; -1 for all cores. They do not change the model.
        verbose: Print a line for each epoch.

    Attributes:
        tokenizer_, tagger_, lemmatizer_, parser_, recognizer_: The trained stages, or None.
        lacking_: The stages that Ctrl-C left untrained.
    """

    tokenizer_: Predicts | None
    tagger_: Predicts | None
    lemmatizer_: Predicts | None
    parser_: Predicts | None
    recognizer_: Predicts | None = None
    lacking_: list[str]

    def __init__(
        self,
        *,
        tokenizer: StageSetting = defaults.STAGE,
        tagger: StageSetting = defaults.STAGE,
        lemmatizer: StageSetting = defaults.STAGE,
        parser: StageSetting = defaults.STAGE,
        recognizer: StageSetting = defaults.STAGE,
        context: str | None = None,
        gazetteer: Any = None,
        word_vectors: VectorSource | None = None,
        transformer: PathLike | None = None,
        seed: int = defaults.SEED,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.tokenizer = tokenizer
        self.tagger = tagger
        self.lemmatizer = lemmatizer
        self.parser = parser
        self.recognizer = recognizer
        self.context = context
        self.gazetteer = gazetteer
        self.word_vectors = word_vectors
        self.transformer = transformer
        self.seed = seed
        self.n_jobs = n_jobs
        self.verbose = verbose

    @classmethod
    def from_stages(
        cls,
        *,
        tokenizer: Predicts | None = None,
        tagger: Predicts | None = None,
        lemmatizer: Predicts | None = None,
        parser: Predicts | None = None,
        recognizer: Predicts | None = None,
    ) -> Self:
        """A pipeline of stages that are ready as they are, which needs no `fit`."""
        stages = Stages(tokenizer, tagger, lemmatizer, parser, recognizer)
        pipeline = cls(**stages._asdict())
        settings = pipeline._settings()
        for name, stage in settings.items():
            if not build.is_ready(stage):
                raise ValueError(f"the {name} is not trained: use Pipeline({name}=...).fit")
        if all(stage is None for stage in settings.values()):
            raise ValueError("every stage is left out, so there is nothing to predict")
        pipeline._keep(stages, lacking=[])
        return pipeline

    @property
    def history_(self) -> dict[str, list[Record]]:  # type: ignore[override]
        """The `history_` of each stage that has one, under the stage's name."""
        histories = {
            name: getattr(stage, "history_", None) for name, stage in self._stages._asdict().items()
        }
        return {name: history for name, history in histories.items() if history is not None}

    def fit(
        self, X: Any, y: Any = None, *, dev: Any = None, monitor: Monitor | None = None
    ) -> Self:
        """Learn every column that a treebank has, or else the entities of some texts.

        A treebank `X` is a `Document`, as from `Document.read(path)`, or several, or TokenLists.
        So is `dev`, which picks each stage's epoch.

        With `y`, a list of `(start, end, label)` for each text, only the recognizer learns, and
        `dev` is such a pair too. The tokenizer is then a `PlainTokenizer`, unless you give a
        trained one. Spans that do not fit the tokens bring a warning.

        Raises:
            Interrupted: on Ctrl-C, if there are stages to keep. `lacking_` names the others.
        """
        from distrolearn.estimators.pipeline.lessons import lessons_of
        from distrolearn.estimators.pipeline.training import Training

        seed = SEED.check("seed", self.seed)
        jobs = count_jobs(self.n_jobs)
        watching = with_printing(monitor, self.verbose)
        plan, corpus, unseen = lessons_of(self._settings(), self._evidence(), X, y, dev)
        training = Training(plan, corpus, unseen, seed=seed, jobs=jobs)
        is_stopped = False
        try:
            training.run(watching)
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
            keep: Keep the tags, lemmas and entities that are given, and predict only the others.
        """
        self.check_fitted()
        items = inputs.items_of(X)
        if are_token_lists(items):
            (document,) = self.predict([Document.from_token_lists(items)], lines=lines, keep=keep)
            return inputs.filled_token_lists(
                items, document, has_entities=self.recognizer_ is not None
            )
        stages = self._stages
        annotator = Annotator(stages, Boolean().check("keep", keep))
        documents = inputs.tokenised(items, self.tokenizer_, Boolean().check("lines", lines))
        if stages.parser is not None:
            documents = _with_short_sentences(documents, items)
        if documents and any(stage is not None for stage in stages[1:]):
            annotator.fill(documents, count_jobs(self.n_jobs))
        return documents

    def score(self, X: Any, y: Any = None) -> Score:
        """The last stage's F1 on a treebank by the UD scorer, from its text if it can be tokenised.

        That is LAS if there is a parser. With spans `y`, as `fit` takes them, it is the F1 of
        entities by their exact offsets. The result is a float whose `measure` says which.
        """
        from distrolearn.metrics.treebank import score_documents

        self.check_fitted()
        if y is not None:
            return self._score_entities(inputs.items_of(X), y)
        inputs.check_not_texts(X)
        golds = [document for document in as_documents(X) if len(document.lengths)]
        if not golds:
            raise ValueError("there is nothing to score: X has no words")
        if self.recognizer_ is not None and not self._stages.fill_columns:
            texts = [self._question(gold) for gold in golds]
            return self._score_entities(texts, [gold.entities for gold in golds])
        column = _last_column(self._stages)
        if all(set(gold.columns[column]) == {UNSPECIFIED} for gold in golds):
            raise ValueError(f'there is nothing to score: {column.upper()} is "_" throughout X')
        measure = _MEASURES[column]
        tables = map(score_documents, golds, self.predict(map(self._question, golds)))
        return Score(reduce(add, (table[measure] for table in tables)).f1, measure)

    def save(self, path: PathLike) -> None:
        """Write all the stages to one file, which `load` opens."""
        self.check_fitted()
        for stage in self._stages:
            if hasattr(stage, "fit"):
                build.check_learning_is_saved(stage)
        super().save(path)

    def __saved_arguments__(self) -> dict[str, object]:
        saved: dict[str, object] = {"word_vectors": word_vectors_to_save(self.word_vectors)}
        if isinstance(self.recognizer_, Tagger):
            saved["gazetteer"] = gazetteer_to_save(self.gazetteer, self.recognizer_.model_)
        return saved

    def __sklearn_clone__(self) -> Self:
        """Trained stages stay so, where scikit-learn would reset them. `fit` copies the others."""
        clone = type(self)(**self.get_params(deep=False))
        self._copy_requests_to(clone)
        return clone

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
        return Stages(
            self.tokenizer_, self.tagger_, self.lemmatizer_, self.parser_, self.recognizer_
        )

    def _keep(self, stages: Stages, lacking: list[str]) -> None:
        _warn_of_unfilled_tags(stages)
        self.tokenizer_, self.tagger_, self.lemmatizer_, self.parser_, self.recognizer_ = stages
        self.lacking_ = lacking

    def _settings(self) -> dict[str, StageSetting]:
        return {name: build.checked_stage(name, getattr(self, name)) for name in defaults.STAGES}

    def _evidence(self) -> dict[str, Any]:
        settings = {name: getattr(self, name) for name in defaults.EVIDENCE}
        settings["word_vectors"] = tabulated(self.word_vectors)  # Once for all the stages.
        return {name: value for name, value in settings.items() if value is not None}

    def _question(self, gold: Document) -> str | Document:
        """As little of a gold document as the pipeline needs."""
        return Document(gold.text, gold.segmentation) if self.tokenizer_ is None else gold.text

    def _score_entities(self, items: list[Any], y: object) -> Score:
        if self.recognizer_ is None:
            raise ValueError("this pipeline has no recognizer to score on spans: leave y out")
        gold = recognising.spans_in(y, len(items))
        if not any(gold):
            raise ValueError("there is nothing to score: no text has an entity")
        documents = inputs.tokenised(items, self.tokenizer_)
        Annotator(Stages(recognizer=self.recognizer_)).fill(documents, count_jobs(self.n_jobs))
        recognising.count_misfits(documents, gold).warn(scoring=True, stacklevel=3)
        return Score(recognising.count_entities(documents, gold).report()["f1"], "F1")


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
