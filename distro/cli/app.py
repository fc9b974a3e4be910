"""The tree of commands."""

from importlib import import_module

import typer

from distrolearn.benchmarks.contents import EXPERIMENTS, SECTIONS
from distrolearn.cli import (
    bench,
    compile,
    demo,
    evaluate,
    explain,
    inspect,
    predict,
    reproduce,
    search,
)
from distrolearn.cli.printing import help_with_list
from distrolearn.estimators import KINDS

train = typer.Typer(help="Train a model and save it.", no_args_is_help=True)
for kind in (*KINDS, "model"):
    train.command(kind)(import_module(f"distrolearn.cli.train.{kind}").train)

app = typer.Typer(
    help="Structured prediction with learned label vectors and compiled inference.",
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
app.command()(compile.compile)
app.command(help=help_with_list(bench.bench, "Sections", SECTIONS))(bench.bench)
app.command(help=help_with_list(reproduce.reproduce, "Experiments", EXPERIMENTS))(
    reproduce.reproduce
)
