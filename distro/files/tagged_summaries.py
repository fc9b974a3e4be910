"""What `train` and `evaluate` say of files of words, and what a model keeps of them."""

from collections.abc import Sequence
from typing import NamedTuple

from distrolearn.datasets.formats.known_layout import KnownLayout
from distrolearn.datasets.formats.layout import JSON
from distrolearn.datasets.formats.tagged import TaggedFile
from distrolearn.files.remembering import remember
from distrolearn.files.summaries import Summary, say_what_was_read


class FileRead(NamedTuple):
    """What is left of a `TaggedFile` once it has been read."""

    summary: Summary
    layout: KnownLayout | None

    @classmethod
    def of(cls, file: TaggedFile) -> "FileRead":
        """From one that had words."""
        layout = file.layout
        sample = file.sample
        phrases = [layout.format]
        if layout.names and not layout.is_conll and layout.format != JSON:
            phrases[0] += f" with a header on line {layout.line}"
        phrases.append(f"words in {layout.phrase('word')}")
        if layout.format == "csv" and layout.id_column is not None:
            phrases.append(f"sentence ids in {layout.phrase(layout.id_column + 1)}")
        phrases += [f"input from {layout.phrase(spec)}" for spec in sample.inputs]
        is_part_of_tree = file.has_trees and sample.label in ("head", "deprel")
        if sample.label and not is_part_of_tree:
            phrases.append(f"labels in {layout.phrase(sample.label)}")
        if file.has_trees:
            phrases.append(f"trees in {layout.phrase('head+deprel')}")
        summary = Summary(layout.path, ", ".join(phrases), sample.examples())
        return cls(summary, sample.known_layout())


def say_what_words_were_read(
    files: Sequence[FileRead], sentences: int, words: int, labels: int, remark: str = ""
) -> None:
    """`labels` counts the distinct ones."""
    counts = {"sentence": sentences, "word": words, "label": labels}
    say_what_was_read([file.summary for file in files], counts, remark)


def span_remark(scheme: str | None) -> str:
    """Whether tags are read as spans, and in which scheme."""
    return f"spans in {scheme}" if scheme else "no spans"


def remember_layout(model: object, files: Sequence[FileRead]) -> None:
    """Let the model keep the layout of the first of its training files."""
    layout = files[0].layout
    remember(model, layout._asdict() if layout else {})
