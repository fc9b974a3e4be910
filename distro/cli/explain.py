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
        Argument(
            metavar="WORDS...",
            help="A sentence; WORD/INPUT if the model has inputs. For LRE, a fact or a question.",
        ),
    ],
    position: Annotated[int, Option(metavar="N", help="The token to explain, counted from 0.")] = 0,
    top: Annotated[
        int, Option(min=0, metavar="N", help="How many features or rules to list.")
    ] = 15,
    plugin: options.Plugin = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Show what each feature adds to one word's tag against the runner-up.

    For a pipeline that finds entities, that is its recogniser's tag, on its tokeniser's tokens.
    For LRE, show the rules and facts behind HEAD RELATION TAIL, one of which may be '?'.
    """
    from distrolearn.estimators.lre.rows import TRIPLET
    from distrolearn.files.adapter import ReadOptions
    from distrolearn.files.kinds import adapter_for
    from distrolearn.files.lre import LREAdapter
    from distrolearn.files.plugins import Plugins
    from distrolearn.files.sequences import SequenceAdapter

    announce_compiling()
    loaded = Plugins.load(plugin).open_model(model)
    if getattr(loaded, "recognizer_", None) is not None:
        loaded, words = _recognizer_and_tokens(loaded, words)
    adapter = adapter_for(loaded, ReadOptions())
    if isinstance(adapter, SequenceAdapter):
        of_a_tag = adapter.explain(adapter.tokens(words), position)
        rows = [contribution._asdict() for contribution in of_a_tag.contributions]
        record = asdict(of_a_tag) | {"contributions": rows}
        lines = of_a_tag.lines(top)
    elif isinstance(adapter, LREAdapter):
        if position:
            raise adapter.not_applicable("--position")
        if len(words) < TRIPLET:
            raise ValueError(
                f"explain needs HEAD RELATION TAIL as separate arguments, but got {len(words)}; "
                "one of them may be '?'"
            )
        of_a_fact = adapter.model.explain(*words)
        rows = [each._asdict() | {"rule": each.rule._asdict()} for each in of_a_fact.reasons]
        record = asdict(of_a_fact) | {"reasons": rows}
        lines = of_a_fact.lines(top)
    else:
        raise ValueError(f"{model}: explain needs a tagger or LRE, not {adapter.model_phrase()}")
    if as_json:
        show(record, as_json=True)
    else:
        with writing_to(STANDARD_OUTPUT):
            print("\n".join(lines))


def _recognizer_and_tokens(pipeline: Any, words: list[str]) -> tuple[Any, list[str]]:
    """A recogniser of the user's own has no explanation, so the pipeline stays, to be refused."""
    from distrolearn import Tagger

    if not isinstance(pipeline.recognizer_, Tagger):
        return pipeline, words
    if pipeline.tokenizer_ is not None:
        (document,) = pipeline.predict([" ".join(words)])
        words = list(document.columns["form"])
    return pipeline.recognizer_, words
