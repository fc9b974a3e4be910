"""Training a pipeline's stages in turn, each on what those before it will give it."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from importlib import import_module
from typing import Any

import numpy as np

from distrolearn.base.errors import Interrupted, Renumbering, on_dev
from distrolearn.document.rows import UNSPECIFIED
from distrolearn.estimators.parser.estimator import Parser
from distrolearn.estimators.pipeline import build, defaults, examples, joined_tags, tagging
from distrolearn.estimators.pipeline.annotating import Annotator, Columns
from distrolearn.estimators.pipeline.build import Predicts, Stages
from distrolearn.estimators.pipeline.checkpoints import Checkpoints
from distrolearn.estimators.pipeline.corpus import Corpus
from distrolearn.estimators.pipeline.joined_tags import WordTags
from distrolearn.estimators.pipeline.joint_tagger import JointTagging
from distrolearn.estimators.pipeline.plan import Plan
from distrolearn.learning.callbacks import Monitor, Record

_JACKKNIFING = "jackknifing"


class Training:
    """One call of `Pipeline.fit`.

    Attributes:
        stages: Those that are trained so far. After Ctrl-C, the last may be at its best epoch.
    """

    def __init__(
        self, plan: Plan, corpus: Corpus, dev: Corpus | None, *, seed: int, jobs: int
    ) -> None:
        self.stages: dict[str, Predicts] = {}
        self._plan = plan
        self._corpus = corpus
        self._dev = dev
        self._seed = seed
        self._jobs = jobs
        self._tags: Columns = {}  # The training data's, as the tagger would give them to new text.

    def run(self, monitor: Monitor) -> None:
        """Take each step that the monitor's checkpoint does not hold."""
        steps = list(self._steps())
        settings = [self._plan.stages, self._seed]
        checkpoints = Checkpoints(monitor, settings, [self._corpus, self._dev])
        bounds = np.cumsum([0, *(defaults.SHARES[step] for step in steps)])
        bounds = (bounds / (bounds[-1] or 1)).tolist()
        for name in defaults.SHARES:
            if name in steps:
                place = steps.index(name)
                watching = _StepMonitor(monitor, *bounds[place : place + 2])
                if name not in checkpoints.finished:
                    watching.checkpoint = checkpoints.epochs_file(name)
                    watching.resume = monitor.resume
                    monitor.begin(name)
                    watching.advance(0.0)
                    checkpoints.finish(name, self._take(name, watching))
                self._keep(name, checkpoints.finished[name])
                watching.advance(1.0)
            elif name in self._plan.stages:
                self._keep(name, self._plan.stages[name])

    def _steps(self) -> Iterator[str]:
        to_train = self._plan.to_train
        reads_tags = "tagger" in self._plan.stages and "parser" in to_train
        for name in defaults.SHARES:
            if name in to_train or (name == _JACKKNIFING and reads_tags):
                yield name

    def _take(self, step: str, monitor: Monitor) -> object:
        takers: dict[str, Callable[[Monitor], object]] = {
            "tokenizer": self._train_tokenizer,
            "tagger": self._train_tagger,
            _JACKKNIFING: self._jackknife,
            "lemmatizer": self._train_lemmatizer,
            "parser": self._train_parser,
        }
        return takers[step](monitor)

    def _keep(self, step: str, result: Any) -> None:
        if step == _JACKKNIFING:
            self._tags = {name: cells.decode().split("\t") for name, cells in result.items()}
        else:
            self.stages[step] = result

    def _train_tokenizer(self, monitor: Monitor) -> Predicts:
        dev = None if self._dev is None else list(self._dev.documents)
        data = (list(self._corpus.documents),)
        return self._fit("tokenizer", self._untrained("tokenizer"), data, dev, monitor)

    def _train_tagger(self, monitor: Monitor) -> Predicts:
        text = examples.tagged_text(self._plan, self._corpus)
        dev = self._dev_for("tagger")
        unseen = None if dev is None else examples.tagged_text(self._plan, dev)
        if self._plan.stages["tagger"] != "auto":
            tagger = self._untrained("tagger")
            as_lists = partial(examples.for_own_tagger, label=tagging.label_of(tagger))
            return self._fit("tagger", tagger, as_lists(text), unseen and as_lists(unseen), monitor)
        joint = JointTagging(self._seed)
        try:
            joint.train(text, unseen, monitor, self._jobs)
        except Interrupted:
            self.stages["tagger"] = joint.tagger
            raise
        return joint.tagger

    def _jackknife(self, monitor: Monitor) -> dict[str, bytes]:
        """The training data's tags by models that have not seen them, packed for a checkpoint."""
        setting = self._plan.stages["tagger"]
        if build.is_ready(setting):
            columns = self._predicted_tags(self._corpus)
        else:
            text = examples.tagged_text(self._plan, self._corpus)
            if setting == "auto":
                tags = JointTagging(self._seed).jackknife(text, monitor, self._jobs)
            else:
                tags = examples.jackknifed_by(setting, text, monitor, self._jobs)
            columns = joined_tags.as_columns(tags)
        return {name: "\t".join(cells).encode() for name, cells in columns.items()}

    def _train_lemmatizer(self, monitor: Monitor) -> Predicts:
        chosen = self._plan.teachers("lemmatizer", self._corpus)
        predicted = self._predicted_tags(self._corpus) if "tagger" in self.stages else {}
        # Predicted tags would put their mistakes into its lexicon.
        tags = examples.gold_in_place_of(predicted, self._corpus)
        data = examples.for_lemmatizer(self._corpus, tags, chosen)
        unseen = None
        if dev := self._dev_for("lemmatizer"):
            unseen = examples.for_lemmatizer(
                dev, self._dev_tags, self._plan.teachers("lemmatizer", dev)
            )
        with Renumbering(np.flatnonzero(chosen)):
            return self._fit("lemmatizer", self._untrained("lemmatizer"), data, unseen, monitor)

    def _train_parser(self, monitor: Monitor) -> Predicts:
        parser = self._untrained("parser")
        has_tagger = "tagger" in self.stages
        if self._plan.stages["parser"] == "auto":
            tags = self._tags if has_tagger else {name: [name] for name in self._plan.tag_columns}
            parser.label = _label_for(tags)
        # With no stage to tag for it, the built-in parser learns a tagger of its own from words.
        is_bare = isinstance(parser, Parser) and not has_tagger and bool(self._plan.tag_columns)
        for_parser = partial(
            examples.for_parser, label=getattr(parser, "label", None), bare=is_bare
        )
        chosen = self._plan.teachers("parser", self._corpus)
        data = for_parser(self._corpus, self._tags, chosen)
        unseen = None
        if dev := self._dev_for("parser"):
            unseen = for_parser(dev, self._dev_tags, self._plan.teachers("parser", dev))
        with Renumbering(np.flatnonzero(chosen)):
            return self._fit("parser", parser, data, unseen, monitor)

    def _untrained(self, name: str) -> Any:
        setting = self._plan.stages[name]
        if setting != "auto":
            return build.untrained_copy(setting)
        module = import_module(f"distrolearn.estimators.{name}.estimator")
        return getattr(module, name.title())(seed=self._seed)

    def _fit(
        self, name: str, stage: Predicts, data: tuple[Any, ...], dev: object, monitor: Monitor
    ) -> Predicts:
        try:
            build.fit_stage(stage, data, dev, monitor, self._jobs)
        except Interrupted:  # Unlike a plain KeyboardInterrupt, it leaves a usable model.
            self.stages[name] = stage
            raise
        return stage

    def _dev_for(self, stage: str) -> Corpus | None:
        """The dev set, unless it lacks what this stage learns."""
        if self._dev is None or not self._plan.teachers(stage, self._dev).any():
            return None
        return self._dev

    @cached_property
    def _dev_tags(self) -> Columns:
        if self._dev is None or "tagger" not in self.stages:
            return {}
        with on_dev():
            return self._predicted_tags(self._dev)

    def _predicted_tags(self, corpus: Corpus) -> Columns:
        return Annotator(Stages(tagger=self.stages["tagger"])).predict(corpus.documents, self._jobs)


class _StepMonitor(Monitor):
    """Shows one step as the stretch from `start` to `stop` of the whole's progress."""

    def __init__(self, whole: Monitor, start: float, stop: float) -> None:
        super().__init__()
        self._whole = whole
        self._start = start
        self._stop = stop

    def advance(self, done: float) -> None:
        self._whole.advance((1 - done) * self._start + done * self._stop)

    def report(self, record: Record) -> None:
        self._whole.report(record)


def _label_for(tags: Columns) -> str:
    """The columns to parse with: a part of speech, and the features if there are any."""
    filled = {name for name in WordTags._fields if set(tags.get(name, ())) - {UNSPECIFIED}}
    part_of_speech = "xpos" if "xpos" in filled and "upos" not in filled else "upos"
    return f"{part_of_speech}+feats" if "feats" in filled else part_of_speech
