"""The user's own code: the files and modules that `--plugin` names.

A model file holds the names of classes and never says where they are, so only the user decides
what code runs.
"""

import importlib
import importlib.util
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Self, TypeVar
from uuid import uuid4

from distrolearn.base.errors import DataError, MissingClassError, ModelFileError
from distrolearn.base.types import PathLike
from distrolearn.core.part import Part
from distrolearn.estimators.base import Estimator
from distrolearn.files.plugin_errors import loading, located, shown, watch
from distrolearn.loading import load
from distrolearn.model import Model

Wanted = TypeVar("Wanted")

# What this process has loaded. Like `sys.modules`, it is the same for every caller.
_sources: dict[str, bytes] = {}  # Of each module that was run from a file, by its name.
_identities: set[str] = set()  # Of each `Plugins`.


@dataclass(frozen=True)
class Plugin:
    """One module of the user's.

    Attributes:
        name: Its key in `sys.modules`, by which pickles and later plugins find it.
        path: Its file, or None if it is a package or within one.
        source: The content of that file.
    """

    name: str
    path: str | None = None
    source: bytes = b""

    def __str__(self) -> str:
        return shown(self.path) if self.path else self.name


@dataclass(frozen=True)
class Plugins:
    """Plugins that have been run. They pickle with their source, for processes that lack it."""

    loaded: tuple[Plugin, ...] = ()
    identity: str = ""

    @classmethod
    def load(cls, names: PathLike | Iterable[PathLike] | None) -> Self:
        """Run these files and modules, in order."""
        if isinstance(names, str | os.PathLike):
            names = [names]
        found = dict.fromkeys(_locate(os.fspath(name)) for name in names or ())
        plugins = cls(tuple(found), uuid4().hex)
        _check_distinct(plugins.loaded)
        for plugin in plugins.loaded:
            if plugin.path is None:
                _import(plugin.name)
            elif not _is_loaded(plugin):
                _run(plugin, plugin.path)
        _identities.add(plugins.identity)
        plugins.classes()  # Refuses a clash before any work is done.
        return plugins

    def install(self, spare_folder: str | None = None) -> None:
        """Run the plugins in a worker process, unless it has them already.

        Args:
            spare_folder: Takes the files that this machine lacks. numba caches only real files.
        """
        if self.identity in _identities:
            return
        for plugin in self.loaded:
            if plugin.path is None:
                _import(plugin.name)
            elif spare_folder is None or os.path.exists(plugin.path):
                _run(plugin, plugin.path)
            else:
                copy = Path(spare_folder, self.identity, os.path.basename(plugin.path))
                copy.parent.mkdir(exist_ok=True)
                copy.write_bytes(plugin.source)
                _run(plugin, str(copy))
        _identities.add(self.identity)

    @property
    def files(self) -> list[str]:
        """Their files, which no output may overwrite."""
        return [plugin.path for plugin in self.loaded if plugin.path]

    def classes(self) -> list[type]:
        """The classes that a model file may name."""
        by_name: dict[str, type] = {}
        for _, value in self._members():
            kind = value if isinstance(value, type) else type(value)
            if not self._is_users(kind):
                continue
            other = by_name.setdefault(kind.__name__, kind)
            if other is not kind:
                raise ValueError(
                    f"two classes are named {kind.__name__}, in {other.__module__} and in "
                    f"{kind.__module__}, and a model file knows a class by its name: rename one"
                )
        return list(by_name.values())

    def open_model(self, path: PathLike) -> Estimator | Model:
        """`load`, with the plugins' classes."""
        try:
            model: Estimator | Model = load(path, parts=self.classes())
        except MissingClassError as error:
            lacking = f", which is not in {self}" if self.loaded else ""
            raise ModelFileError(
                f"{error.path}: the model uses your own class {error.name}{lacking}: name the "
                "file or module that defines it with --plugin"
            ) from None
        return model

    def find(self, name: str, kind: type[Wanted], flag: str) -> Wanted:
        """The object of this name, or a new one if it names a class. `flag` is for messages."""
        asked = f"{flag} {name}"
        value = self._named(name, asked, kind.__name__.lower(), self._names_of(kind))
        if isinstance(value, type) and issubclass(value, kind):
            return _instance_of(value, asked)
        if not isinstance(value, kind):
            is_class = isinstance(value, type)
            what = "another kind of class" if is_class else f"of type {type(value).__name__}"
            raise ValueError(f"{asked}: this is {what}, and not a {kind.__name__}")
        return value

    def function(self, name: str, flag: str) -> Callable[..., object]:
        """The function of this name. `flag` is for messages."""
        asked = f"{flag} {name}"
        functions = {own for own, value in self._members() if callable(value)}
        value = self._named(name, asked, "function", sorted(functions))
        if not callable(value):
            raise ValueError(f"{asked}: this is of type {type(value).__name__}, and not a function")
        return value

    def stage(self, name: str, flag: str) -> object:
        """The stage of a pipeline of this name, or a new one if it names a class."""
        asked = f"{flag} {name}"
        stages = {own for own, value in self._members() if hasattr(value, "predict")}
        value = self._named(name, asked, "stage", sorted(stages))
        return _instance_of(value, asked) if isinstance(value, type) else value

    def parts(self, names: Iterable[str] | None) -> tuple[Part, ...]:
        """What --part names."""
        return tuple(self.find(name, Part, "--part") for name in names or ())  # type: ignore[type-abstract]

    def __str__(self) -> str:
        return ", ".join(map(str, self.loaded))

    def _named(self, name: str, asked: str, kind: str, choices: list[str]) -> object:
        """The one value of this name. The other arguments are for messages."""
        if not self.loaded:
            raise ValueError(f"{asked} needs --plugin, with the file or module that defines it")
        found = {id(value): value for own, value in self._members() if own == name}
        if not found:
            advice = f"the {kind}s there are: {', '.join(choices) or 'none'}"
            raise ValueError(f"{asked}: there is no such name in {self}; {advice}")
        if len(found) > 1:
            raise ValueError(f"{asked}: more than one of {self} defines that name: rename one")
        (value,) = found.values()
        return value

    def _members(self) -> Iterator[tuple[str, object]]:
        for plugin in self.loaded:
            yield from vars(sys.modules[plugin.name]).items()

    def _is_users(self, kind: type) -> bool:
        """Whether a plugin defines the class, or imports it and it extends one of ours.

        Other imports are left out, or a model file could call such a class as `Popen`.
        """
        if any(_is_within(kind.__module__, plugin.name) for plugin in self.loaded):
            return True
        extends_ours = any(_is_within(base.__module__, "distrolearn") for base in kind.__mro__)
        return extends_ours and not _is_within(kind.__module__, "distrolearn")

    def _names_of(self, kind: type) -> list[str]:
        """What `find` could be asked for."""
        names = set()
        for name, value in self._members():
            is_own_subclass = (
                isinstance(value, type) and issubclass(value, kind) and self._is_users(value)
            )
            if is_own_subclass or isinstance(value, kind):
                names.add(name)
        return sorted(names)


def _locate(name: str) -> Plugin:
    """What the value of a --plugin stands for."""
    is_module_name = all(piece.isidentifier() for piece in name.split("."))
    if name.endswith(".py") or not is_module_name:
        return _from_file(name)
    if "." in name:
        return Plugin(name)
    installed = _installed_file(name)
    if installed is None and os.path.isfile(f"{name}.py"):
        return _from_file(f"{name}.py")
    if installed and os.path.basename(installed) == f"{name}.py":
        return _from_file(installed)
    return Plugin(name)


def _from_file(given: str) -> Plugin:
    if not os.path.isfile(given):
        raise DataError(given, None, "there is no such file; --plugin takes a .py file or a module")
    path = os.path.abspath(given)
    name = Path(path).stem.replace(".", "_")
    installed = _installed_file(name)
    if installed is not None and os.path.realpath(installed) != os.path.realpath(path):
        raise DataError(given, None, f"this would hide the installed module {name}: rename it")
    return Plugin(name, path, Path(path).read_bytes())


def _installed_file(name: str) -> str | None:
    """Where `import name` leads, were it not for plugins; "" for a module that has no file."""
    if name in _sources:
        return None
    if name in sys.modules:
        return getattr(sys.modules[name], "__file__", None) or ""
    spec = importlib.util.find_spec(name)
    return spec.origin if spec else None


def _check_distinct(plugins: Iterable[Plugin]) -> None:
    by_name: dict[str, Plugin] = {}
    for plugin in plugins:
        other = by_name.setdefault(plugin.name, plugin)
        if other is not plugin:
            raise ValueError(f"the plugins {other} and {plugin} have the same name: rename one")


def _is_loaded(plugin: Plugin) -> bool:
    """Whether this very file has run. To run it again would orphan the objects made from it."""
    loaded_from = getattr(sys.modules.get(plugin.name), "__file__", None)
    if loaded_from is None or os.path.realpath(loaded_from) != os.path.realpath(plugin.path or ""):
        return False
    watch(loaded_from)
    return _sources.get(plugin.name, plugin.source) == plugin.source


def _run(plugin: Plugin, path: str) -> None:
    """Make the module from the plugin's source, as if that lay at `path`."""
    module = ModuleType(plugin.name)
    module.__file__ = path
    sys.modules[plugin.name] = module
    _sources[plugin.name] = plugin.source
    watch(path)
    try:
        with loading(path):
            exec(compile(plugin.source, path, "exec", dont_inherit=True), vars(module))
    except BaseException:
        del sys.modules[plugin.name], _sources[plugin.name]
        raise


def _import(name: str) -> None:
    """Import a module that is installed, or else lies in the current folder."""
    package = name.partition(".")[0]
    folder = os.getcwd()
    sys.path.append(folder)
    try:
        spec = importlib.util.find_spec(package)
        if spec is None:
            raise DataError(name, None, "there is no such module; a plugin's file must end in .py")
        if package != "distrolearn":
            watch(*spec.submodule_search_locations or ())
        with loading(name):
            importlib.import_module(name)
    finally:
        sys.path.remove(folder)


def _instance_of(kind: type[Wanted], asked: str) -> Wanted:
    try:
        return kind()
    except TypeError as error:
        raise located(error) or ValueError(
            f"{asked}: {error}; make an instance in the plugin, and give its name"
        ) from None


def _is_within(module: str, package: str) -> bool:
    return f"{module}.".startswith(f"{package}.")
