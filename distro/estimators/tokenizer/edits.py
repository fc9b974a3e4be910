"""How a multiword token becomes its words: by an edit at each end of a stem that stays."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cache, cached_property
from itertools import starmap
from typing import NamedTuple, Self, TypeAlias

from distrolearn.features.text.kinds import fold

Words: TypeAlias = tuple[str, ...]
Edit: TypeAlias = tuple[str, str]
"""Some folded characters at one end of a token, and what replaces them. A tab parts words."""

_BETWEEN = "\t"
_NO_EDIT = ("", "")
_LEAST_FORMS = 3  # An edit that so many forms have is tried on others too.
_fold = cache(fold)


class Rule(NamedTuple):
    """The edits at the start and at the end. `du` becomes `de le` by ("u", "e\\tle") at the end."""

    head: Edit
    tail: Edit

    def stem(self, form: str) -> str:
        """The word that is left once the clitics are off."""
        (old_head, new_head), (old_tail, new_tail) = self
        core = form[len(old_head) : len(form) - len(old_tail)]
        return new_head.rpartition(_BETWEEN)[2] + core + new_tail.partition(_BETWEEN)[0]

    def apply(self, form: str) -> Words:
        """The words, in the case of the form."""
        start = len(self.head[0])
        stop = len(form) - len(self.tail[0])
        head = _respelled(self.head, form[:start])
        tail = _respelled(self.tail, form[stop:])
        words = head + form[start:stop] + tail
        if len(form) > 1 and form.isupper():
            words = words.upper()
        elif form[0].isupper():
            words = words[0].upper() + words[1:]
        return tuple(unicodedata.normalize("NFC", words).split(_BETWEEN))


@dataclass(frozen=True, eq=False)
class ExpansionRules:
    """The edits that are tried on any form, and the rules that only some folded forms have."""

    heads: list[Edit]
    tails: list[Edit]
    irregular: dict[str, list[tuple[Edit, Edit]]]

    @classmethod
    def learn(cls, expansions: Iterable[tuple[str, Words]]) -> Self:
        """Each form is explained by the rule whose edits the most other forms could share."""
        pairs = sorted({(folded(form), tuple(map(folded, words))) for form, words in expansions})
        options = [list(_explanations(form, words)) for form, words in pairs]
        head_counts = Counter(edit for own in options for edit in {rule.head for rule in own})
        tail_counts = Counter(edit for own in options for edit in {rule.tail for rule in own})

        def merit(rule: Rule) -> tuple[int, int]:
            support = min(head_counts[rule.head], tail_counts[rule.tail])
            return support, -len(rule.head[0] + rule.tail[0])

        rules = [max(own, key=merit) for own in options]
        heads = _productive(rule.head for rule in rules)
        tails = _productive(rule.tail for rule in rules)
        regular = cls(heads, tails, {})
        irregular: dict[str, list[tuple[Edit, Edit]]] = {}
        for (form, _), rule in zip(pairs, rules, strict=True):
            if rule not in regular.candidates(form):
                irregular.setdefault(form, []).append((rule.head, rule.tail))
        return cls(heads, tails, irregular)

    def candidates(self, form: str) -> list[Rule]:
        """The rules that make two or more words of a folded form."""
        rules = list(starmap(Rule, self.irregular.get(form, ())))
        heads, tails = self._tries
        own_tails = tails.along(form[::-1])
        for head in heads.along(form):
            for tail in own_tails:
                is_split = _BETWEEN in tail[1] or _BETWEEN in head[1]
                if is_split and _can_stand_alone(form[len(head[0]) : len(form) - len(tail[0])]):
                    rules.append(Rule(head, tail))
        return rules

    @cached_property
    def _tries(self) -> tuple["_Trie", "_Trie"]:
        heads = _Trie()
        tails = _Trie()
        for edit in self.heads:
            heads.add(edit[0], edit)
        for edit in self.tails:
            tails.add(edit[0][::-1], edit)
        return heads, tails


@dataclass(slots=True)
class _Trie:
    """Edits by the characters that they replace, read from the token's end inwards."""

    edits: list[Edit] = field(default_factory=list)
    children: dict[str, "_Trie"] = field(default_factory=dict)

    def add(self, characters: str, edit: Edit) -> None:
        node = self
        for character in characters:
            node = node.children.setdefault(character, _Trie())
        node.edits.append(edit)

    def along(self, characters: str) -> list[Edit]:
        """The edits of every beginning of these."""
        node = self
        found = self.edits
        for character in characters:
            if character not in node.children:
                break
            node = node.children[character]
            found = found + node.edits
        return found


def folded(form: str) -> str:
    """The form without case or typographic variants, and of the same length."""
    return form.lower() if form.isascii() else "".join(map(_fold, form))


def _explanations(form: str, words: Words) -> Iterator[Rule]:
    """A rule for each word that could be the stem, and one that replaces the whole form."""
    joined = _BETWEEN.join(words)
    yield Rule(_NO_EDIT, (form, joined))
    offset = 0
    for word in words:
        start, in_word, size = SequenceMatcher(None, form, word).find_longest_match()
        if size:
            first = offset + in_word
            head = form[:start], joined[:first]
            tail = form[start + size :], joined[first + size :]
            yield Rule(head, tail)
        offset += len(word) + len(_BETWEEN)


def _productive(edits: Iterable[Edit]) -> list[Edit]:
    counts = Counter(edits)
    return sorted({_NO_EDIT, *(edit for edit in counts if counts[edit] >= _LEAST_FORMS)})


def _can_stand_alone(core: str) -> bool:
    return bool(core) and core == core.strip() and unicodedata.category(core[0])[0] != "M"


def _respelled(edit: Edit, written: str) -> str:
    """What replaces the `written` characters. An edit that only parts them keeps their case."""
    old, new = edit
    if written == old or new.replace(_BETWEEN, "") != old:
        return new
    characters = iter(written)
    return "".join(character if character == _BETWEEN else next(characters) for character in new)
