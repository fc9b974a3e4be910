"""Families, as `(person, relation, relative)` facts: Colin's father is James."""

import random
from collections.abc import Iterator, Sequence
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
# The children born in each generation after the first, and how many of them marry.
_GENERATIONS = ((4, 3), (9, 4), (12, 3), (12, 0))


class _Household(NamedTuple):
    husband: str
    wife: str
    sons: Sequence[str] = ()
    daughters: Sequence[str] = ()


def family_tree() -> list[Fact]:
    """The 112 facts of Hinton's Family Tree Problem (1986): an English and an Italian family."""
    english = (
        "Christopher Andrew Arthur James Charles Colin",
        "Penelope Christine Margaret Victoria Jennifer Charlotte",
    )
    italian = (
        "Roberto Pierro Emilio Marco Tomaso Alfonso",
        "Maria Francesca Gina Lucia Angela Sophia",
    )
    households = []
    for men, women in (map(str.split, names) for names in (english, italian)):
        households += [
            _Household(men[0], women[0], [men[2]], [women[3]]),
            _Household(men[1], women[1], [men[3]], [women[4]]),
            _Household(men[2], women[2]),
            _Household(men[3], women[3], [men[5]], [women[5]]),
            _Household(men[4], women[4]),
        ]
    return list(_facts(households))


def large_family(*, seed: int = 0) -> list[Fact]:
    """The facts of a random family of 49 people in five generations, in the same 12 relations."""
    generator = random.Random(seed)
    men, women = (generator.sample(names.split(), 30) for names in (_MEN, _WOMEN))
    parents = [_Household(men.pop(), women.pop())]
    done: list[_Household] = []
    for births, weddings in _GENERATIONS:
        homes = [*range(len(parents)), *generator.choices(range(len(parents)), k=births)][:births]
        boys = generator.sample(range(births), births // 2)
        marrying, households = generator.sample(range(births), weddings), []
        for child, home in enumerate(homes):
            family = parents[home]
            if child in boys:
                parents[home] = family._replace(sons=[*family.sons, name := men.pop()])
            else:
                parents[home] = family._replace(daughters=[*family.daughters, name := women.pop()])
            if child in marrying:
                couple = (name, women.pop()) if child in boys else (men.pop(), name)
                households.append(_Household(*couple))
        done, parents = done + parents, households
    return list(_facts(done))


def _facts(households: Sequence[_Household]) -> Iterator[Fact]:
    """Uncles, aunts, nephews and nieces include those by marriage."""
    spouses = {home.husband: home.wife for home in households}
    spouses |= {wife: husband for husband, wife in spouses.items()}
    men = {man for home in households for man in (home.husband, *home.sons)}
    siblings: dict[str, list[str]] = {}
    for home in households:
        children = [*home.sons, *home.daughters]
        siblings |= {child: [other for other in children if other != child] for child in children}

    def fact(person: str, male: str, female: str, relative: str) -> Fact:
        return person, male if relative in men else female, relative

    for home in households:
        yield home.wife, "husband", home.husband
        yield home.husband, "wife", home.wife
        elders = [*siblings.get(home.husband, ()), *siblings.get(home.wife, ())]
        elders += [spouses[elder] for elder in elders if elder in spouses]
        for child in (*home.sons, *home.daughters):
            for parent in (home.husband, home.wife):
                yield fact(child, "father", "mother", parent)
                yield fact(parent, "son", "daughter", child)
            for sibling in siblings[child]:
                yield fact(child, "brother", "sister", sibling)
            for elder in elders:
                yield fact(child, "uncle", "aunt", elder)
                yield fact(elder, "nephew", "niece", child)
