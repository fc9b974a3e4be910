"""Training a pipeline's stages in turn, each on what those before it will give it."""

from collections.abc import Callable, Collection, Iterator
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np

from distrolearn.base.errors import Interrupted, Renumbering, on_dev
from distrolearn.document.rows import UNSPECIFIED
from distrolearn.estimators import pretrained
from distrolearn.estimators.fitting import ReportingStretch
from distrolearn.estimators.lemmatizer.estimator import Lemmatizer
from distrolearn.estimators.parser.estimator import Parser
from distrolearn.estimators.pipeline import build, defaults, examples, joined_tags, tagging
from distrolearn.estimators.pipeline.annotating import Annotator, Columns
from distrolearn.estimators.pipeline.build import Predicts, Stages
from distrolearn.estimators.pipeline.checkpoints import Checkpoints
from distrolearn.estimators.pipeline.corpus import Corpus
from distrolearn.estimators.pipeline.joint_tagger import JointTagging
from distrolearn.estimators.pipeline.plan import Plan
from distrolearn.estimators.pipeline.recognising import reads_documents, tagged_sentences
from distrolearn.estimators.tagger.estimator import Tagger
from distrolearn.estimators.tokenizer.estimator import Tokenizer
from distrolearn.features.sharing import sharing
from distrolearn.learning.callbacks import Monitor

_JACKKNIFING = "jackknifing"
_STEPS = ("tokenizer", "tagger", "lemmatizer", _JACKKNIFING, "parser", "recognizer")
_BUILT_IN: dict[str, Callable[..., Predicts]] = {
    "tokenizer": Tokenizer,
    "lemmatizer": Lemmatizer,
    "parser": Parser,
    "recognizer": partial(Tagger, spans="iob2"),
}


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
        settings: list[object] = [self._plan.stages, self._plan.evidence, self._seed]
        transformer = self._plan.evidence.get("transformer")
        texts = [own.words() for own in (self._corpus, self._dev) if own and transformer]
        with sharing():
            if transformer is not None:  # Its name may come to mean other weights.
                settings.append(pretrained.pinned(transformer))
            checkpoints = Checkpoints(monitor, settings, [self._corpus, self._dev])
            with pretrained.computed_states(transformer, texts, monitor) as watching:
                self._take_steps(checkpoints, watching)

    def _take_steps(self, checkpoints: Checkpoints, monitor: Monitor) -> None:
        stretches = _stretches(monitor, list(self._steps()))
        for step in _STEPS:
            if step in checkpoints.finished:
                self._keep(step, checkpoints.finished[step])
            elif step in stretches:
                watching = stretches[step]
                watching.checkpoint = checkpoints.epochs_file(step)
                watching.resume = monitor.resume
                monitor.begin(step)
                watching.advance(0.0)
                result = self._take(step, watching)
                self._keep(step, result)
                checkpoints.finish(step, result)
            elif step in self._plan.stages:
                self._keep(step, self._plan.stages[step])
        monitor.advance(1.0)

    def _steps(self) -> Iterator[str]:
        """Those that there is work in."""
        to_train = self._plan.to_train
        parser_needs_tags = "tagger" in self._plan.stages and "parser" in to_train
        for step in _STEPS:
            if step in to_train or (step == _JACKKNIFING and parser_needs_tags):
                yield step

    def _take(self, step: str, monitor: Monitor) -> object:
        takers: dict[str, Callable[[Monitor], object]] = {
            "tokenizer": self._train_tokenizer,
            "tagger": self._train_tagger,
            _JACKKNIFING: self._jackknife,
            "lemmatizer": self._train_lemmatizer,
            "parser": self._train_parser,
            "recognizer": self._train_recognizer,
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
            unseen_lists = None if unseen is None else as_lists(unseen)
            return self._fit("tagger", tagger, as_lists(text), unseen_lists, monitor)
        joint = self._joint_tagging()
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
                tags = self._joint_tagging().jackknife(text, monitor, self._jobs)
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
            with_lemmas = self._plan.teachers("lemmatizer", dev)
            unseen = examples.for_lemmatizer(dev, self._dev_tags, with_lemmas)
        with Renumbering(np.flatnonzero(chosen)):
            return self._fit("lemmatizer", self._untrained("lemmatizer"), data, unseen, monitor)

    def _train_parser(self, monitor: Monitor) -> Predicts:
        parser = self._untrained("parser")
        has_tagger = "tagger" in self.stages
        if isinstance(parser, Parser) and parser.label is None:
            filled = [name for name, tags in self._tags.items() if set(tags) != {UNSPECIFIED}]
            parser.label = _label_for(filled if has_tagger else self._plan.tag_columns)
        # With no stage to tag for it, the built-in parser learns a tagger of its own from words.
        is_bare = isinstance(parser, Parser) and not has_tagger and bool(self._plan.tag_columns)
        label = parser.label if isinstance(parser, Parser) else None
        for_parser = partial(examples.for_parser, label=label, bare=is_bare)
        chosen = self._plan.teachers("parser", self._corpus)
        data = for_parser(self._corpus, self._tags, chosen)
        unseen = None
        if dev := self._dev_for("parser"):
            unseen = for_parser(dev, self._dev_tags, self._plan.teachers("parser", dev))
        with Renumbering(np.flatnonzero(chosen)):
            return self._fit("parser", parser, data, unseen, monitor)

    def _train_recognizer(self, monitor: Monitor) -> Predicts:
        recognizer = self._untrained("recognizer")
        words, tags, documents = tagged_sentences(self._corpus.documents, self._corpus.spans)
        options = {"documents": documents} if reads_documents(recognizer) else {}
        unseen: tuple[object, ...] | None = None
        if dev := self._dev_for("recognizer"):
            tagged = tagged_sentences(dev.documents, dev.spans)
            unseen = tagged if options else (tagged.words, tagged.tags)
        return self._fit("recognizer", recognizer, (words, tags), unseen, monitor, **options)

    def _joint_tagging(self) -> JointTagging:
        return JointTagging(self._seed, self._plan.evidence_for("tagger"))

    def _untrained(self, name: str) -> Any:
        setting = self._plan.stages[name]
        if setting != "auto":
            return build.untrained_copy(setting)
        return _BUILT_IN[name](seed=self._seed, **self._plan.evidence_for(name))

    def _fit(
        self,
        name: str,
        stage: Predicts,
        data: tuple[Any, ...],
        dev: object,
        monitor: Monitor,
        **options: object,
    ) -> Predicts:
        try:
            build.fit_stage(stage, data, dev, monitor, self._jobs, **options)
        except Interrupted:  # Unlike a plain KeyboardInterrupt, it leaves a usable model.
            if not build.is_ready(stage):  # That was only some model within the user's stage.
                raise KeyboardInterrupt from None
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


def _stretches(whole: Monitor, steps: list[str]) -> dict[str, Monitor]:
    """A monitor for each step, which shows it as its share of the whole."""
    ends = np.cumsum([defaults.SHARES[step] for step in steps])
    bounds = [0.0, *(ends / ends.max(initial=0)).tolist()]
    pairs = zip(steps, pairwise(bounds), strict=True)
    return {step: ReportingStretch(whole, start, stop) for step, (start, stop) in pairs}


def _label_for(filled: Collection[str]) -> str:
    """The columns to parse with: a part of speech, and the features if there are any."""
    wanted = ("upos" if "upos" in filled else "xpos", "feats")
    return "+".join(name for name in wanted if name in filled) or "upos"
