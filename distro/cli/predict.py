"""`predict`."""

import gc
from typing import Annotated

from typer import Argument, Option

from distrolearn.cli import options
from distrolearn.cli.printing import note
from distrolearn.cli.scheduler import client_of

# At Python's 700, collecting takes a quarter of the time that it takes to find entities.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def predict(
    model: options.ModelFile,
    sources: Annotated[
        list[str] | None,
        Argument(metavar="[INPUT]...", help="Files, folders or URLs; standard input by default."),
    ] = None,
    output: Annotated[
        str,
        Option("--output", "-o", help='A file, a folder for many, or "-" for standard output.'),
    ] = "-",
    word: options.Word = None,
    sentence: options.Sentence = None,
    text: options.Text = None,
    label: options.AnyLabel = None,
    inputs: options.Inputs = None,
    columns: options.Columns = None,
    skip_bad: options.SkipBad = False,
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
    least_sure: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Write only the N that are most worth labelling next."),
    ] = None,
    lines: Annotated[bool, Option("--lines", help="Each line of raw text is a sentence.")] = False,
    to: Annotated[
        str | None,
        Option(
            metavar="FORMAT",
            help="Write entities for doccano, prodigy or label-studio, or as conllu.",
        ),
    ] = None,
    offsets: options.Offsets = "auto",
    plugin: options.Plugin = None,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    shared: Annotated[
        bool | None,
        Option(
            help="Whether a cluster's workers read and write the files; by default, if they can."
        ),
    ] = None,
    encoding: options.Encoding = "utf-8",
    format: options.Format = None,
    header: options.Header = None,
    quiet: options.Quiet = False,
) -> None:
    """Predict labels, and leave all else in the file as it is.

    A pipeline also takes raw text, and writes CoNLL-U, or entities as JSON for annotation tools.
    """
    from distrolearn.scaling import predict_files

    options.check_not_swapped(model, sources or [])
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if jobs != 1:  # A heap for each thread would hold tens of megabytes that are free.
        from distrolearn.scaling.allocator import share_one_heap

        share_one_heap()
    with client_of(scheduler) as client:
        predict_files(
            model,
            sources or "-",
            output,
            plugin=plugin or (),
            client=client,
            shared=shared,
            n_jobs=jobs,
            progress=note,
            encoding=encoding,
            format=format,
            word=word,
            sentence=sentence,
            header=header,
            text=text,
            label=label,
            inputs=inputs,
            columns=columns,
            skip_bad=skip_bad,
            confidence=confidence,
            k_best=k_best,
            keep=keep,
            least_sure=least_sure,
            lines=lines,
            to=to,
            offsets=offsets,
        )
