"""`evaluate`."""

from typing import Annotated

from typer import Argument, Option

from distrolearn.cli import options
from distrolearn.cli.printing import announce_compiling, announce_reading, show, show_as_ud


def evaluate(
    model: options.ModelFile,
    gold: Annotated[str, Argument(metavar="GOLD", help="A file with the right labels.")],
    as_json: options.Json = False,
    plot: Annotated[
        str | None, Option(metavar="FILE", help="Draw the confusion matrix, such as out.png.")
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
    skip_bad: options.SkipBad = False,
    plugin: options.Plugin = None,
    jobs: options.Jobs = 1,
    encoding: options.Encoding = "utf-8",
    format: options.Format = None,
    header: options.Header = None,
) -> None:
    """Score a model against gold labels."""
    from distrolearn.files.adapter import LabelAdapter, ReadOptions, with_split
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
    )
    adapter = adapter_for(Plugins.load(plugin).open_model(model), read_options)
    gold = with_split(gold, "test")
    if plot is None:
        report = adapter.evaluate(gold)
        if adapter.scores_as_ud and not as_json:
            show_as_ud(report)
        else:
            show(report, as_json=as_json)
        return
    if not isinstance(adapter, LabelAdapter):
        raise adapter.not_applicable("--plot")
    from distrolearn.inspection import plots

    with plots.figure_to(plot, inputs=[model, gold]) as figure:
        metrics = adapter.metrics(gold)
        show(adapter.report(metrics), as_json=as_json)
        plots.confusions(figure.subplots(), *metrics.confusion_matrix())
