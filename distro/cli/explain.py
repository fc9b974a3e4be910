"""`explain`."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from distrolearn.cli import options
from distrolearn.cli.printing import announce_compiling, show


def explain(
    model: options.ModelFile,
    words: Annotated[
        list[str],
        Argument(metavar="WORDS...", help="A sentence; WORD/INPUT if the model has inputs."),
    ],
    position: Annotated[int, Option(metavar="N", help="The token to explain, counted from 0.")] = 0,
    top: Annotated[int, Option(min=0, metavar="N", help="How many features to list.")] = 15,
    as_json: options.Json = False,
) -> None:
    """Show what each feature adds to one word's tag against the runner-up."""
    from distrolearn import load
    from distrolearn.tagging.task import TaggerTask
    from distrolearn.tasks import Reading, task_for

    announce_compiling()
    task = task_for(load(model), Reading())
    if not isinstance(task, TaggerTask):
        raise ValueError(f"{model}: explain needs a tagger, not a {type(task.model).__name__}")
    found = task.model.explain(task.tokens(words), position)
    if as_json:
        rows = [each._asdict() for each in found.contributions]
        show(asdict(found) | {"contributions": rows}, as_json=True)
    else:
        print("\n".join(found.lines(top)))
