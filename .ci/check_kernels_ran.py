"""Fail unless the tests left every kernel in a cache: `python check_kernels_ran.py CACHE`."""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCES = ("benchmarks", "datasets", "distro", "inference")
DECORATORS = {"kernel", "in_place"}


def kernels_in(path: Path) -> Iterator[str]:
    """The names of the file's functions that are compiled as kernels."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.FunctionDef) and DECORATORS & {
            *map(ast.unparse, node.decorator_list)
        }:
            yield node.name


def is_cached(cache: Path, path: Path, kernel: str) -> bool:
    """A kernel's code is named after its file, itself and its signature."""
    return any(cache.glob(f"*/{path.stem}.{kernel}-*.nbc"))


def main(cache: Path) -> None:
    paths = sorted(path for folder in SOURCES for path in Path(folder).rglob("*.py"))
    kernels = [(path, kernel) for path in paths for kernel in kernels_in(path)]
    missed = [f"{path}: {kernel}" for path, kernel in kernels if not is_cached(cache, path, kernel)]
    if missed or not kernels:
        sys.exit("No test ran these kernels:\n" + "\n".join(missed))
    print(f"The tests ran all {len(kernels)} kernels.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
