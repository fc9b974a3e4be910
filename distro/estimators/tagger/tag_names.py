"""The names of tags that are numbers, as data sets for transformers have them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from numbers import Integral
from typing import TypeAlias

from distrolearn.base.errors import SettingError
from distrolearn.base.types import Label

TagNames: TypeAlias = Sequence[str] | Mapping[int, str] | Mapping[str, str] | Mapping[str, int]


def tags_by_name(tag_names: TagNames, tags: Collection[Label]) -> dict[str, Label]:
    """The user's tag for each name, given the `tags` that the training data holds.

    A number is the same tag in digits as it is as an integer, so each takes the data's form.
    """
    by_name = _pairs(tag_names)
    names = {str(tag): name for name, tag in by_name.items()}
    for tag in tags:
        if str(tag) not in names:
            remedy = "leave tag_names out" if tag in by_name else "add it, or set unlabelled to it"
            raise SettingError(
                f"tag_names has no name for the tag {tag!r:.40}: {remedy}", "tag_names"
            )
    in_digits = any(isinstance(tag, str) for tag in tags)
    as_given = {str(tag): tag for tag in tags}
    return {
        name: as_given.get(text, int(text) if is_number(text) and not in_digits else text)
        for text, name in names.items()
    }


def names_of_tags(tag_names: TagNames, tags: Sequence[Label]) -> list[str]:
    """The name of each of these tags, which must all have one."""
    name_of = {tag: name for name, tag in tags_by_name(tag_names, tags).items()}
    return [name_of[tag] for tag in tags]


def is_number(tag: Label) -> bool:
    """Whether a tag is an integer, or one in digits."""
    return str(tag).removeprefix("-").isdecimal()


def _pairs(tag_names: TagNames) -> dict[str, object]:
    """Each name's tag, from a list of names or from a mapping in either direction."""
    pairs: list[tuple[object, object]] = []  # Of a name and its tag.
    if isinstance(tag_names, Mapping):
        pairs = list(tag_names.items())
        if not all(isinstance(value, Integral) for value in tag_names.values()):
            pairs = [(name, tag) for tag, name in pairs]
    elif isinstance(tag_names, Collection) and not isinstance(tag_names, str | set | frozenset):
        pairs = [(name, tag) for tag, name in enumerate(tag_names)]
    if not pairs or not all(isinstance(name, str) and name for name, _ in pairs):
        raise SettingError(
            "tag_names must list the names of the tags 0, 1, 2 and so on, or map each tag to its "
            f"name, not {tag_names!r:.60}",
            "tag_names",
        )
    for side in zip(*pairs, strict=True):
        ((item, count),) = Counter(map(str, side)).most_common(1)
        if count > 1:
            raise SettingError(f"tag_names holds {item!r:.40} twice", "tag_names")
    return {str(name): tag for name, tag in pairs}
