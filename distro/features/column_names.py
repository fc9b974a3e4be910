"""A data frame's columns, matched by name to those that training had."""

from collections import Counter
from collections.abc import Sequence

_MOST_NAMED = 5  # In a message.


def places_of_columns(trained: Sequence[str], given: Sequence[str]) -> list[int] | None:
    """Where each column of training stands among those given, or None to take them in order."""
    if list(trained) == list(given):
        return None
    missing = Counter(trained) - Counter(given)
    unknown = Counter(given) - Counter(trained)
    if not missing and not unknown:
        ((name, count),) = Counter(given).most_common(1)
        if count > 1:
            raise ValueError(
                f"X has {count} columns named {name!r:.40}: put all in the order of training"
            )
        places = {name: place for place, name in enumerate(given)}
        return [places[name] for name in trained]
    if are_positions(trained) or are_positions(given):
        return None
    faults = []
    if missing:
        faults.append(f"lacks {_listed(list(missing))}")
    if unknown:
        faults.append(f"has {_listed(list(unknown))}, which training did not")
    raise ValueError(
        f"X {' and '.join(faults)}: give it the columns of training, or pass X.to_numpy() to take "
        "them in order"
    )


def are_positions(names: Sequence[str]) -> bool:
    """A frame that is made from an array has 0, 1, 2 and so on, which name nothing."""
    return all(name == str(place) for place, name in enumerate(names))


def _listed(names: Sequence[str]) -> str:
    listed = ", ".join(f"{name!r:.40}" for name in names[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        listed += f" and {len(names) - _MOST_NAMED:,} more"
    return f"the column {listed}" if len(names) == 1 else f"the columns {listed}"
