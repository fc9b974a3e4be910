"""A trained model pickles as its model file, so that a pickle promises no more than a file."""

import copy
import inspect
from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self, SupportsIndex

from distrolearn.aliases import Retired
from distrolearn.storage import classes, model_file
from distrolearn.storage.serialising import Reader, Writer, arguments_of, fitted_attributes


class PicklesAsFile:
    """The user's own objects within the model are left to pickle, which can name their code."""

    @abstractmethod
    def __sklearn_is_fitted__(self) -> bool:
        """Whether it is trained, under the name by which scikit-learn asks."""

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        if not self.__sklearn_is_fitted__():  # It has no file.
            return super().__reduce_ex__(protocol)
        if not classes.is_built_in(type(self)):  # A user's subclass may hold anything.
            reduced = super().__reduce_ex__(protocol)
            assert isinstance(reduced, tuple)
            make, arguments, *state = reduced
            return make, arguments, *_as_files(state)
        others: list[object] = []
        data = model_file.to_bytes(self, others)
        in_file = {*arguments_of(self), *fitted_attributes(self)}
        added = {name: value for name, value in self.__getstate__().items() if name not in in_file}
        return model_file.from_bytes, (data, others), added

    def __copy__(self) -> Self:
        """A shallow copy, as usual. Without this, `copy` would go through the file."""
        copied = object.__new__(type(self))
        vars(copied).update(self.__getstate__())
        return copied

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A deep copy, as usual."""
        copied = memo[id(self)] = object.__new__(type(self))
        vars(copied).update(copy.deepcopy(self.__getstate__(), memo))
        return copied

    def __getstate__(self) -> dict[str, Any]:
        """The attributes, without those that are only cached."""
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    def __setstate__(self, state: Mapping[str, object]) -> None:
        """Take plain attributes, which may be those of an earlier release."""
        for name, value in state.items():
            if not isinstance(value, Retired):
                vars(self)[name] = _renewed(value)
        _add_new_arguments(self)


class _AsFile:
    """Stands in a pickle for a built-in object, without its caches or the path of its module."""

    def __init__(self, value: object) -> None:
        self._value = value

    def __reduce__(self) -> tuple[Any, ...]:
        others: list[object] = []
        return model_file.from_bytes, (model_file.to_bytes(self._value, others), others)


def _as_files(value: Any) -> Any:
    """What to pickle in a value's place, so that each built-in object goes as a file holds it."""
    if type(value) in (list, tuple):
        return type(value)(map(_as_files, value))
    if type(value) is dict:
        return {key: _as_files(item) for key, item in value.items()}
    if isinstance(value, PicklesAsFile) or not classes.is_built_in(type(value)):
        return value
    return _AsFile(value)


def _renewed(value: Any) -> Any:
    """Built-in objects as their constructors make them today, without what they had cached."""
    if type(value) is list:
        return list(map(_renewed, value))
    if type(value) is dict:
        return {key: _renewed(item) for key, item in value.items()}
    if isinstance(value, PicklesAsFile) or not classes.is_built_in(type(value)):
        return value
    _add_new_arguments(value)
    others: list[object] = []
    writer = Writer(others)
    node = writer.write(value)
    return Reader(writer.tensors, {}, others).read(node)


def _add_new_arguments(value: object) -> None:
    """Give an object the default of each argument that its release did not have."""
    for kind in filter(classes.is_built_in, type(value).__mro__):
        for name, parameter in inspect.signature(kind).parameters.items():
            if parameter.default is not parameter.empty and not hasattr(value, name):
                vars(value)[name] = parameter.default
