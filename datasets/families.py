"""Families, as `(person, relation, relative)` facts: Colin's father is James."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

Fact = tuple[str, str, str]

_MEN = (
    "Adam Boris Carlos Dmitri Emil Farid Goran Hugo Ivan Jonas Karim Luca Mateo Nils Omar Pavel "
    "Quentin Rafael Stefan Tariq Umar Viktor Wen Xavier Yusuf Zoltan Anil Bruno Chidi Dario"
)
_WOMEN = (
    "Amara Bianca Clara Dalia Elena Freya Greta Hana Ines Julia Keiko Leila Mira Nadia Olga Priya "
    "Qiu Rosa Sofia Tamar Una Vera Wanda Ximena Yara Zofia Aiko Bea Cora Dina"
)


class _Generation(NamedTuple):
    births: int
    weddings: int  # How many of those children marry, each someone from outside the family.


# Those after the first couple. They make 49 people in all.
_GENERATIONS = (_Generation(4, 3), _Generation(9, 4), _Generation(12, 3), _Generation(12, 0))


@dataclass
class _Household:
    husband: str
    wife: str
    sons: list[str] = field(default_factory=list)
    daughters: list[str] = field(default_factory=list)

    @property
    def children(self) -> list[str]:
        return self.sons + self.daughters


def family_tree() -> list[Fact]:
    """The 112 facts of Hinton's Family Tree Problem (1986): an English and an Italian family."""
    english = [
        _Household("Christopher", "Penelope", ["Arthur"], ["Victoria"]),
        _Household("Andrew", "Christine", ["James"], ["Jennifer"]),
        _Household("Arthur", "Margaret"),
        _Household("James", "Victoria", ["Colin"], ["Charlotte"]),
        _Household("Charles", "Jennifer"),
    ]
    italian = [
        _Household("Roberto", "Maria", ["Emilio"], ["Lucia"]),
        _Household("Pierro", "Francesca", ["Marco"], ["Angela"]),
        _Household("Emilio", "Gina"),
        _Household("Marco", "Lucia", ["Alfonso"], ["Sophia"]),
        _Household("Tomaso", "Angela"),
    ]
    return list(_facts(english + italian))


def large_family(*, seed: int = 0) -> list[Fact]:
    """The facts of a random family of 49 people in five generations, in the same 12 relations."""
    generator = random.Random(seed)
    men = _shuffled(_MEN.split(), generator)
    women = _shuffled(_WOMEN.split(), generator)
    households: list[_Household] = []
    couples = [_Household(men.pop(), women.pop())]
    for births, weddings in _GENERATIONS:
        # Each couple has one child, and the rest are dealt at random.
        homes = [*couples, *generator.choices(couples, k=births)][:births]
        boys = generator.sample(range(births), births // 2)
        marrying = generator.sample(range(births), weddings)
        households += couples
        couples = []
        for child, home in enumerate(homes):
            if child in boys:
                son = men.pop()
                home.sons.append(son)
                if child in marrying:
                    couples.append(_Household(son, women.pop()))
            else:
                daughter = women.pop()
                home.daughters.append(daughter)
                if child in marrying:
                    couples.append(_Household(men.pop(), daughter))
    return list(_facts(households))


def _shuffled(names: list[str], generator: random.Random) -> list[str]:
    return generator.sample(names, len(names))


def _facts(households: Sequence[_Household]) -> Iterator[Fact]:
    """Uncles, aunts, nephews and nieces include those by marriage."""
    spouses = {home.husband: home.wife for home in households}
    spouses |= {wife: husband for husband, wife in spouses.items()}
    men = {man for home in households for man in (home.husband, *home.sons)}
    siblings: dict[str, list[str]] = {}
    for home in households:
        for child in home.children:
            siblings[child] = [other for other in home.children if other != child]

    def fact(person: str, male: str, female: str, relative: str) -> Fact:
        """The fact with whichever of the two relations fits the relative."""
        return person, male if relative in men else female, relative

    for home in households:
        yield home.wife, "husband", home.husband
        yield home.husband, "wife", home.wife
        elders = [*siblings.get(home.husband, ()), *siblings.get(home.wife, ())]
        elders += [spouses[elder] for elder in elders if elder in spouses]
        for child in home.children:
            for parent in (home.husband, home.wife):
                yield fact(child, "father", "mother", parent)
                yield fact(parent, "son", "daughter", child)
            for sibling in siblings[child]:
                yield fact(child, "brother", "sister", sibling)
            for elder in elders:
                yield fact(child, "uncle", "aunt", elder)
                yield fact(elder, "nephew", "niece", child)
