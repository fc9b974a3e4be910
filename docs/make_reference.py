"""Write reference.md from the signatures and docstrings of the public names."""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType

PAGE = Path(__file__).with_name("reference.md")
PACKAGES = [
    "distrolearn",
    "distrolearn.benchmarks",
    "distrolearn.crfsuite",
    "distrolearn.datasets",
    "distrolearn.inference",
    "distrolearn.inspection",
    "distrolearn.scaling",
    "distrolearn.testing",
    "distrolearn.torch",
]
# Each of these has a `CRF`, and so has the package itself.
_PREFIXES = {"distrolearn.crfsuite": "crfsuite.", "distrolearn.torch": "torch."}
# Classes that cannot be imported without an extra, and their files. The page must not depend on it.
_OUTLINED = {("distrolearn.torch", "CRF"): "crf.py"}
# The layers call these on each other. They are no part of the interface, and may change.
_INTERNAL = re.compile(
    r"\w+\.(move|features_at)|Graph\.sites_of|LabelSet\.(matrix|parameters)|Stage\.sample_size"
    r"|Target\.\w+|Document\.from_treebank|DocumentContext\.(features_in|folds|for_labels|read)"
    r"|LinearConstraint\.inequalities|Parser\.predict_packed|SegmentEncoder\.kind"
    r"|TokenEncoder\.feature_scales"
)
_SECTION = re.compile(r"^(Args|Attributes|Returns|Raises):\n((?: {4}.*\n?)+)", re.MULTILINE)
_WIDTH = 100


def reference() -> str:
    """The text of the page."""
    blocks = ["# Reference", "Every public name. `docs/make_reference.py` writes this page."]
    for name in PACKAGES:
        package = import_module(name)
        members = sorted(package.__all__, key=str.lower)
        blocks.append(f"## {name}")
        titles = {member: _PREFIXES.get(name, "") + member for member in members}
        links = [f"[{title}](#{title.lower().replace('.', '')})" for title in titles.values()]
        blocks.append(" · ".join(links))
        for member, title in titles.items():
            blocks += _entry(title, _value_of(package, member))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _value_of(package: ModuleType, name: str) -> object:
    file = _OUTLINED.get((package.__name__, name))
    return _outline(package, file, name) if file else getattr(package, name)


def _outline(package: ModuleType, file: str, name: str) -> object:
    """A class with its signatures and docstrings, made from its source with nothing imported."""
    source = Path(package.__path__[0], file).read_text(encoding="utf-8")
    (node,) = (node for node in ast.parse(source).body if getattr(node, "name", None) == name)
    node.bases = []
    for member in node.body:
        member.decorator_list = []
    namespace = {"__name__": package.__name__}
    exec(f"from __future__ import annotations\n{ast.unparse(node)}", namespace)
    return namespace[name]


def _entry(name: str, value: object) -> Iterator[str]:
    yield f"### {name}"
    if inspect.isclass(value):
        yield from _class_entry(name, value)
    elif callable(value):
        yield _signature(name, value)
        yield _markdown(inspect.getdoc(value))
    else:
        yield _markdown(_constant_doc(name))


def _class_entry(name: str, kind: type) -> Iterator[str]:
    if inspect.isfunction(kind.__init__) or issubclass(kind, tuple):
        yield _signature(name, kind)
    public_bases = [base for base in kind.__mro__[1:] if _is_public(base)]
    if public_bases:
        base = public_bases[0].__name__
        yield f"A kind of [{base}](#{base.lower()})."
    yield _markdown(inspect.getdoc(kind))
    for member, value in _own_members(kind, public_bases):
        if _INTERNAL.fullmatch(f"{name}.{member}"):
            continue
        if isinstance(value, property | cached_property):
            yield f"#### {name}.{member}"
        else:
            yield f"#### {name}.{member}()"
            yield _signature(member, getattr(kind, member))
        yield _markdown(inspect.getdoc(getattr(kind, member)))


def _own_members(kind: type, public_bases: list[type]) -> Iterator[tuple[str, object]]:
    """Public methods and properties, but for those that the entry of a base class has."""
    seen = {member for base in public_bases for member in dir(base)}
    for owner in kind.__mro__:
        if not owner.__module__.startswith("distrolearn"):
            continue
        for member, value in vars(owner).items():
            has_code = inspect.isfunction(value) or isinstance(
                value, property | cached_property | classmethod | staticmethod
            )
            if has_code and not member.startswith("_") and member not in seen:
                seen.add(member)
                yield member, value


def _is_public(kind: type) -> bool:
    packages = map(import_module, PACKAGES)
    return any(
        kind.__name__ in package.__all__ and _value_of(package, kind.__name__) is kind
        for package in packages
    )


def _signature(name: str, function: Callable[..., object]) -> str:
    """Without annotations, whose spelling differs between versions of Python and numpy."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    text = f"{name}{inspect.Signature(parameters)}"
    lines = textwrap.fill(text, _WIDTH, subsequent_indent="    ", break_on_hyphens=False)
    return f"```\n{lines}\n```"


def _constant_doc(name: str) -> str:
    """The string that follows a constant's assignment, which Python does not keep."""
    assignment = re.compile(rf'^{name}\b.* = .*\n"""(.*?)"""', re.MULTILINE)
    for path in sorted(Path(import_module("distrolearn").__file__).parent.glob("*/*.py")):
        found = assignment.search(path.read_text(encoding="utf-8"))
        if found:
            return found[1]
    return ""


def _markdown(docstring: str | None) -> str:
    if not docstring:
        raise ValueError("a public name has no docstring")
    return _SECTION.sub(_as_list, docstring).strip()


def _as_list(section: re.Match[str]) -> str:
    """A section such as "Args:" with a bullet for each item, whose further lines are indented."""
    title, body = section.groups()
    if title == "Returns":
        return f"Returns: {' '.join(body.split())}\n"
    bullets = []
    for item in re.split(r"\n(?=\S)", textwrap.dedent(body).strip()):
        names, _, meaning = " ".join(item.split()).partition(": ")
        bullets.append(f"- `{names}`: {meaning}\n")
    return f"{title}:\n\n{''.join(bullets)}"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
