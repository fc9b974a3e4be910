"""The protocol by which inputs become batches."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, Self

from distrolearn.base.types import BoolArray, Inputs, IntArray, LabelIds, Token
from distrolearn.core.batch import Batch


class Instances:
    """Instances in some compact form, which `Model` hands to built-in encoders as they are.

    Attributes:
        lengths: (instances,) int64, the number of tokens in each.
        documents: (instances,) int64, equal for those of a document. None if all are of one.
    """

    # It is no ABC, since `isinstance` is then slow enough to show in one sentence a call.
    __slots__ = ()
    lengths: IntArray
    documents: IntArray | None = None

    def tokens(self) -> Sequence[Token]:
        """All tokens end to end, as lists would hold them."""
        raise NotImplementedError

    def for_tokens(self) -> "Instances":
        """What an encoder with a row for each token is given: the bare text, if these hold more."""
        return self

    def lay_out(self) -> Batch | None:
        """Their own positions, such as pruned arcs, in place of all that the structure lays out."""
        return None


class Encoder(ABC):
    """Numbers the features of some kind of input. An encoder never changes once it is made.

    A model file keeps an encoder as the arguments of its constructor, so all that `learn` finds
    must be among them.

    Attributes:
        position_kind: What a row of its matrices stands for: "token", or else the
            `position_kind` of the structure that it is made for.
        rows_per_feature: How many consecutive rows of weights `compact` keeps or drops together.
    """

    position_kind: ClassVar[str] = "token"
    rows_per_feature: ClassVar[int] = 1

    @property
    @abstractmethod
    def widths(self) -> Mapping[str, int]:
        """The number of features in each feature matrix that it makes."""

    @abstractmethod
    def learn(self, X: Inputs, gold: LabelIds, *, extend: bool = False) -> tuple[Self, Batch]:
        """An encoder with these settings that knows the features of `X`, and `X` as a batch.

        Args:
            X: A list of instances, each a list of tokens. For `Multiclass` each has one token.
            gold: (positions,) label ids, negative where there is none.
            extend: Keep what this encoder knows, with each feature's number unchanged.
        """

    @abstractmethod
    def encode(self, X: Inputs) -> Batch:
        """`X` as a batch. Features that were not learned are left out."""

    def keeping(self, name: str, kept: BoolArray) -> Self | None:
        """An encoder with only the `kept` features of one matrix, if it can drop any."""
        return None

    def feature_names(self) -> Sequence[str | None]:
        """A name, or None, for each feature of the first matrix. Empty if none has a name."""
        return ()
