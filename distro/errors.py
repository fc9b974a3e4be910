"""The errors of models. Importing them loads nothing heavy."""


class ModelFileError(ValueError):
    """A file is not a whole, unaltered model that this release can open."""


class DivergenceError(ValueError):
    """Training reached a loss or a weight that is not a finite number."""

    def __str__(self) -> str:
        return (
            "training diverged: the loss is no longer finite. Lower the learning rate, or scale "
            "down very large feature values and sample weights"
        )


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped training. The model holds its best weights so far and can be saved."""


def is_interrupt(error: BaseException | None) -> bool:
    """Whether Ctrl-C caused this. One that lands inside a numba call arrives as a SystemError."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error is not None


def missing_extra(purpose: str, extra: str) -> ImportError:
    """The error for a feature whose optional packages are not installed."""
    return ImportError(
        f'{purpose} needs the "{extra}" extra: run pip install ".[{extra}]" in your clone'
    )
