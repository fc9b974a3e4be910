"""The flags that several commands share."""

from collections.abc import Sequence
from typing import Annotated, Any

from typer import Argument, Option

from distrolearn.base.errors import DataError
from distrolearn.cli.printing import Notes


def _quieten(is_given: bool) -> bool:
    Notes.are_quiet |= is_given  # It may have been given before the command.
    return is_given


ModelFile = Annotated[str, Argument(metavar="MODEL", help="A saved model.")]
TrainFiles = Annotated[list[str], Argument(metavar="TRAIN...", help="Files to learn from.")]
Output = Annotated[
    str | None,
    Option("--output", "-o", metavar="MODEL", help="Where to save the model; needed to train."),
]
DryRun = Annotated[bool, Option("--dry-run", help="Say what was read, and stop.")]
Dev = Annotated[str | None, Option(metavar="FILE", help="Held-out data that picks the best epoch.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same model.")]
Dim = Annotated[str, Option(metavar="auto|N|one-hot", help="The length of the label vectors.")]
Learner = Annotated[str, Option(metavar="svm|perceptron|crf", help="The loss to train with.")]
Epochs = Annotated[str, Option(metavar="auto|N", help="Passes over the data.")]
Transformer = Annotated[
    str | None,
    Option(metavar="NAME", help="A Hugging Face encoder, or a folder, whose states to read."),
]
Dropout = Annotated[float, Option(help="The share of features left out at each step.")]
Encoding = Annotated[str, Option(help="The encoding of the input, such as latin-1.")]
Format = Annotated[str | None, Option(help="The format of the input, if its content misleads.")]
Checkpoint = Annotated[str | None, Option(metavar="FILE", help="Save progress after each epoch.")]
Resume = Annotated[bool, Option("--resume", help="Carry on from the checkpoint, if it exists.")]
Jobs = Annotated[int, Option("--jobs", "-j", help="Threads to use; -1 for all cores.")]
Quiet = Annotated[
    bool,
    Option("--quiet", "-q", callback=_quieten, help="Print only results, warnings and errors."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Plot = Annotated[str | None, Option(metavar="FILE", help="Draw a picture, such as out.png.")]
Data = Annotated[str | None, Option(metavar="DIR", help="A folder of corpora.")]
Label = Annotated[
    str | None,
    Option(metavar="COLUMN", help="The tags: upos, xpos, feats, upos+feats, misc:KEY or a number."),
]
AnyLabel = Annotated[
    str | None,
    Option(metavar="COLUMN", help="The labels: a name such as upos or misc:KEY, or a number."),
]
Word = Annotated[str | None, Option(metavar="COLUMN", help="The words: a name or a number.")]
Sentence = Annotated[
    str | None, Option(metavar="COLUMN", help="A table's sentence ids: a name or a number.")
]
Header = Annotated[bool | None, Option(help="Whether the first row names the columns.")]
Text = Annotated[
    str | None, Option(metavar="COLUMN", help="The documents' texts: a name or a number.")
]
Columns = Annotated[
    str | None,
    Option(
        metavar="A,B,C", help="The order of facts, such as head,tail,relation; - skips a column."
    ),
]
SkipBad = Annotated[
    bool, Option("--skip-bad", help="Skip broken rows, with their sentences, and count them.")
]
Spans = Annotated[
    str | None, Option(metavar="SCHEME", help="auto, none, io, iob1, iob2, ioe or bioes.")
]
TagNames = Annotated[
    str | None, Option(metavar="A,B...", help="The names of the tags 0, 1, 2 and so on.")
]
Offsets = Annotated[
    str, Option(metavar="UNIT", help="What offsets in JSON count: auto, code-points or utf-16.")
]
Plugin = Annotated[
    list[str] | None,
    Option(metavar="FILE_OR_MODULE", help="Python code that defines your own classes. Repeatable."),
]
Inputs = Annotated[
    str | None,
    Option(
        metavar="N[,N...]",
        help="Columns to read besides the word; features:N for cells such as a=b|c.",
    ),
]
WordVectors = Annotated[
    str | None,
    Option(metavar="FILE|hf:NAME", help="word2vec or GloVe text, or a transformer's pieces."),
]
Gazetteer = Annotated[
    list[str] | None,
    Option(metavar="FILE", help="A phrase on each line, and perhaps its type. Repeatable."),
]
ContextOfWords = Annotated[
    str | None,
    Option(metavar="document", help="Read what each word is elsewhere in its document."),
]
Part = Annotated[
    list[str] | None, Option(metavar="NAME", help="Add the plugin's part of this name. Repeatable.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on a Dask cluster, such as tcp://host:8786.")
]


def number_or_word(text: str) -> Any:
    """The value of a flag such as --dim, which the model checks."""
    return int(text) if text.isdecimal() else text


def names_in(text: str | None) -> list[str] | None:
    """The value of a flag such as --tag-names."""
    return [name.strip() for name in text.split(",")] if text else None


def check_not_swapped(model: str, sources: Sequence[str]) -> None:
    """Say so if the model was given after its input. A long list of inputs is not searched."""
    from distrolearn.datasets.opening import is_model_file

    if is_model_file(model):
        return
    for source in sources[:2]:
        if is_model_file(source):
            cause = f"this is not a distrolearn model, but {source} is; are the arguments swapped?"
            raise DataError(model, 1, cause)
