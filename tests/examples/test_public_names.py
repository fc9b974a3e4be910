"""An example must need nothing that a user lacks. ruff refuses its private attributes."""

import ast
import runpy
import sys
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PUBLIC_PACKAGES = runpy.run_path(str(ROOT / "docs/make_reference.py"))["PACKAGES"]
OTHER_PACKAGES = {*sys.stdlib_module_names, "numpy", "scipy", "torch", "transformers"}


def is_public(module, name):
    if module in PUBLIC_PACKAGES:
        return name in import_module(module).__all__
    return module.partition(".")[0] in OTHER_PACKAGES


def imports_not_public(source):
    """A bare `import distrolearn` is among them, since it would hide which names are used."""
    imports = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            imports += [(alias.name, None) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            imports += [(node.module or "", alias.name) for alias in node.names]
    return [pair for pair in imports if not is_public(*pair)]


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example_imports_only_public_names(script):
    assert imports_not_public(script.read_text(encoding="utf-8")) == []


@pytest.mark.parametrize(
    "source",
    [
        "from distrolearn.core.scorer import Scorer",
        "from distrolearn import aliases",
        "import distrolearn",
        "from letters import read",
        "from . import letters",
    ],
)
def test_other_imports_are_noticed(source):
    assert len(imports_not_public(f"import numpy\nfrom distrolearn import Model\n{source}")) == 1
