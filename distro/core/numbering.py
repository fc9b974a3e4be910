"""What the numbers in a batch mean, so that a model can tell its own batches from others'."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from distrolearn.base.types import Label
from distrolearn.storage import model_file

if TYPE_CHECKING:
    from distrolearn.core.encoder import Encoder


@dataclass(eq=False)
class Numbering:
    """How a model numbers its features and the labels that its tokens hold.

    Attributes:
        given: The names in each observed label set.
        extended: The `digest` of each that this extends, and whose numbers it keeps.
    """

    position_kind: str
    encoders: "Sequence[Encoder]"
    given: Mapping[str, Sequence[Label]]
    extended: Sequence[str] = ()

    def __getstate__(self) -> dict[str, Any]:
        """A pickled batch needs only the digest of the encoders, which may be large."""
        return vars(self) | {"digest": self.digest, "encoders": ()}

    def check(self, other: "Numbering") -> None:
        """Raise ValueError unless the numbers of a batch made under `other` mean the same here."""
        if not self._has_features_of(other):
            raise ValueError(
                "this batch was made by another model, or before this one was compacted or "
                "fitted again, so its features have other numbers: encode the instances again"
            )
        for name, names in other.given.items():
            if name in self.given and list(names) != list(self.given[name][: len(names)]):
                raise ValueError(
                    f"this batch was made by a model with other labels in the set {name!r}: "
                    "encode the instances again"
                )

    def _has_features_of(self, other: "Numbering") -> bool:
        """Whether the other's features have the same numbers here."""
        if self.position_kind != other.position_kind:
            return False
        if list(map(id, self.encoders)) == list(map(id, other.encoders)):
            return True
        # A model that was saved and loaded has copies of the encoders.
        return other.digest in self.extended or other.digest == self.digest

    @property
    def lineage(self) -> tuple[str, ...]:
        """The `extended` of a numbering that extends this one."""
        return (*self.extended, self.digest)

    @cached_property
    def digest(self) -> str:
        """A checksum of all that the encoders have learned."""
        return " ".join(map(_digest, self.encoders))


def _digest(encoder: "Encoder") -> str:
    try:
        return model_file.digest(encoder)
    except ValueError:  # A user's encoder need not be one that can be saved.
        return f"{type(encoder).__name__} {dict(encoder.widths)}"
