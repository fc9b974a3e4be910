"""`evaluate`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from distrolearn.cli import options
from distrolearn.cli.printing import announce_compiling, announce_reading, note, show, show_as_ud

if TYPE_CHECKING:
    from distrolearn.base.types import Report
    from distrolearn.files.adapter import FileAdapter


def evaluate(
    model: options.ModelFile,
    gold: Annotated[str, Argument(metavar="GOLD", help="A file with the right labels.")],
    as_json: options.Json = False,
    plot: Annotated[
        str | None, Option(metavar="FILE", help="Draw the confusion matrix, such as out.png.")
    ] = None,
    errors: Annotated[
        str | None, Option(metavar="FILE", help="Write the mistakes as a page, such as out.html.")
    ] = None,
    known: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="True triplets to leave unranked, as those of training are."),
    ] = None,
    gold_tokens: Annotated[
        bool, Option("--gold-tokens", help="Give a pipeline the words, and not their raw text.")
    ] = False,
    word: options.Word = None,
    sentence: options.Sentence = None,
    text: options.Text = None,
    label: options.AnyLabel = None,
    inputs: options.Inputs = None,
    columns: options.Columns = None,
    tag_names: options.TagNames = None,
    spans: options.Spans = None,
    offsets: options.Offsets = "auto",
    skip_bad: options.SkipBad = False,
    plugin: options.Plugin = None,
    jobs: options.Jobs = 1,
    encoding: options.Encoding = "utf-8",
    format: options.Format = None,
    header: options.Header = None,
    quiet: options.Quiet = False,
) -> None:
    """Score a model against gold labels."""
    from distrolearn.files.adapter import ReadOptions, with_split
    from distrolearn.files.kinds import adapter_for
    from distrolearn.files.plugins import Plugins

    options.check_not_swapped(model, [gold])
    announce_compiling()
    announce_reading()
    read_options = ReadOptions(
        encoding=encoding,
        format=format,
        jobs=jobs,
        word=word,
        sentence=sentence,
        header=header,
        text=text,
        label=label,
        inputs=inputs,
        columns=columns,
        skip_bad=skip_bad,
        known=tuple(known or ()),
        gold_tokens=gold_tokens,
        tag_names=tuple(options.names_in(tag_names) or ()),
        spans=spans or "auto",
        offsets=offsets,
        errors=errors is not None,
    )
    plugins = Plugins.load(plugin)
    gold = with_split(gold, "test")
    protected = [model, gold, *plugins.files]
    if errors is not None:
        _check_page(errors, gold, plot, protected)
    adapter = adapter_for(plugins.open_model(model), read_options)
    report = adapter.evaluate(gold) if plot is None else _plotted(adapter, gold, plot, protected)
    if errors is not None:  # Before the scores, whose reader may stop early, as `head` does.
        _write_page(adapter, errors, model, gold)
    if adapter.is_ud_table(report) and not as_json:
        show_as_ud(report)
    else:
        show(report, as_json=as_json)


def _plotted(adapter: "FileAdapter", gold: str, plot: str, protected: Sequence[str]) -> "Report":
    """The scores, once their confusion matrix is drawn."""
    from distrolearn.files.adapter import LabelAdapter

    if not isinstance(adapter, LabelAdapter):
        raise adapter.not_applicable("--plot")
    from distrolearn.inspection import plots

    with plots.figure_to(plot, inputs=protected) as figure:
        metrics = adapter.metrics(gold)
        plots.confusions(figure.subplots(), *metrics.confusion_matrix())
    return adapter.report(metrics)


def _check_page(page: str, gold: str, plot: str | None, protected: Sequence[str]) -> None:
    from distrolearn.base.output import check_output

    if page == "-":
        raise ValueError(
            "the scores go to standard output, so give --errors a file, such as out.html"
        )
    if plot is not None and os.path.realpath(plot) == os.path.realpath(page):
        raise ValueError("--errors and --plot name the same file; give each its own")
    if Path(gold).resolve() in Path(page).resolve().parents:
        raise ValueError(f"{page} is in the input {gold}; choose another folder")
    check_output(page, inputs=protected)


def _write_page(adapter: "FileAdapter", page: str, model: str, gold: str) -> None:
    from distrolearn.base.errors import display_name
    from distrolearn.datasets.messages import counted
    from distrolearn.inspection.errors.page import save_page

    log = adapter.error_log
    assert log is not None
    title = f"Errors in {os.path.basename(display_name(gold).rstrip('/'))}"
    save_page(log, page, title=title, byline=f"The model {model} against {display_name(gold)}")
    note(f"Wrote {counted(sum(log.counts.values()), 'error')} to {page}.")
