"""`inspect`."""

from typing import Annotated

from typer import Option

from distrolearn.cli import options
from distrolearn.cli.printing import note, show


def inspect(
    model: options.ModelFile,
    plot: options.Plot = None,
    count: Annotated[int, Option(min=1, help="Nearest labels and features for each label.")] = 5,
    plugin: options.Plugin = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Show a model's settings, nearest labels and strongest features."""
    from distrolearn.files.plugins import Plugins
    from distrolearn.inspection import describe, draw, plots

    loaded = Plugins.load(plugin).open_model(model)
    if plot is not None:
        with plots.figure_to(plot, inputs=[model]) as figure:
            draw(loaded, figure)
        note(f"Drew {plot}.")
    show(describe(loaded, count=count), as_json=as_json)
