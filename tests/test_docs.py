"""Every ```python block runs: those of a page in order, in one namespace and an empty folder."""

import re
import runpy
import sys
from pathlib import Path
from types import ModuleType

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```", re.DOTALL | re.MULTILINE)


def blocks_of(page):
    """Each block's code, padded so that a traceback gives its line in the page."""
    text = page.read_text(encoding="utf-8")
    return [
        "\n" * text.count("\n", 0, block.start(2)) + re.sub(f"(?m)^{block[1]}", "", block[2])
        for block in BLOCK.finditer(text)
    ]


@pytest.mark.parametrize("page", list(filter(blocks_of, PAGES)), ids=lambda page: page.name)
def test_the_examples_of_a_page_run(page, tmp_path, monkeypatch):
    if any("import torch" in code for code in blocks_of(page)):
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    module = ModuleType("example")  # Dataclasses and pickle look a class's module up.
    monkeypatch.setitem(sys.modules, module.__name__, module)
    for code in blocks_of(page):
        exec(compile(code, page, "exec"), vars(module))


@pytest.mark.parametrize("name", ["extending.md", "structures.md", "training.md"])
def test_each_example_of_an_extension_is_under_40_lines(name):
    lengths = [len(code.strip().splitlines()) for code in blocks_of(ROOT / "docs" / name)]
    assert len(lengths) >= 3
    assert max(lengths) < 40


def test_the_reference_is_in_step_with_the_docstrings():
    made = runpy.run_path(str(ROOT / "docs/make_reference.py"))["reference"]()
    page = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert page == made, "run python docs/make_reference.py"


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_source_paths_lead_somewhere(page):
    text = re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))
    prose = re.sub(r"`[^`]*`", "", text)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"
    for path in re.findall(r"`((?:distro|inference|benchmarks|tests)/[\w/.]*)`", text):
        assert (ROOT / path).exists(), path
