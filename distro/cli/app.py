"""The tree of commands."""

from importlib import import_module
from typing import Annotated

import typer

import distrolearn
from distrolearn.benchmarks.contents import EXPERIMENTS, SECTIONS
from distrolearn.cli import (
    bench,
    compile,
    demo,
    evaluate,
    explain,
    inspect,
    options,
    predict,
    reproduce,
    search,
    shrink,
)
from distrolearn.cli.printing import Notes, help_with_list
from distrolearn.estimators import KINDS


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"distrolearn {distrolearn.__version__}")
        raise typer.Exit


_VERSION = typer.Option("--version", callback=_print_version, help="Print the version, and stop.")


def _before_any_command(
    version: Annotated[bool, _VERSION] = False, quiet: options.Quiet = False
) -> None:
    Notes.are_quiet = quiet


def _before_any_training(quiet: options.Quiet = False) -> None:
    """Lets `--quiet` stand between `train` and the kind of model."""


train = typer.Typer(
    help="Train a model and save it.", callback=_before_any_training, no_args_is_help=True
)
for kind in (*KINDS, "model"):
    train.command(kind)(import_module(f"distrolearn.cli.train.{kind}").train)

app = typer.Typer(
    help="Structured prediction with learned label vectors and compiled inference.",
    callback=_before_any_command,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(demo.demo)
app.add_typer(train, name="train")
app.command()(predict.predict)
app.command()(evaluate.evaluate)
app.command()(explain.explain)
app.command()(inspect.inspect)
app.command()(search.search)
app.command()(shrink.shrink)
app.command()(compile.compile)
app.command(help=help_with_list(bench.bench, "Sections", SECTIONS))(bench.bench)
app.command(help=help_with_list(reproduce.reproduce, "Experiments", EXPERIMENTS))(
    reproduce.reproduce
)
