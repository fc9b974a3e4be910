"""What a tagger reads at each token: the `Emission` for each kind of evidence."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol

from distrolearn.base.types import PathLike
from distrolearn.base.validation import OneOf
from distrolearn.core.encoder import Encoder
from distrolearn.core.part import Part
from distrolearn.estimators import pretrained
from distrolearn.estimators.tagger import defaults
from distrolearn.features.packing import Packed
from distrolearn.features.tokens.encoder import TokenEncoder, piece_vectors
from distrolearn.features.vectors import VectorSource, check_word_vectors
from distrolearn.model import Model
from distrolearn.parts.emission import Emission

if TYPE_CHECKING:
    from distrolearn.features.gazetteers.encoder import Gazetteer
    from distrolearn.features.gazetteers.sources import Source


class Evidence(Protocol):
    """The settings of a `Tagger` that add to what it reads."""

    word_vectors: VectorSource | None
    gazetteer: "Source | Gazetteer | None"
    context: str | None
    transformer: PathLike | None


def check(settings: Evidence) -> None:
    """Refuse settings of the wrong type, before any work."""
    OneOf(defaults.CONTEXTS, also=(None,)).check("context", settings.context)
    pretrained.check(settings.transformer)
    check_word_vectors(settings.word_vectors)


def encoder_and_emissions(
    settings: Evidence, text: Packed, earlier: Model | None, *, spans: bool, sparse_rate: float
) -> tuple[Encoder, list[Part]]:
    """The model's encoder, and the parts that read the text.

    Args:
        earlier: The trained model that an update carries on from.
        spans: Whether the tags mark spans.
        sparse_rate: The learning rate of the words' features, or of the user's own.
    """
    encoder, matrices = _encoder(settings, text, earlier)
    rates = defaults.EMISSION_RATES | {"sparse": sparse_rate}
    if piece_vectors(encoder):
        rates["word_vectors"] = defaults.PIECE_RATE_FOR_SPANS if spans else defaults.PIECE_RATE
    if settings.transformer:
        rates["sparse"] = defaults.SPARSE_RATE_BESIDE_A_TRANSFORMER
    emissions: list[Part] = [Emission(features=name, rate=rates[name]) for name in matrices]
    if settings.gazetteer is not None:
        gazetteer = _gazetteer(settings.gazetteer, earlier)
        emissions.append(Emission(features=gazetteer, rate=defaults.GAZETTEER_RATE))
    if settings.context:
        emissions += _context()
    if settings.transformer:
        states = pretrained.states_of(settings.transformer, earlier)
        emissions.append(Emission(features=states, rate=defaults.TRANSFORMER_RATE))
    return encoder, emissions


def _encoder(settings: Evidence, text: Packed, earlier: Model | None) -> tuple[Encoder, list[str]]:
    """The encoder, and the names of the feature matrices that it will make."""
    if earlier is not None:
        return earlier.encoder, list(earlier.encoder.widths)
    matrices = ["sparse"]
    if text.vectors is not None:
        matrices.append("dense")
    encoder = TokenEncoder(word_vectors=settings.word_vectors)
    if not encoder.word_vectors:
        return TokenEncoder(), matrices
    return encoder, [*matrices, "word_vectors"]


def _context() -> list[Part]:
    """The rest of the sentence, and of the document."""
    # Other taggers start sooner.
    from distrolearn.features.context.encoder import DocumentContext
    from distrolearn.features.context.words_around import WordsAround

    words_around = WordsAround(reach=defaults.WORDS_AROUND)
    return [
        Emission(features=words_around, rate=defaults.WORDS_AROUND_RATE),
        Emission(features=DocumentContext(), rate=defaults.CONTEXT_RATE),
    ]


def gazetteer_to_save(setting: "Source | Gazetteer | None", model: Model) -> object:
    """What a file holds for the setting. A dict would repeat the phrases that the model has."""
    if not isinstance(setting, Mapping):
        return setting
    return _held_gazetteer(setting, model) or setting


def _gazetteer(source: "Source | Gazetteer", earlier: Model | None) -> "Gazetteer":
    """An update goes on with the model's own lists, and so needs no file."""
    from distrolearn.features.gazetteers.encoder import Gazetteer  # Others start sooner.

    if earlier is None:
        return source if isinstance(source, Gazetteer) else Gazetteer(source)
    held = _held_gazetteer(source, earlier)
    if held is None:
        raise ValueError("update needs the gazetteer that the model was trained with: use fit")
    return held


def _held_gazetteer(source: "Source | Gazetteer", model: Model) -> "Gazetteer | None":
    """The model's encoder that was made from this source, if it has one."""
    from distrolearn.features.gazetteers.encoder import Gazetteer, is_made_from

    for encoder in model.part_encoders_.values():
        if isinstance(encoder, Gazetteer) and is_made_from(encoder, source):
            return encoder
    return None
