"""The tree of commands."""

import typer

from distrolearn.cli import bench, demo, explain, inspect, reproduce, search, using
from distrolearn.cli.train import classifier, hlre, lre, parser, tagger

train = typer.Typer(help="Train a model and save it.", no_args_is_help=True)
train.command("tagger")(tagger.train)
train.command("classifier")(classifier.train)
train.command("parser")(parser.train)
train.command("lre")(lre.train)
train.command("hlre")(hlre.train)

app = typer.Typer(
    help="Structured prediction with learned label vectors and compiled inference.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(demo.demo)
app.add_typer(train, name="train")
app.command()(using.predict)
app.command()(using.evaluate)
app.command()(explain.explain)
app.command()(inspect.inspect)
app.command()(search.search)
app.command()(bench.bench)
app.command()(reproduce.reproduce)
