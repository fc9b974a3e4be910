"""WordPiece, Unigram and BPE vocabularies, brought into one form.

In that form a piece is plain bytes, and starts with a space if it starts a word.
"""

import json
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.errors import DataWarning
from distrolearn.base.types import FloatArray
from distrolearn.features.hub import TOKENIZER, HubError, HubModel
from distrolearn.features.word_pieces.normaliser import Normaliser
from distrolearn.features.word_pieces.splitting import LONGEST_PIECE, NEVER

_BERT_VOCABULARY = "vocab.txt"
_BERT_SETTINGS = "tokenizer_config.json"
_BPE_VOCABULARY = "vocab.json"
_BPE_MERGES = "merges.txt"
_SENTENCEPIECE_SPACE = "▁"
_NORMALISERS = {
    *("BertNormalizer", "Lowercase", "NFKC", "NFKD", "Precompiled", "StripAccents"),
    # These only group others, mark where words start, or change few words.
    *("Sequence", "ByteLevel", "Prepend", "Replace", "Strip", "NFC", "NFD", "Nmt"),
}

Settings = Mapping[str, Any]
"""An object of a tokeniser's JSON."""


class PieceVocabulary(NamedTuple):
    """How a tokeniser splits words.

    Attributes:
        rows: Each piece's row of the model's table.
        costs: (pieces,) float32 in the same order, as `Splitter` has them.
    """

    algorithm: str
    rows: dict[bytes, int]
    costs: FloatArray
    normaliser: Normaliser


def read_vocabulary(model: HubModel) -> PieceVocabulary:
    """From the model's tokenizer.json, or else the files that older models have in its place."""
    readers: dict[str, Callable[[Path], Settings]] = {
        TOKENIZER: _read_json,
        _BERT_VOCABULARY: partial(_read_bert, model),
        _BPE_VOCABULARY: partial(_read_bpe, model),
    }
    for filename, read in readers.items():
        path = model.optional_file(filename)
        if path is None:
            continue
        try:
            tokenizer = read(path)
            _warn_of_unknown_normalisers(tokenizer, path)
            return _vocabulary_of(tokenizer)
        except HubError:
            raise
        except KeyError as error:
            raise HubError(f"{path} is no vocabulary: it lacks the key {error!s:.40}") from None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise HubError(f"{path} is no vocabulary that can be read: {error!s:.200}") from None
    raise HubError(
        f"the pretrained model {model} has no {TOKENIZER}: load its tokeniser with transformers, "
        "write that beside the weights with save_pretrained, and name the folder"
    )


def _read_json(path: Path) -> Settings:
    settings: Settings = json.loads(path.read_bytes())
    return settings


def _read_lines(path: Path) -> list[str]:
    """Only a newline ends one, since a piece may be any other separator of Unicode's."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise HubError(f"{path} is not in UTF-8: save it so, or fetch it again") from None
    return [line.strip(" \t") for line in text.split("\n")]


def _read_bert(model: HubModel, path: Path) -> Settings:
    """A list of pieces, as the tokenizer.json that it stands for."""
    pieces = _read_lines(path)
    settings_path = model.optional_file(_BERT_SETTINGS)
    settings = _read_json(settings_path) if settings_path else {}
    # With no word on it, the pieces tell: only those such as [CLS] have capitals if it is uncased.
    is_uncased = not any(piece[:1].isupper() for piece in pieces)
    return {
        "normalizer": {
            "type": "BertNormalizer",
            "lowercase": settings.get("do_lower_case", is_uncased),
            "strip_accents": settings.get("strip_accents"),
            "handle_chinese_chars": settings.get("tokenize_chinese_chars", True),
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {
            "continuing_subword_prefix": "##",
            "vocab": {piece: row for row, piece in enumerate(pieces) if piece},
        },
    }


def _read_bpe(model: HubModel, path: Path) -> Settings:
    """GPT-2's pieces and merges, as the tokenizer.json that they stand for."""
    merges_path = model.file(_BPE_MERGES)
    merges = [line for line in _read_lines(merges_path) if line and not line.startswith("#version")]
    if not merges:
        raise HubError(f"{merges_path} has no merges")
    return {
        "pre_tokenizer": {"type": "ByteLevel"},
        "model": {"vocab": _read_json(path), "merges": merges},
    }


def _vocabulary_of(tokenizer: Settings) -> PieceVocabulary:
    steps = {
        step["type"]: step
        for stage in ("normalizer", "pre_tokenizer")
        for step in _steps(tokenizer.get(stage))
    }
    model = tokenizer["model"]
    algorithm, numbered, cost_of = _pieces(model)
    special = {token["id"] for token in tokenizer.get("added_tokens") or () if token.get("special")}

    as_bytes = _decoder(model, steps, numbered)
    rows: dict[bytes, int] = {}
    costs = []
    for piece, row in numbered.items():
        if type(row) is not int or row < 0:
            raise ValueError(f"the piece {piece!r:.40} has the number {row!r:.40}")
        spelling = as_bytes(piece)
        can_occur = 0 < len(spelling) <= LONGEST_PIECE and b"\0" not in spelling
        if can_occur and row not in special and spelling not in rows:
            rows[spelling] = row
            costs.append(cost_of.get(piece, NEVER))
    if not rows:
        raise ValueError("it has no pieces")
    return PieceVocabulary(algorithm, rows, np.array(costs, np.float32), _normaliser(steps))


def _pieces(model: Settings) -> tuple[str, Mapping[str, int], Mapping[str, float]]:
    """The algorithm, which old files do not name, and each piece's row and cost."""
    vocabulary = model["vocab"]
    if isinstance(vocabulary, list):
        rows = {piece: row for row, (piece, _) in enumerate(vocabulary)}
        return "Unigram", rows, {piece: -score for piece, score in vocabulary}
    if "merges" not in model:
        return "WordPiece", vocabulary, {}
    ranks: dict[str, float] = {}
    for rank, merge in enumerate(model["merges"]):
        pair = merge.split(" ") if isinstance(merge, str) else merge
        piece = "".join(pair)
        if piece not in vocabulary and not model.get("continuing_subword_prefix"):
            raise ValueError(f"its merge {merge!r:.40} makes none of its pieces")
        ranks.setdefault(piece, rank)
    return "BPE", vocabulary, ranks


def _steps(stage: Settings | None) -> Iterator[Settings]:
    """The steps of a normaliser or a pre-tokeniser, out of any sequences that hold them."""
    if stage is None:
        return
    yield stage
    for step in stage.get("normalizers") or stage.get("pretokenizers") or ():
        yield from _steps(step)


def _warn_of_unknown_normalisers(tokenizer: Settings, path: Path) -> None:
    kinds = {step["type"] for step in _steps(tokenizer.get("normalizer"))}
    if unknown := kinds - _NORMALISERS:
        warnings.warn(
            f"{path} has the unknown normaliser {min(unknown)!r:.40}, which is left out, so words "
            "may get the wrong pieces: normalise the words yourself, or choose another model",
            DataWarning,
            stacklevel=2,
        )


def _normaliser(steps: Mapping[str, Settings]) -> Normaliser:
    bert = steps.get("BertNormalizer", {})
    strips_accents = bert.get("strip_accents")
    if strips_accents is None:
        strips_accents = bert.get("lowercase")
    return Normaliser(
        # SentencePiece's precompiled map is NFKC with a few additions.
        compatibility=bool(steps.keys() & {"NFKC", "NFKD", "Precompiled"}),
        lower_case=bool(bert.get("lowercase")) or "Lowercase" in steps,
        strip_accents=bool(strips_accents) or "StripAccents" in steps,
        strip_controls=bool(bert),
        isolate_punctuation=bool(steps.keys() & {"BertPreTokenizer", "Whitespace"}),
        isolate_ideographs=bool(bert.get("handle_chinese_chars")),
    )


def _decoder(
    model: Settings, steps: Mapping[str, Settings], pieces: Mapping[str, int]
) -> Callable[[str], bytes]:
    """From a piece as the vocabulary writes it to its bytes."""
    prefix = model.get("continuing_subword_prefix")
    if model.get("end_of_word_suffix") or (prefix and "merges" in model):
        raise ValueError("this is a BPE that marks the ends or insides of words, not their starts")
    if "ByteLevel" in steps:
        return _from_byte_level
    if prefix:
        return partial(_from_word_piece, prefix)
    if any(piece.startswith(_SENTENCEPIECE_SPACE) for piece in pieces):
        return _from_sentencepiece
    raise ValueError("its pieces do not show where words start")


def _from_word_piece(prefix: str, piece: str) -> bytes:
    return (piece.removeprefix(prefix) if piece.startswith(prefix) else f" {piece}").encode()


def _from_sentencepiece(piece: str) -> bytes:
    return piece.replace(_SENTENCEPIECE_SPACE, " ").encode()


def _from_byte_level(piece: str) -> bytes:
    """Empty for a piece that was added as plain text, and so is in no such alphabet."""
    try:
        return bytes(map(_byte_level_alphabet().__getitem__, piece))
    except KeyError:
        return b""


@cache
def _byte_level_alphabet() -> Mapping[str, int]:
    """A visible byte is written as in Latin-1, and the others as the characters after those."""
    visible = [byte for byte in range(256) if chr(byte).isprintable() and chr(byte) != " "]
    others = [byte for byte in range(256) if byte not in visible]
    alphabet = {chr(byte): byte for byte in visible}
    return alphabet | {chr(256 + place): byte for place, byte in enumerate(others)}
