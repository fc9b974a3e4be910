"""The tree of commands."""

from importlib import import_module
from importlib.util import find_spec

import typer

from distrolearn.cli import tagger, using

app = typer.Typer(
    help="Structured prediction with learned label vectors and compiled inference.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
train = typer.Typer(help="Train a model and save it.", no_args_is_help=True)

app.add_typer(train, name="train")
train.command("tagger")(tagger.train)
app.command()(using.predict)
app.command()(using.evaluate)
for _name in ("classifier", "parser", "lre", "hlre"):
    if find_spec(f"distrolearn.cli.{_name}"):
        train.command(_name)(import_module(f"distrolearn.cli.{_name}").train)
for _name in ("demo", "explain", "inspect", "search", "bench", "reproduce"):
    if find_spec(f"distrolearn.cli.{_name}"):
        app.command(_name)(getattr(import_module(f"distrolearn.cli.{_name}"), _name))
