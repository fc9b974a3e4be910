"""`search`."""

from collections.abc import Callable
from typing import Annotated, Any

from typer import Argument, Option

from distrolearn.cli import options
from distrolearn.cli.printing import note, show
from distrolearn.cli.using import Scheduler, client_of

Values = Annotated[
    list[str] | None, Option(metavar="A,B...", help="Values to try, each as `train` takes it.")
]


def search(
    kind: Annotated[str, Argument(metavar="KIND", help="tagger, classifier or parser.")],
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
    label: options.Label = None,
    inputs: options.Inputs = None,
    as_json: options.Json = False,
    jobs: Annotated[int, Option("--jobs", "-j", help="Processes to use; -1 for all cores.")] = -1,
    scheduler: Scheduler = None,
    encoding: options.Encoding = "utf-8",
    format: options.Format = None,
) -> None:
    """Train with every combination of settings, and rank them on held-out data."""
    from distrolearn.files.adapter import ReadOptions
    from distrolearn.scaling import corpora, searching

    estimator = corpora.untrained(kind, label=label, inputs=inputs)
    grid = _grid(options.number_or_word, dim=dim, learner=learner, epochs=epochs)
    grid |= _grid(float, l2=l2, margin=margin, dropout=dropout) | _grid(int, seed=seed)
    points, held_out = searching.combinations(estimator, grid), corpora.dev_files(files, dev or [])
    targets = corpora.model_files(files, output, [*files, *held_out]) if output else []
    with client_of(scheduler) as client:
        reading = ReadOptions(encoding=encoding, format=format)
        pairs = zip(files, held_out, strict=True)
        data = [corpora.read_corpus(estimator, *pair, reading) for pair in pairs]
        rankings = searching.rank(data, points, client, jobs, bool(output), note)
    named = zip(files, rankings, strict=True)
    rows = [{"corpus": name, **row} for name, ranking in named for row in ranking.rows()]
    show({"trials": rows, "best": rows[:: len(points)]}, as_json=as_json)
    for target, ranking in zip(targets, rankings, strict=False):
        if ranking.model is not None:
            ranking.model.save(target)
            note(f"Saved {target}.")


def _grid(convert: Callable[[str], Any], **flags: list[str] | None) -> dict[str, list[Any]]:
    grid = {}
    for name, given in flags.items():
        if given:
            text = ",".join(given)
            try:
                grid[name] = list(dict.fromkeys(convert(each.strip()) for each in text.split(",")))
            except ValueError:
                raise ValueError(f"--{name} takes numbers with commas, not {text!r}") from None
    return grid
