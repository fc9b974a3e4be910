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
        earlier: The one that this extends, whose numbers it keeps.
    """

    position_kind: str
    encoders: "Sequence[Encoder]"
    given: Mapping[str, Sequence[Label]]
    earlier: "Numbering | None" = None

    def __getstate__(self) -> dict[str, Any]:
        """A pickled batch needs only the digest of the encoders, which may be large."""
        return vars(self) | {"digest": self.digest, "encoders": ()}

    def check(self, other: "Numbering") -> None:
        """Raise ValueError unless the numbers of a batch made under `other` mean the same here."""
        own: Numbering | None = self
        while own is not None and not own.has_features_of(other):
            own = own.earlier
        if own is None:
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

    def has_features_of(self, other: "Numbering") -> bool:
        """Whether both number the same features of the same kind of position alike."""
        if self.position_kind != other.position_kind:
            return False
        if list(map(id, self.encoders)) == list(map(id, other.encoders)):
            return True
        return self.digest == other.digest  # A model that was saved and loaded has copies.

    @cached_property
    def digest(self) -> list[str]:
        """For each encoder, a checksum of all that it has learned."""
        return list(map(_digest, self.encoders))


def _digest(encoder: "Encoder") -> str:
    try:
        return model_file.digest(encoder)
    except ValueError:  # A user's encoder need not be one that can be saved.
        return f"{type(encoder).__name__} {dict(encoder.widths)}"
