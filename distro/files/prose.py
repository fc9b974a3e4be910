"""The warning that a file of raw text has been given to a model of tokens."""

from distrolearn.datasets.formats.word_sample import WordSample
from distrolearn.datasets.messages import warn
from distrolearn.estimators.prose import doubt_about
from distrolearn.model import Model


class ProseWatch:
    """Looks at the first words of each file, until it has warned of one.

    Args:
        model: A tagger, a parser or a plain `Model`.
    """

    def __init__(self, model: object) -> None:
        tagger = getattr(model, "tagger_", None) or model  # Of a parser, it knows the words.
        inner = getattr(tagger, "model_", tagger)
        self._model = inner if isinstance(inner, Model) else None
        self._has_warned = False

    def __call__(self, sample: WordSample) -> None:
        layout = sample.layout
        if self._has_warned or layout.is_conll or layout.names:
            return
        doubt = doubt_about(sample.pieces(), self._model)
        if doubt is not None:
            self._has_warned = True
            advice = "for raw text, use a model from `distrolearn train pipeline`"
            warn(layout.path, f"{doubt}; {advice}")
