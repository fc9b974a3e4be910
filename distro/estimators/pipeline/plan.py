"""What a pipeline can learn from a treebank, and what it says of the rest."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.errors import SettingError
from distrolearn.base.types import BoolArray
from distrolearn.datasets.messages import counted
from distrolearn.estimators.parser.defaults import MOST_WORDS
from distrolearn.estimators.parser.tagged_tokens import columns_named
from distrolearn.estimators.pipeline import defaults
from distrolearn.estimators.pipeline.build import StageSetting, is_ready
from distrolearn.estimators.pipeline.corpus import Corpus
from distrolearn.estimators.pipeline.joined_tags import WordTags
from distrolearn.estimators.pipeline.tagging import label_of
from distrolearn.estimators.tokenizer.plain import PlainTokenizer

_NO_EVIDENCE: Mapping[str, Any] = MappingProxyType({})
_LESSONS = {"tagger": "tags", "lemmatizer": "lemmas", "parser": "trees", "recognizer": "entities"}


class Plan(NamedTuple):
    """What training will do.

    Attributes:
        stages: The setting of each stage that the pipeline will have.
        tag_columns: Those of UPOS, XPOS and FEATS that a tagger can learn.
        remarks: What the treebank lacks, and what follows from that.
        evidence: The further evidence that was asked for, by its keyword.
    """

    stages: dict[str, StageSetting]
    tag_columns: tuple[str, ...]
    remarks: list[str]
    evidence: Mapping[str, Any]

    def evidence_for(self, stage: str) -> dict[str, Any]:
        """The keywords of a built-in stage."""
        return {
            name: value for name, value in self.evidence.items() if stage in defaults.EVIDENCE[name]
        }

    @property
    def to_train(self) -> list[str]:
        """The stages that are not ready as they are."""
        return [name for name, stage in self.stages.items() if not is_ready(stage)]

    def teachers(self, stage: str, corpus: Corpus) -> BoolArray:
        """(sentences,): those that have all that this stage learns."""
        if stage == "recognizer":  # A sentence with no entity teaches that it has none.
            return np.full(len(corpus.lengths), any(corpus.spans))
        if stage == "lemmatizer":
            return corpus.sentences_with("lemma")
        if stage == "parser":
            return _with_trees(corpus) & (corpus.lengths <= MOST_WORDS)
        if not self.tag_columns:
            return np.zeros(len(corpus.lengths), np.bool_)
        whole: BoolArray = np.all([corpus.sentences_with(name) for name in self.tag_columns], 0)
        return whole

    def remarks_on_dev(self, dev: Corpus | None) -> list[str]:
        """Which stages must do without the dev set."""
        if dev is None:
            return []
        return [
            f"the dev set lacks {_LESSONS[name]} for the {name}, which keeps its last epoch"
            for name in self.to_train
            if name in _LESSONS and not self.teachers(name, dev).any()
        ]


def make_plan(
    settings: Mapping[str, StageSetting], corpus: Corpus, evidence: Mapping[str, Any] = _NO_EVIDENCE
) -> Plan:
    """Leave out each stage that is "auto" and has nothing to learn from. Refuse any other such."""
    if not len(corpus.lengths):
        raise ValueError("there is nothing to train on: X has no words")
    stages = {name: stage for name, stage in settings.items() if stage is not None}
    if stages.get("recognizer") == "auto" and not any(corpus.spans):
        del stages["recognizer"]  # Few treebanks have entities, so that needs no remark.
    if not stages:
        raise ValueError("every stage is left out, so there is nothing to train")
    tag_columns, remarks = _tag_columns(corpus, stages.get("tagger"))
    plan = Plan(dict(stages), tag_columns, remarks if "tagger" in stages else [], evidence)
    for name in plan.to_train:
        if name in _LESSONS:
            _review(plan, name, corpus)
    if not plan.stages:
        raise ValueError(f"there is nothing to train on: {'; '.join(plan.remarks)}")
    for name in evidence:
        readers = defaults.EVIDENCE[name]
        if not any(plan.stages.get(reader) == "auto" for reader in readers):
            raise SettingError(
                f'{name} is for a {" or ".join(readers)} that is "auto" and has something to '
                f"learn, and there is none: leave it out, or give it to your own stage",
                name,
            )
    return plan


def for_annotations(settings: Mapping[str, StageSetting]) -> dict[str, StageSetting]:
    """The stages for texts and their spans, which teach only the recogniser."""
    if settings["recognizer"] is None:
        raise ValueError('spans teach the recognizer, which is left out: set it to "auto"')
    stages = dict(settings)
    for name in settings.keys() - {"recognizer"}:
        if settings[name] == "auto":
            stages[name] = PlainTokenizer() if name == "tokenizer" else None
        elif not is_ready(settings[name]):
            raise ValueError(
                f'spans teach only the recognizer: give a trained {name}, or leave it at "auto"'
            )
    return stages


def _review(plan: Plan, name: str, corpus: Corpus) -> None:
    lesson = _LESSONS[name]
    total = len(corpus.lengths)
    usable = int(plan.teachers(name, corpus).sum())
    too_long = int(_with_trees(corpus).sum()) - usable if name == "parser" else 0
    if too_long:
        plan.remarks.append(
            f"the parser does not learn from {counted(too_long, 'sentence')} of over "
            f"{MOST_WORDS:,} words"
        )
    if not usable:
        if not isinstance(plan.stages[name], str):
            raise ValueError(f"the treebank has no {lesson} to train the {name} on: set it to None")
        del plan.stages[name]
        plan.remarks.append(f"the treebank has no {lesson} to learn, so the pipeline has no {name}")
    elif usable + too_long < total:
        lesson = f"all of {_listed(plan.tag_columns)}" if name == "tagger" else lesson
        plan.remarks.append(
            f"only {usable:,} of {counted(total, 'sentence')} have {lesson} for the {name} to learn"
        )
    if usable and name == "parser" and not corpus.sentences_with("deprel").any():
        plan.remarks.append("the treebank has no DEPREL, so the parser predicts only heads")


def _with_trees(corpus: Corpus) -> BoolArray:
    """(sentences,): those with heads, and with relations too if any such has them."""
    has_heads = corpus.sentences_with("head")
    has_both: BoolArray = has_heads & corpus.sentences_with("deprel")
    return has_both if has_both.any() else has_heads


def _tag_columns(corpus: Corpus, tagger: StageSetting) -> tuple[tuple[str, ...], list[str]]:
    """The columns of tags to learn, and remarks on the others."""
    label = label_of(tagger)
    wanted = WordTags._fields if label is None else columns_named(label)
    words = {name: corpus.lengths[corpus.sentences_with(name)].sum() for name in wanted}
    # FEATS counts for a whole document, in which few sentences may be tagged.
    tagged = max((count for name, count in words.items() if name != "feats"), default=0)
    least = max(defaults.LEAST_SHARE_WITH_A_COLUMN * tagged, 1)
    learned = tuple(name for name in wanted if words[name] >= least)
    remarks = []
    if learned and not is_ready(tagger):
        unlearned = [name for name in wanted if name not in learned]
        for name in unlearned:
            lack = "under half of the tagged words have" if words[name] else "the treebank has no"
            remarks.append(f"{lack} {name.upper()}, so the pipeline does not predict it")
    return learned, remarks


def _listed(columns: tuple[str, ...]) -> str:
    return ", ".join(columns).upper()
