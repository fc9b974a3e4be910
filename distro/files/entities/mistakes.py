"""A pipeline's wrong entities, each at its place in the gold file."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence

from distrolearn.document.entities import Entity, Offsets
from distrolearn.files.entities.gold import Gold
from distrolearn.metrics.mistakes import ErrorLog, Place


def log_text(
    log: ErrorLog, gold: Gold, number: int, spans: Sequence[Offsets], entities: Sequence[Entity]
) -> None:
    """Compare one of the texts. One that was rebuilt from words goes a sentence at a time."""
    text, row = gold.texts[number], gold.places[number]
    sentences, lines = gold.tokens[number], gold.lines[number]
    if sentences is None or lines is None:
        log.add_entities(text, spans, entities, Place([row.line], name=row.phrase()))
        return

    log.noun = "sentence"
    begins = [int(tokens[0, 0]) for tokens in sentences]
    wanted = defaultdict(list)
    found = defaultdict(list)
    for start, end, label in spans:
        begin = begins[bisect_right(begins, start) - 1]
        wanted[begin].append((start - begin, end - begin, label))
    for entity in entities:
        begin = begins[bisect_right(begins, entity.start) - 1]
        found[begin].append(entity._replace(start=entity.start - begin, end=entity.end - begin))

    first_word = 0
    for begin, tokens in zip(begins, sentences, strict=True):
        own_lines = lines[first_word : first_word + len(tokens)]
        place = Place(own_lines.tolist(), (tokens[:, 0] - begin).tolist())
        log.add_entities(text[begin : tokens[-1, 1]], wanted[begin], found[begin], place)
        first_word += len(tokens)
