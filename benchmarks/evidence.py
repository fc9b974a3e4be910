"""A tagger's test score against its speed, with each kind of evidence.

Run `python -m distrolearn.benchmarks.evidence DATA PICTURE` for a table and a plot. It needs the
extras "transformer" and "plot", and about half an hour.
"""

import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import TYPE_CHECKING, Any, NamedTuple

from distrolearn.base.types import Token
from distrolearn.benchmarks.corpora import find_split
from distrolearn.benchmarks.speed.timing import once
from distrolearn.datasets.formats.tagged import read_tagged
from distrolearn.estimators.tagger.estimator import Tagger
from distrolearn.inspection.plots import figure_to

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BERT = "google-bert/bert-base-multilingual-cased"
_XLM_R = "FacebookAI/xlm-roberta-base"
_ROBERTA = "FacebookAI/roberta-base"
_SENTENCES_TO_WARM_A_TRANSFORMER = 200
_MARKERS = "ovs^D"


class Task(NamedTuple):
    """A corpus and its column, with the pretrained models for it."""

    title: str
    corpus: str
    label: str
    vectors: str
    transformer: str

    def read(self, data: Path, split: str) -> tuple[list[list[Token]], list[list[str]], list[int]]:
        """The words, the tags and the documents' ids of a split."""
        path = find_split(data, self.corpus, split)
        return read_tagged(path, label=self.label, document_ids=True)

    def choices(self) -> dict[str, dict[str, Any]]:
        """The settings of each `Tagger` to compare, from the cheapest."""
        vectors = {"word_vectors": f"hf:{self.vectors}"}
        context = {"context": "document"}
        return {
            "Words alone": {},
            "hf: vectors": vectors,
            "Context": context,
            "Context and hf: vectors": context | vectors,
            "Transformer": {"transformer": self.transformer},
        }


TASKS = [
    Task("Spanish entities", "conll2002_spanish", "3", _BERT, _XLM_R),
    Task("Dutch entities", "conll2002_dutch", "3", _BERT, _XLM_R),
    Task("WNUT entities", "wnut17", "2", _ROBERTA, _ROBERTA),
    Task("English UPOS", "en_ewt", "upos", _ROBERTA, _ROBERTA),
    Task("Hungarian UPOS", "hu_szeged", "upos", _XLM_R, _XLM_R),
    Task("Hungarian morphology", "hu_szeged", "upos+feats", _XLM_R, _XLM_R),
]


class Result(NamedTuple):
    """A test score as a fraction, and what it cost."""

    score: float
    words_per_second: float
    megabytes: float


Results = Mapping[str, Mapping[str, Result]]
"""By task, and then by choice."""


def train(task: Task, settings: Mapping[str, Any], data: Path) -> Tagger:
    """The dev set picks the epoch."""
    words, tags, documents = task.read(data, "train")
    return Tagger(**settings).fit(words, tags, documents=documents, dev=task.read(data, "dev"))


def measure(task: Task, tagger: Tagger, data: Path) -> Result:
    """Time the first pass over the test set, whose words are then new."""
    words, _, documents = task.read(data, "dev")
    warm_up = slice(_SENTENCES_TO_WARM_A_TRANSFORMER if tagger.transformer else None)
    tagger.predict(words[warm_up], documents=documents[warm_up])
    words, tags, documents = task.read(data, "test")
    seconds = once(partial(tagger.predict, words, documents=documents)).seconds
    score = tagger.score(words, tags, documents=documents)
    return Result(score, sum(map(len, words)) / seconds, tagger.size_ / 1e6)


def compare(task: Task, data: Path) -> dict[str, Result]:
    """The result of each choice."""
    choices = task.choices().items()
    return {name: measure(task, train(task, settings, data), data) for name, settings in choices}


def table(results: Results) -> Iterator[str]:
    """Lines of Markdown: each task's scores, then the mean speed and the largest file."""
    choices = list(next(iter(results.values())))
    yield _row(["", *choices])
    yield "|---|" + "--:|" * len(choices)
    for title, by_choice in results.items():
        yield _row([title, *(f"{100 * own.score:.1f}" for own in by_choice.values())])
    columns = [[by_choice[choice] for by_choice in results.values()] for choice in choices]
    speeds = [geometric_mean(own.words_per_second for own in column) for column in columns]
    yield _row(["Words a second", *(f"{float(f'{speed:.2g}'):,.0f}" for speed in speeds)])
    sizes = [max(own.megabytes for own in column) for column in columns]
    yield _row(["Largest file, MB", *(f"{size:.0f}" for size in sizes)])


def draw(figure: "Figure", results: Results) -> None:
    """A panel for each task, with a point for each choice."""
    from matplotlib.ticker import EngFormatter

    rows = min(len(results), 2)
    columns = -(-len(results) // rows)
    figure.set_size_inches(3.4 * columns, 2.7 * rows + 0.6)
    panels = figure.subplots(rows, columns, sharex=True, squeeze=False).ravel()
    for axes, (title, by_choice) in zip(panels, results.items(), strict=False):
        for marker, (choice, own) in zip(_MARKERS, by_choice.items(), strict=False):
            axes.semilogx(own.words_per_second, 100 * own.score, marker, label=choice, markersize=8)
        axes.set_title(title)
        axes.margins(0.1, 0.15)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    figure.supxlabel("words a second, on one thread")
    figure.supylabel("F1 or accuracy, %")
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=len(labels), frameon=False)


def main(data: str, picture: str) -> None:
    """Print the table, and draw it."""
    with figure_to(picture) as figure:
        results = {task.title: compare(task, Path(data)) for task in TASKS}
        print("\n".join(table(results)))
        draw(figure, results)


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
