"""The tagger's test accuracy with its defaults, through the command line.

Run `python -m distrolearn.benchmarks.accuracy DATA [CORPUS...]` for a Markdown table.
"""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from distrolearn.benchmarks.commands import DISTROLEARN
from distrolearn.benchmarks.corpora import find_split


class Task(NamedTuple):
    """A corpus, the flags that read it, and CRFsuite's best score on it in percent."""

    corpus: str
    label: str
    crfsuite: float
    inputs: str | None = None
    encoding: str = "utf-8"


# python-crfsuite 0.9.12 with the usual word features: the better of L-BFGS and its perceptron.
TASKS = [
    Task("en_ewt", "upos", 94.99),
    Task("en_ewt", "xpos", 94.66),
    Task("conll2007_basque", "5", 90.60, encoding="latin-1"),
    Task("ptb_sample", "2", 96.33),
    Task("hu_szeged", "upos", 92.99),
    Task("hu_szeged", "upos+feats", 86.07),
    Task("fr_sequoia", "upos", 97.40),
    Task("vi_vtb", "upos", 88.46),
    Task("conll2000", "3", 93.93, inputs="2"),
    Task("conll2002_spanish", "3", 79.71),
    Task("wnut17", "2", 16.62),
]

_COLUMNS = ("Corpus", "Label", "Measure", "distrolearn", "CRFsuite", "Calibration error")


def measure(task: Task, data: Path) -> dict[str, float]:
    """What `evaluate` reports on the test split, after training with the dev split, if any."""
    train = find_split(data, task.corpus, "train")
    test = find_split(data, task.corpus, "test")
    reading = ["--label", task.label, "--encoding", task.encoding]
    if task.inputs:
        reading += ["--inputs", task.inputs]
    dev = []
    for path in train.parent.glob("dev.*"):
        dev += ["--dev", str(path)]
    with TemporaryDirectory() as folder:
        model = Path(folder, "model")
        _run("train", "tagger", train, *dev, *reading, "-o", model)
        report: dict[str, float] = json.loads(_run("evaluate", model, test, *reading, "--json"))
    return report


def main(data: str, *corpora: str) -> None:
    """Print a row for each task, or for those of some corpora."""
    _print_row(_COLUMNS)
    print("|---" * len(_COLUMNS) + "|")
    for task in TASKS:
        if task.corpus in corpora or not corpora:
            _print_row(_cells(task, measure(task, Path(data))))


def _run(*arguments: str | Path) -> str:
    result = subprocess.run([*DISTROLEARN, *arguments], capture_output=True, encoding="utf-8")
    if result.returncode:
        raise ValueError(result.stderr)
    return result.stdout


def _cells(task: Task, report: dict[str, float]) -> list[str]:
    has_spans = "f1" in report
    score = report["f1"] if has_spans else report["accuracy"]
    return [
        task.corpus,
        task.label,
        "span F1" if has_spans else "accuracy",
        f"{100 * score:.2f}",
        f"{task.crfsuite:.2f}",
        f"{100 * report['calibration_error']:.2f}",
    ]


def _print_row(cells: Sequence[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
