"""From the tags of training data to a `Tagset`, with refusals and warnings."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from distrolearn.base.errors import SettingError
from distrolearn.base.types import IntArray, Label
from distrolearn.estimators.tagger.tag_names import TagNames, is_number, tags_by_name
from distrolearn.estimators.tagger.tagset import Tagset
from distrolearn.features.tags import Tags
from distrolearn.metrics.notation import SCHEMES_OF_SETTING, is_span_tag, recognise
from distrolearn.metrics.schemes import scheme_labels

MOST_LABELS = 10_000  # The table of transitions then takes 400 MB.
# In entity corpora most tokens are O, whereas no part of speech comes near this share.
_SHARE_OF_AN_OUTSIDE_TAG = 0.6
_FEWEST_SPAN_TAGS = 3  # O, and a B and an I.


def read_tags(
    known: Tagset, tags: Tags, lengths: IntArray, *, spans: str, tag_names: TagNames | None
) -> Tagset:
    """The known tag set with these tags, under a tagger's settings. Labels keep their order."""
    tagset = _with_names(known, tags, tag_names)
    if known.seen:
        _check_same_notation(tagset, tags, spans)
    else:
        tagset = _with_notation(tagset, tags, lengths, spans)
    tagset = _with_labels(tagset, tags)
    _check_answerable(tagset, tags, lengths)
    return tagset


def warn_of_strays(source: str, gold: Tags, tagset: Tagset, *, stacklevel: int = 3) -> None:
    """Say which gold tags are none of the span scheme's, and how they are read."""
    if tagset.notation and (strays := tagset.notation.describe_strays(tagset.count(gold))):
        warnings.warn(f"{source}: {strays}", stacklevel=stacklevel)


def doubt_about(tags: Tags, tagset: Tagset, spans: str) -> str | None:
    """The stray tags among spans, or why tags that are read as plain ones may mark spans."""
    counts = tagset.count(tags)
    if tagset.notation:
        return tagset.notation.describe_strays(counts)
    if spans != "auto" or len(counts) < _FEWEST_SPAN_TAGS:
        return None
    plain = "are learned as plain tags and scored by accuracy"
    silence = 'set spans to "none" if that is meant'

    ((_, most),) = counts.most_common(1)
    if all(map(is_number, counts)) and most >= _SHARE_OF_AN_OUTSIDE_TAG * counts.total():
        return (
            f"the tags are numbers, and {plain}: if they mark spans, give tag_names "
            f"(--tag-names), or {silence}"
        )
    lower_case = [tag for tag in counts if is_span_tag(tag.upper()) and not is_span_tag(tag)]
    if {"b", "i"} <= {tag[0] for tag in lower_case}:
        return (
            f"tags such as {lower_case[0]!r:.40} {plain}: if they mark spans, write B, I and O as "
            f"capitals, or {silence}"
        )
    others = [tag for tag, _ in counts.most_common() if tag != "O" and not is_span_tag(tag)]
    strays = sum(counts[tag] for tag in others)
    if 0 < strays < counts.total() - counts["O"] - strays:
        return (
            f"most tags look like spans, but {strays:,} such as {others[0]!r:.40} do not, so all "
            f"{plain}: name the scheme in spans (--spans) to read those as O, or {silence}"
        )
    return None


def _with_names(tagset: Tagset, tags: Tags, tag_names: TagNames | None) -> Tagset:
    if tagset.seen and (tag_names is None) != (tagset.numbered is None):
        had = "with" if tagset.numbered else "without"
        raise SettingError(
            f"the model was trained {had} tag_names, which an update cannot change", "tag_names"
        )
    if tag_names is None:
        return tagset
    numbered = tags_by_name(tag_names, tags.names)
    if lost := [name for name in tagset.seen if name not in numbered]:
        raise SettingError(f"tag_names lacks the model's tag {lost[0]!r}", "tag_names")
    return replace(tagset, numbered=numbered)


def _with_notation(tagset: Tagset, tags: Tags, lengths: IntArray, setting: str) -> Tagset:
    names = tagset.named(tags.names)
    if setting not in ("auto", "none") and names and all(map(is_number, names)):
        raise SettingError(
            f'spans is "{setting}", but the tags are numbers: name them in tag_names',
            "tag_names",
        )
    notation = recognise(list(map(str, names)), tags.ids, lengths, setting)
    if notation is None:
        return tagset
    return replace(tagset, scheme=notation.scheme, spelling=notation.spelling)


def _check_same_notation(tagset: Tagset, tags: Tags, setting: str) -> None:
    schemes = SCHEMES_OF_SETTING[setting] or (None,)
    if setting != "auto" and tagset.scheme not in schemes:
        raise SettingError(
            f"the model tags {tagset.scheme or 'no'} spans, which an update cannot change: "
            'leave spans at "auto"',
            "spans",
        )
    counts = tagset.count(tags)
    if tagset.notation and not tagset.notation.reads_most_of(counts):
        stray = next(iter(tagset.notation.strays(counts)))
        raise ValueError(f"the model tags {tagset.scheme} spans, and {stray!r} is no such tag")


def _with_labels(tagset: Tagset, tags: Tags) -> Tagset:
    names = tagset.named(tags.names)
    if tagset.numbered:  # So that the model is the one that the names themselves would give.
        names.sort(key=str)
    seen = tuple(dict.fromkeys([*tagset.seen, *names]))
    added: Sequence[Label] = seen
    if tagset.notation:
        added = scheme_labels(tagset.notation.read(map(str, seen)), "BIOES")
    labels = tuple(dict.fromkeys([*tagset.labels, *added]))
    if len(labels) > MOST_LABELS:
        raise SettingError(
            f"the data needs {len(labels):,} labels, such as {labels[len(labels) // 2]!r:.40}, "
            f"and a tagger takes at most {MOST_LABELS:,}: name the column of tags in label",
            "label",
        )
    return replace(tagset, seen=seen, labels=labels)


def _check_answerable(tagset: Tagset, tags: Tags, lengths: IntArray) -> None:
    """Refuse spans that, once well formed, need a tag that has no number."""
    if tagset.notation is None or tagset.numbered is None:
        return
    mended = tagset.mended(tags, lengths, tagset.notation)
    for tag in np.unique(mended.ids[mended.ids >= 0]).tolist():
        if mended.names[tag] not in tagset.numbered:
            raise SettingError(
                f"these spans need the tag {mended.names[tag]!r} in {tagset.scheme}: add it to "
                "tag_names",
                "tag_names",
            )
