"""`demo`."""

from distrolearn.cli import options
from distrolearn.cli.printing import announce_compiling, show


def demo(quiet: options.Quiet = False) -> None:
    """Learn from a bundled sample, then analyse some raw text."""
    from distrolearn.benchmarks.demo import demo

    announce_compiling()
    show(demo())
