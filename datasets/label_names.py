"""The attributes that corpora spell out in the names of their labels."""

import re

# A span prefix such as `B-`, or else a piece between the separators of Universal Dependencies.
_ATTRIBUTE = re.compile(r"^[A-Z]-(?=.)|[^|:]+")


def attributes_of(name: str) -> list[str]:
    """The pieces of a name such as `NOUN|Case=Ine`, `B-PER` or `nmod:poss`."""
    return _ATTRIBUTE.findall(name)
