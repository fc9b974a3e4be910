"""The commands that put a saved model to work."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from distrolearn.cli import options
from distrolearn.cli.printing import announce_compiling, show

if TYPE_CHECKING:
    from distrolearn.tasks import Task


def open_task(model: str, **flags: Any) -> "Task":
    """Load a model, and set it to work on files with these flags."""
    from distrolearn import load
    from distrolearn.tasks import Reading, task_for

    announce_compiling()
    return task_for(load(model), Reading(**flags))


def predict(
    model: options.ModelFile,
    source: Annotated[str, Argument(metavar="[INPUT]", help="Standard input by default.")] = "-",
    output: Annotated[
        str | None, Option("--output", "-o", help="Standard output by default.")
    ] = None,
    label: options.Label = None,
    inputs: options.Inputs = None,
    confidence: Annotated[
        bool, Option("--confidence", help="Add each prediction's probability.")
    ] = False,
    k_best: Annotated[
        int | None, Option(min=1, metavar="K", help="Print the K best paths as JSON Lines.")
    ] = None,
    keep: Annotated[
        bool,
        Option("--keep", help='Keep the tags in the input, and predict only those that are "_".'),
    ] = False,
    jobs: options.Jobs = 1,
    encoding: options.Encoding = "utf-8",
    format: options.Format = None,
) -> None:
    """Predict labels, and leave all else in the file as it is."""
    from distrolearn.datasets.output import atomic_output, check_output
    from distrolearn.tasks import with_split

    source = with_split(source, "test")

    if output:
        check_output(output, inputs=[model, source])
    task = open_task(
        model, encoding=encoding, format=format, jobs=jobs, label=label, inputs=inputs,
        confidence=confidence, k_best=k_best, keep=keep,
    )  # fmt: skip
    if output:
        with atomic_output(output, compress=True) as file:
            file.writelines(task.predict(source))
    else:
        sys.stdout.buffer.writelines(task.predict(source))
        sys.stdout.buffer.flush()


def evaluate(
    model: options.ModelFile,
    gold: Annotated[str, Argument(metavar="GOLD", help="A file with the right labels.")],
    as_json: options.Json = False,
    known: Annotated[
        list[str] | None, Option(metavar="FILE", help="True triplets, which are not ranked.")
    ] = None,
    label: options.Label = None,
    inputs: options.Inputs = None,
    jobs: options.Jobs = 1,
    encoding: options.Encoding = "utf-8",
    format: options.Format = None,
) -> None:
    """Score a model against gold labels."""
    from distrolearn.tasks import with_split

    task = open_task(
        model, encoding=encoding, format=format, jobs=jobs, label=label, inputs=inputs,
        known=tuple(known or ()),
    )  # fmt: skip
    show(task.evaluate(with_split(gold, "test")), as_json=as_json)
