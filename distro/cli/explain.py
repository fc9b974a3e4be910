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
    from distrolearn.files.adapter import ReadOptions
    from distrolearn.files.kinds import adapter_for
    from distrolearn.files.tagger import TaggerAdapter

    announce_compiling()
    task = adapter_for(load(model), ReadOptions())
    if not isinstance(task, TaggerAdapter):
        raise ValueError(f"{model}: explain needs a tagger, not a {type(task.model).__name__}")
    found = task.model.explain(task.tokens(words), position)
    if as_json:
        rows = [each._asdict() for each in found.contributions]
        show(asdict(found) | {"contributions": rows}, as_json=True)
    else:
        print("\n".join(found.lines(top)))
