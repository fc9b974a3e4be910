"""Running a transformer once, before any of the models that read its states is trained."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from distrolearn.base.types import PathLike
from distrolearn.estimators.fitting import ReportingStretch
from distrolearn.features.packing import Packed
from distrolearn.features.sharing import shared, sharing
from distrolearn.learning.callbacks import Monitor
from distrolearn.model import Model

if TYPE_CHECKING:
    from distrolearn.features.transformer.encoder import TransformerStates
    from distrolearn.features.transformer.pinned import PinnedTransformer

_SHARE_OF_THE_TIME = 0.8  # For showing progress. It is about that on a processor.


def check(name: PathLike | None) -> None:
    """Refuse a setting of the wrong type, before any work."""
    if name is not None:
        states_of(name)


def states_of(name: PathLike, earlier: Model | None = None) -> "TransformerStates":
    """An untrained encoder, which in an update must be that of the `earlier` model."""
    # Imported here, so that a model with no transformer starts sooner.
    from distrolearn.features.transformer.encoder import TransformerStates

    states = TransformerStates(name)
    known = earlier and learned_states(earlier)
    if known and known.name != states.name:
        raise ValueError(
            f"update needs the transformer that the model was trained with, {known.name}: use fit"
        )
    return states


def learned_states(model: Model) -> "TransformerStates | None":
    """The first of a trained model's encoders that reads a transformer, if any does."""
    from distrolearn.features.transformer.encoder import TransformerStates

    encoders = model.part_encoders_.values()
    return next((own for own in encoders if isinstance(own, TransformerStates)), None)


def pinned(name: PathLike) -> "PinnedTransformer":
    """The version that this name has now, which stays the same within a `sharing` block."""
    from distrolearn.features.transformer.pinned import PinnedTransformer

    return shared(PinnedTransformer.find, states_of(name).name)


@contextmanager
def computed_states(
    name: PathLike | None,
    texts: Sequence[Packed],
    monitor: Monitor | None,
    earlier: Model | None = None,
) -> Iterator[Monitor]:
    """A block in which the states of these texts are known. It gives a monitor for what remains.

    Args:
        name: The transformer, or None for none.
        earlier: The trained model that an update carries on from, whose revision then serves.
    """
    whole = monitor or Monitor()
    with sharing():
        if not name:
            yield whole
            return
        from distrolearn.features.transformer.encoder import compute_states

        known = earlier and learned_states(earlier)
        transformer = (known and known.transformer_) or pinned(name)
        stretch = ReportingStretch(whole, 0, _SHARE_OF_THE_TIME)
        has_worked = compute_states(transformer, texts, stretch.advance)
        yield _Remainder(whole, _SHARE_OF_THE_TIME) if has_worked else whole


class _Remainder(ReportingStretch):
    """Stands in for a monitor in all but its progress, which begins at `start`."""

    def __init__(self, whole: Monitor, start: float) -> None:
        super().__init__(whole, start, 1)
        self.checkpoint = whole.checkpoint
        self.resume = whole.resume

    def begin(self, stage: str) -> None:
        self._whole.begin(stage)
