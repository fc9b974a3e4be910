"""`demo`."""

from distrolearn.cli.printing import announce_compiling, show


def demo() -> None:
    """Train a tagger on a bundled sample, score it and time it."""
    from distrolearn.benchmarks.demo import demo

    announce_compiling()
    show(demo())
