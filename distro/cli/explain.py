"""`explain`."""

from dataclasses import asdict
from typing import Annotated, Any

from typer import Argument, Option

from distrolearn.base.output import STANDARD_OUTPUT, writing_to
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
    plugin: options.Plugin = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Show what each feature adds to one word's tag against the runner-up.

    For a pipeline that finds entities, that is its recogniser's tag, on its tokeniser's tokens.
    """
    from distrolearn.files.adapter import ReadOptions
    from distrolearn.files.kinds import adapter_for
    from distrolearn.files.plugins import Plugins
    from distrolearn.files.sequences import SequenceAdapter

    announce_compiling()
    loaded = Plugins.load(plugin).open_model(model)
    if getattr(loaded, "recognizer_", None) is not None:
        loaded, words = _recognizer_and_tokens(loaded, words)
    adapter = adapter_for(loaded, ReadOptions())
    if not isinstance(adapter, SequenceAdapter):
        raise ValueError(f"{model}: explain needs a tagger, not {adapter.model_phrase()}")
    explanation = adapter.explain(adapter.tokens(words), position)
    if as_json:
        rows = [contribution._asdict() for contribution in explanation.contributions]
        show(asdict(explanation) | {"contributions": rows}, as_json=True)
    else:
        with writing_to(STANDARD_OUTPUT):
            print("\n".join(explanation.lines(top)))


def _recognizer_and_tokens(pipeline: Any, words: list[str]) -> tuple[Any, list[str]]:
    """A recogniser of the user's own has no explanation, so the pipeline stays, to be refused."""
    from distrolearn import Tagger

    if not isinstance(pipeline.recognizer_, Tagger):
        return pipeline, words
    if pipeline.tokenizer_ is not None:
        (document,) = pipeline.predict([" ".join(words)])
        words = list(document.columns["form"])
    return pipeline.recognizer_, words
