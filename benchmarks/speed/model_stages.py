"""Timing any trained model stage by stage, through its public methods alone."""

import os
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import partial
from itertools import cycle, islice, pairwise
from typing import Any, NamedTuple, TypeAlias

from distrolearn import HLRE, LRE, Estimator, Model, Parser, Pipeline, Tagger, Tokenizer
from distrolearn.base.types import PathLike
from distrolearn.benchmarks.speed import pipeline_stages
from distrolearn.benchmarks.speed.drawing import draw
from distrolearn.benchmarks.speed.fresh import TOKENS_IN_A_CALL, even_cuts
from distrolearn.benchmarks.speed.inner_models import time_inner_models
from distrolearn.benchmarks.speed.timing import FEWEST_ROUNDS, Row, Timing, once
from distrolearn.datasets.token_lists import are_token_lists
from distrolearn.files.adapter import ReadOptions
from distrolearn.files.kinds import adapter_for, as_runnable
from distrolearn.files.plugins import Plugins
from distrolearn.inspection.plots import figure_to

Seconds: TypeAlias = dict[str, float]
"""By the name of a stage."""

FEATURES = "features"
SCORES = "scores"
SEARCH = "search"
WHOLE_CALL = "whole call"
NANOSECONDS_IN_A_SECOND = 1e9

_INSTANCES_IN_A_CALL = 1000  # Where they are not sentences.
_MOST_ROUNDS = 9
_MOST_INSTANCES_READ = 50_000
_MOST_CHUNKS_READ = 60  # A pipeline's instances are whole chunks, of 4,000 words or more.


class _Slice(NamedTuple):
    """The input of one call, and its number of tokens, or of instances if they have none."""

    X: Any
    size: int


def time_model(
    model: Estimator | Model | PathLike,
    X: Any,
    *,
    plot: PathLike | None = None,
    plugin: PathLike | Iterable[PathLike] = (),
    encoding: str = "utf-8",
) -> list[Row]:
    """Time each stage of prediction, and the whole of `predict`, in CPU time.

    Each call gets a slice of `X` that no other gets, of about 12,000 tokens if there are enough.
    The whole call may take less than its stages together, since a model may fuse them.
    For a pipeline both include writing CoNLL-U.

    Args:
        model: A trained model of any kind, or its file.
        X: What its `predict` takes, or a file that `distrolearn predict` takes.
        plot: A picture to draw, such as "stages.png".
        plugin: The files or modules that define the classes of a saved model.
        encoding: That of the file `X`.

    Returns:
        A dict for each "stage", with the median "nanoseconds" "per" token or instance, the
        "spread" and number of the "rounds", and the "call_size" in tokens or instances.
    """
    files = [path for path in (model, X) if isinstance(path, str | os.PathLike)]
    if isinstance(model, str | os.PathLike):
        model = Plugins.load(plugin).open_model(model)
    if not isinstance(model, Estimator | Model):
        raise ValueError(f"model must be a trained model or its file, not {model!r:.40}")
    model.check_fitted()
    with figure_to(plot, inputs=files) if plot else nullcontext() as figure:
        is_file = isinstance(X, str | os.PathLike)
        if isinstance(model, Tokenizer) or (is_file and isinstance(model, Estimator)):
            model = as_runnable(model)
        if is_file:
            most = _MOST_CHUNKS_READ if isinstance(model, Pipeline) else _MOST_INSTANCES_READ
            adapter = adapter_for(model, ReadOptions(encoding=encoding))
            X = list(islice(adapter.read_instances(os.fspath(X)), most))
        rows = _measure(model, X)
        if figure:
            draw(figure, {"your_stages": rows})
    return rows


def _measure(model: Any, X: Any) -> list[Row]:
    """The stages and the whole call take turns. The first round, which compiles, is not counted."""
    has_tokens = _reads_sentences(model)
    if isinstance(model, Pipeline):
        sentences = pipeline_stages.sentences_of(model, X)
        runs = _slices(sentences, [sentence.words for sentence in sentences], has_tokens)
        slices = [_Slice(pipeline_stages.as_input(run), size) for run, size in runs]
        predict = partial(pipeline_stages.predict_and_write, model)
    else:
        slices = _slices(X, _sizes(X, has_tokens), has_tokens)
        predict = model.predict
    time_stages = _stage_timer(model, X)

    def time_whole_call(X: Any) -> Seconds:
        return {WHOLE_CALL: once(partial(predict, X)).seconds}

    warm_up, *fresh = slices
    time_stages(warm_up.X)
    time_whole_call(warm_up.X)
    samples = defaultdict(list)
    for timer, (instances, size) in zip(cycle([time_stages, time_whole_call]), fresh):
        for stage, seconds in timer(instances).items():
            samples[stage].append(seconds / size)

    samples[WHOLE_CALL] = samples.pop(WHOLE_CALL)  # It comes last.
    rows = []
    for stage, own in samples.items():
        timing = Timing(None, own)
        row = {
            "stage": stage,
            "nanoseconds": timing.seconds * NANOSECONDS_IN_A_SECOND,
            "per": "token" if has_tokens else "instance",
            "spread": timing.spread,
            "rounds": len(own),
            "call_size": sum(piece.size for piece in fresh) // len(fresh),
        }
        rows.append(row)
    return rows


def _reads_sentences(model: Estimator | Model) -> bool:
    if isinstance(model, Model):
        return not model.structure.flat
    return isinstance(model, Tagger | Parser | Pipeline)


def _sizes(X: Any, has_tokens: bool) -> list[int]:
    if not hasattr(X, "__getitem__"):
        raise ValueError(f"X must be a list or a matrix, to be cut into slices, not {X!r:.40}")
    count = X.shape[0] if hasattr(X, "shape") else len(X)  # A sparse matrix has no `len`.
    return list(map(len, X)) if has_tokens else [1] * count


def _slices(X: Any, sizes: list[int], has_tokens: bool) -> list[_Slice]:
    """One to warm up with, and two for each round."""
    if not sum(sizes):
        raise ValueError("there is nothing to time: the input is empty")
    call_size = TOKENS_IN_A_CALL if has_tokens else _INSTANCES_IN_A_CALL
    pieces = max(round(sum(sizes) / call_size), 1 + 2 * FEWEST_ROUNDS)
    bounds = pairwise(even_cuts(sizes, pieces))
    slices = [_Slice(X[start:stop], sum(sizes[start:stop])) for start, stop in bounds]
    slices = [piece for piece in slices if piece.size]
    if len(slices) < 1 + 2 * FEWEST_ROUNDS:
        warnings.warn(
            "the input is so short that some of it is timed twice, which flatters: give more",
            stacklevel=4,
        )
    rounds = min(max((len(slices) - 1) // 2, FEWEST_ROUNDS), _MOST_ROUNDS)
    return list(islice(cycle(slices), 1 + 2 * rounds))


def _stage_timer(model: Estimator | Model, X: Any) -> Callable[[Any], Seconds]:
    if isinstance(model, Model):
        return partial(_stages_of_a_model, model)
    if isinstance(model, Tagger) and not are_token_lists(X):
        return partial(_stages_of_a_model, model.model_)
    if isinstance(model, Pipeline):
        return partial(pipeline_stages.time_stages, model)
    if isinstance(model, LRE):
        return partial(_stages_of_lre, model)
    if isinstance(model, HLRE):
        return partial(_stages_of_hlre, model)
    return partial(time_inner_models, model)


def _stages_of_a_model(model: Model, X: Any) -> Seconds:
    encoding = once(partial(model.encode, X))

    def seconds_of_search() -> float:
        """Each graph is searched at once, as in prediction, while its tables are in the cache."""
        seconds = 0.0
        for graph in model.graphs(encoding.result):
            start = time.process_time()
            model.search.argmax(graph)
            seconds += time.process_time() - start
        return seconds

    decoding = once(seconds_of_search)
    search = decoding.result
    return {FEATURES: encoding.seconds, SCORES: decoding.seconds - search, SEARCH: search}


def _stages_of_lre(model: LRE, X: Any) -> Seconds:
    def score() -> None:
        for _ in model.completions(X):
            pass

    return {"completions": once(score).seconds}


def _stages_of_hlre(model: HLRE, X: Any) -> Seconds:
    encoding = once(lambda: list(map(model.encode, X)))
    decoding = once(lambda: list(map(model.decode, encoding.result)))
    return {"encode": encoding.seconds, "decode": decoding.seconds}
