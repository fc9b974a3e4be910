import ast
from pathlib import Path
from pkgutil import walk_packages

import pytest

import distrolearn
from distrolearn.base import sources

FILES = {
    "search.py": "from distrolearn.base import (\n    limits,  # Why.\n    simd,\n)\n",
    "base/__init__.py": "",
    "base/limits.py": "import distrolearn.base.units\nfrom distrolearn.search import best\n",
    "base/units.py": "",
    "base/simd/__init__.py": "from distrolearn.base.simd.memory import load\n",
    "base/simd/memory.py": "",
    "base/simd/__init__.pyi": "from .lazy import store as store\n",
    "base/simd/lazy.py": "",
    "base/unused.py": "",
}


def forget():
    sources._source_of.cache_clear()
    sources._is_package.cache_clear()


@pytest.fixture
def digest(tmp_path_factory, monkeypatch):
    """That of search.py, in a new copy of the package."""

    def digest(files):
        root = tmp_path_factory.mktemp("site") / "distrolearn"
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        monkeypatch.setattr(sources, "_SITE", str(root.parent))
        forget()
        return sources.source_digest(str(root / "search.py"))

    yield digest
    forget()


@pytest.mark.parametrize("name", FILES)
def test_the_digest_follows_imports_and_nothing_else(digest, name):
    changed = digest(FILES | {name: FILES[name] + "WIDTH = 8\n"}) != digest(FILES)
    assert changed == (name != "base/unused.py")


def imports_at_load(text):
    """The modules of this package that a file imports when it is run."""
    pending = ast.parse(text).body
    while pending:
        node = pending.pop()
        if isinstance(node, ast.ImportFrom) and node.module.startswith("distrolearn"):
            yield node.module
        is_for_types = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
        if not is_for_types and not isinstance(node, ast.FunctionDef):
            pending += ast.iter_child_nodes(node)


def test_no_import_behind_a_kernel_escapes_the_digest():
    """As one would that is indented under `try` or `if`."""
    texts = {
        name: Path(finder.find_spec(name).origin).read_text("utf-8")
        for finder, name, _ in walk_packages(distrolearn.__path__, "distrolearn.")
    }
    with_kernels = [module for module, text in texts.items() if "\n@kernel\n" in text]
    assert len(with_kernels) > 30
    for module in sources._with_their_imports(with_kernels) & texts.keys():
        followed = sources._source_of(module).imports
        assert set(imports_at_load(texts[module])) <= set(followed), module
