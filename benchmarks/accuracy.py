"""The tagger's test accuracy with its defaults, through the command line.

Run `python -m distrolearn.benchmarks.accuracy DATA [CORPUS...]` for a Markdown table.
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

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


def measure(task: Task, data: Path) -> dict[str, float]:
    """What `evaluate` reports on the test split, after training with the dev split, if any."""
    flags: list[str | Path] = ["--label", task.label, "--encoding", task.encoding]
    flags += ["--inputs", task.inputs] if task.inputs else []
    train, test = (find_split(data, task.corpus, split) for split in ("train", "test"))
    dev = [item for path in train.parent.glob("dev.*") for item in ("--dev", str(path))]
    with TemporaryDirectory() as folder:
        _run("train", "tagger", train, *dev, *flags, "-o", model := Path(folder, "model"))
        report: dict[str, float] = json.loads(_run("evaluate", model, test, *flags, "--json"))
    return report


def _run(*arguments: str | Path) -> str:
    command = [sys.executable, "-m", "distrolearn", *arguments]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    if result.returncode:
        raise ValueError(result.stderr)
    return result.stdout


def main(data: str, *corpora: str) -> None:
    """Print a row for each task, or for those of some corpora."""
    print("| Corpus | Label | Measure | distrolearn | CRFsuite | Calibration error |")
    print("|---" * 6 + "|")
    for task in TASKS:
        if task.corpus in corpora or not corpora:
            report = measure(task, Path(data))
            name, key = ("span F1", "f1") if "f1" in report else ("accuracy", "accuracy")
            figures = 100 * report[key], task.crfsuite, 100 * report["calibration_error"]
            cells = [task.corpus, task.label, name, *(f"{figure:.2f}" for figure in figures)]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
