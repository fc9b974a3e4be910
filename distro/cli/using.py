"""The commands that put a saved model to work."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Annotated, Any

from typer import Argument, Option

from distrolearn.cli import options
from distrolearn.cli.printing import announce_compiling, note, show

Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on a Dask cluster, such as tcp://host:8786.")
]


@contextmanager
def client_of(scheduler: str | None) -> Iterator[Any]:
    """A client of the cluster that --scheduler names, or None."""
    if scheduler is None:
        announce_compiling()
        yield None
        return
    import logging

    from distrolearn.scaling.cluster import connect

    logging.disable(logging.CRITICAL)  # Dask logs tracebacks for what `main` says in one line.
    with connect(scheduler) as client:
        if not client.nthreads():
            note(f"Waiting for a worker to join {scheduler}.")
        yield client


def _check_order(model: str, sources: list[str]) -> None:
    from distrolearn.base.errors import DataError
    from distrolearn.datasets.opening import is_model_file

    if not is_model_file(model) and (found := next(filter(is_model_file, sources[:2]), None)):
        cause = f"this is not a distrolearn model, but {found} is; are the arguments swapped?"
        raise DataError(model, 1, cause)


def predict(
    model: options.ModelFile,
    sources: Annotated[
        list[str] | None,
        Argument(metavar="[INPUT]...", help="Files or folders; standard input by default."),
    ] = None,
    output: Annotated[
        str,
        Option("--output", "-o", help='A file, a folder for many, or "-" for standard output.'),
    ] = "-",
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
    plugin: options.Plugin = None,
    jobs: options.Jobs = 1,
    scheduler: Scheduler = None,
    encoding: options.Encoding = "utf-8",
    format: options.Format = None,
) -> None:
    """Predict labels, and leave all else in the file as it is."""
    from distrolearn.scaling import predict_files

    _check_order(model, sources or [])
    with client_of(scheduler) as client:
        predict_files(
            model, sources or "-", output, client=client, n_jobs=jobs, progress=note,
            encoding=encoding, format=format, label=label, inputs=inputs, confidence=confidence,
            k_best=k_best, keep=keep, plugin=plugin or (),
        )  # fmt: skip


def evaluate(
    model: options.ModelFile,
    gold: Annotated[str, Argument(metavar="GOLD", help="A file with the right labels.")],
    as_json: options.Json = False,
    plot: Annotated[
        str | None, Option(metavar="FILE", help="Draw the confusion matrix, such as out.png.")
    ] = None,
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
    from distrolearn import load
    from distrolearn.files.adapter import ReadOptions, with_split
    from distrolearn.files.kinds import adapter_for

    _check_order(model, [gold])
    announce_compiling()
    reading = ReadOptions(
        encoding=encoding, format=format, jobs=jobs, label=label, inputs=inputs,
        known=tuple(known or ()),
    )  # fmt: skip
    task, gold = adapter_for(load(model), reading), with_split(gold, "test")
    if plot is None:
        show(task.evaluate(gold), as_json=as_json)
        return
    if not hasattr(task, "tally"):
        raise ValueError(f"--plot does not apply to a {type(task.model).__name__} model")
    from distrolearn.inspection import plots

    with plots.figure_to(plot, inputs=[model, gold]) as figure:
        task.tally = cache(task.tally)  # The report is made of it too, and a pipe reads only once.
        show(task.evaluate(gold), as_json=as_json)
        plots.confusions(figure.subplots(), *task.tally(gold).confusion_matrix())
