"""The ready-made pipeline."""

import copy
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
from distrolearn.estimators.base import Estimator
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
from distrolearn.storage import model_file

_MEASURES_OF_TAGS = {"upos": "UPOS", "xpos": "XPOS", "feats": "UFeats"}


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

    tokenizer_: Any
    tagger_: Any
    lemmatizer_: Any
    parser_: Any
    lacking_: list[str]
    lemmatizer_reads_tags_: bool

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
        pipeline.check_fitted()
        return pipeline

    def fit(
        self, X: Any, y: None = None, *, dev: Any = None, monitor: Monitor | None = None
    ) -> Self:
        """Learn every column that a treebank has, and warn of those that it lacks.

        `X` is a `Document`, several, or TokenLists. So is `dev`, which picks each stage's epoch.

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
        self._keep(Stages(**training.stages))
        self.lacking_ = [name for name in plan.stages if name not in training.stages]
        self.lemmatizer_reads_tags_ = "tagger" in plan.stages or "lemmatizer" not in plan.to_train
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
        annotator = Annotator(stages, Boolean().check("keep", keep), self.lemmatizer_reads_tags_)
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
        measure = _measure(self._stages)
        questions = [
            Document(gold.text, gold.segmentation) if self.tokenizer_ is None else gold.text
            for gold in golds
        ]
        tables = map(score_documents, golds, self.predict(questions))
        return Score(reduce(add, (table[measure] for table in tables)).f1, measure)

    def save(self, path: PathLike) -> None:
        """Write all the stages to one file, which `load` opens."""
        self.check_fitted()
        lean = copy.copy(self)
        for name, stage in self._stages._asdict().items():
            if stage is not None and stage is getattr(self, name):  # The file needs it only once.
                delattr(lean, f"{name}_")
            elif hasattr(stage, "fit"):
                build.check_learning_is_saved(stage)
        model_file.write(path, lean)

    def check_fitted(self) -> None:
        """Raise ValueError unless the pipeline is trained, or all its stages came so."""
        if self.__sklearn_is_fitted__():
            return
        settings = self._settings()
        ready = {name: stage for name, stage in settings.items() if stage is not None}
        untrained = [name for name, stage in ready.items() if not build.is_ready(stage)]
        if untrained:
            raise ValueError(f"this Pipeline's {untrained[0]} is not trained: call fit first")
        if not ready:
            raise ValueError("every stage is left out, so there is nothing to predict")
        self._keep(Stages(**ready))  # type: ignore[arg-type]
        self.lacking_ = []
        self.lemmatizer_reads_tags_ = True

    def __post_load__(self) -> None:
        super().__post_load__()
        for name in defaults.STAGES:
            stage = vars(self).setdefault(f"{name}_", getattr(self, name))  # As `save` left it out.
            build.checked_stage(name, stage)
            if isinstance(stage, str | Estimator) and not build.is_ready(stage):
                raise ValueError(f"its {name} is not trained")
        is_empty = all(stage is None for stage in self._stages)
        if is_empty or not set(self.lacking_) <= set(defaults.STAGES):
            raise ValueError("its list of stages is malformed")

    @property
    def _stages(self) -> Stages:
        return Stages(self.tokenizer_, self.tagger_, self.lemmatizer_, self.parser_)

    def _keep(self, stages: Stages) -> None:
        self.tokenizer_, self.tagger_, self.lemmatizer_, self.parser_ = stages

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


def _measure(stages: Stages) -> str:
    """The row of the scorer's table that judges the last stage."""
    if stages.parser is not None:
        return "LAS"
    if stages.lemmatizer is not None:
        return "Lemmas"
    if stages.tagger is not None:
        return _MEASURES_OF_TAGS[tagging.columns_of(stages.tagger)[0]]
    return "Words"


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
