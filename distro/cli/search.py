"""`search`."""

from collections.abc import Callable, Mapping
from typing import Annotated

from typer import Argument, Option

from distrolearn.cli import options
from distrolearn.cli.printing import announce_reading, note, show
from distrolearn.cli.scheduler import client_of

Values = Annotated[
    list[str] | None, Option(metavar="A,B...", help="Values to try, each as `train` takes it.")
]

_CONVERTERS: dict[str, Callable[[str], object]] = {
    "dim": options.number_or_word,
    "learner": options.number_or_word,
    "epochs": options.number_or_word,
    "l2": float,
    "margin": float,
    "dropout": float,
    "seed": int,
}


def search(
    kind: Annotated[str, Argument(metavar="KIND", help="Such as tagger, classifier or parser.")],
    files: Annotated[list[str], Argument(metavar="TRAIN...", help="One file for each corpus.")],
    dev: Annotated[
        list[str] | None, Option(metavar="FILE", help="Held-out data, once for each corpus.")
    ] = None,
    output: Annotated[
        str | None, Option("--output", "-o", help="Save the best model; for many, in a folder.")
    ] = None,
    dim: Values = None,
    learner: Values = None,
    l2: Values = None,
    margin: Values = None,
    dropout: Values = None,
    epochs: Values = None,
    seed: Values = None,
    word: options.Word = None,
    sentence: options.Sentence = None,
    text: options.Text = None,
    label: options.AnyLabel = None,
    inputs: options.Inputs = None,
    spans: options.Spans = None,
    tag_names: options.TagNames = None,
    word_vectors: options.WordVectors = None,
    gazetteer: options.Gazetteer = None,
    context: options.ContextOfWords = None,
    transformer: options.Transformer = None,
    plugin: options.Plugin = None,
    part: options.Part = None,
    as_json: options.Json = False,
    jobs: Annotated[int, Option("--jobs", "-j", help="Processes to use; -1 for all cores.")] = -1,
    scheduler: options.Scheduler = None,
    encoding: options.Encoding = "utf-8",
    format: options.Format = None,
    header: options.Header = None,
    skip_bad: options.SkipBad = False,
    quiet: options.Quiet = False,
) -> None:
    """Train with every combination of settings, and rank them on held-out data."""
    from distrolearn import Gazetteer
    from distrolearn.files.plugins import Plugins
    from distrolearn.files.remembering import remember, remembered
    from distrolearn.scaling import corpora, searching

    plugins = Plugins.load(plugin)
    reading = corpora.read_options(
        kind,
        word=word,
        sentence=sentence,
        header=header,
        text=text,
        label=label,
        encoding=encoding,
        format=format,
        skip_bad=skip_bad,
    )
    estimator = corpora.untrained(
        kind,
        label=None if reading.label else label,
        inputs=inputs,
        spans=spans,
        tag_names=options.names_in(tag_names),
        gazetteer=gazetteer and Gazetteer(gazetteer),  # Read once, and here: workers lack files.
        word_vectors=word_vectors,
        context=context,
        transformer=transformer,
        parts=plugins.parts(part),
    )
    grid = _grid(
        dim=dim, learner=learner, epochs=epochs, l2=l2, margin=margin, dropout=dropout, seed=seed
    )
    points = searching.combinations(estimator, grid)
    dev_files = corpora.dev_files(files, dev or [])
    model_files = []
    if output:
        sources = [*files, *dev_files, *(gazetteer or ()), *plugins.files]
        if word_vectors:
            sources.append(word_vectors)
        model_files = corpora.model_files(files, output, sources)

    with client_of(scheduler) as client:
        announce_reading()
        data = [
            corpora.read_corpus(kind, estimator, train_file, dev_file, reading)
            for train_file, dev_file in zip(files, dev_files, strict=True)
        ]
        rankings = searching.rank(
            data,
            points,
            plugins=plugins,
            client=client,
            n_jobs=jobs,
            keep_models=bool(output),
            progress=note,
        )

    trials = []
    best = []
    for name, ranking in zip(files, rankings, strict=True):
        rows = [{"corpus": name, **row} for row in ranking.rows()]
        trials += rows
        best.append(rows[0])
    show({"trials": trials, "best": best}, as_json=as_json)
    for path, corpus, ranking in zip(model_files, data, rankings, strict=False):
        if ranking.model is not None:
            remember(ranking.model, remembered(corpus.estimator))
            ranking.model.save(path)
            note(f"Saved {path}.")


def _grid(**flags: list[str] | None) -> Mapping[str, list[object]]:
    """The distinct values of each flag that is given, once or several times."""
    grid = {}
    for name, given in flags.items():
        if not given:
            continue
        text = ",".join(given)
        try:
            values = [_CONVERTERS[name](value.strip()) for value in text.split(",")]
        except ValueError:
            raise ValueError(f"--{name} takes numbers with commas, not {text!r}") from None
        grid[name] = list(dict.fromkeys(values))
    return grid
