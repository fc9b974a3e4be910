"""Finding the corpora that are not ours to ship, and making large ones of them."""

import gzip
import re
from itertools import cycle
from pathlib import Path

_NEW_WORD_EVERY = 20
_ID_AND_FORM = re.compile(rb"\d+\t[^\t]+")  # A multiword token's or an empty node's does not match.


def check_folder(data: Path) -> None:
    """Raise ValueError unless `--data` names a folder."""
    if not data.is_dir():
        raise ValueError(f"{data}: there is no such folder of corpora")


def find_split(data: Path | None, corpus: str, split: str) -> Path:
    """The file or folder `data/corpus/split`, with any ending such as `.conllu.gz`."""
    if data is None:
        raise FileNotFoundError(
            f"this needs the corpus {corpus}: pass --data DIR, where DIR holds {corpus}/{split}.*"
        )
    for path in sorted((data / corpus).glob(f"{split}*")):
        if path.name.partition(".")[0] == split:
            return path
    raise FileNotFoundError(f"this needs the corpus {corpus}: found no {data / corpus / split}.*")


def write_corpus(source: Path, target: Path, tokens: float) -> int:
    """Repeat a CoNLL-U file up to about this many tokens, and return the exact number.

    From the second copy on, every 20th word gets a suffix that no other has, so the vocabulary
    never stops growing.
    """
    text = source.read_bytes()
    if source.suffix == ".gz":
        text = gzip.decompress(text)
    sentences = [_cut_after_words(sentence + b"\n\n") for sentence in split_sentences(text)]
    written = 0
    with open(target, "wb") as file:
        for index, pieces in enumerate(cycle(sentences)):
            is_repeat = index >= len(sentences)
            file.write(_with_new_words(pieces, written) if is_repeat else b"".join(pieces))
            written += len(pieces) - 1
            if written >= tokens:
                break
    return written


def split_sentences(conllu: bytes) -> list[bytes]:
    """The blocks of lines between blank ones."""
    return conllu.strip().split(b"\n\n")


def _cut_after_words(sentence: bytes) -> list[bytes]:
    """A piece that ends in each word, and then the rest of the sentence."""
    pieces = [b""]
    for line in sentence.splitlines(keepends=True):
        if match := _ID_AND_FORM.match(line):
            pieces[-1] += line[: match.end()]
            pieces.append(line[match.end() :])
        else:
            pieces[-1] += line
    return pieces


def _with_new_words(pieces: list[bytes], words_before: int) -> bytes:
    """The sentence, where each 20th word of the whole file ends in its own number."""
    pieces = pieces.copy()
    first = -words_before % _NEW_WORD_EVERY
    for word in range(first, len(pieces) - 1, _NEW_WORD_EVERY):
        pieces[word] += b"%x" % (words_before + word)
    return b"".join(pieces)
