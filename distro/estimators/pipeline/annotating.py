"""Running the stages after the tokeniser over documents, a bounded run of sentences at a time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, starmap
from typing import TypeAlias

import numpy as np

from distrolearn.base.arrays import cuts, offsets_of, split_by_lengths
from distrolearn.base.errors import Renumbering
from distrolearn.base.threads import in_order
from distrolearn.base.types import IntArray
from distrolearn.document.document import Document
from distrolearn.document.rows import UNSPECIFIED
from distrolearn.estimators.parser.estimator import Parser
from distrolearn.estimators.pipeline import defaults, joined_tags, long_sentences, outputs, tagging
from distrolearn.estimators.pipeline.build import Predicts, Stages, is_thread_safe
from distrolearn.estimators.pipeline.corpus import column_of
from distrolearn.estimators.pipeline.joined_tags import WordTags
from distrolearn.estimators.pipeline.recognising import beside, find_entities
from distrolearn.features.packing import Packed, pack_strings
from distrolearn.features.sharing import sharing

Columns: TypeAlias = dict[str, list[str]]
"""Each word's value in some columns of CoNLL-U."""

TOKEN_COLUMNS = ("form", *WordTags._fields)
"""What a token holds for a lemmatiser or a parser."""

_NUMERALS = np.array([str(head) for head in range(defaults.MOST_WORDS + 1)], object)


@dataclass(frozen=True)
class Annotator:
    """Trained stages at work.

    Attributes:
        keep: Whether the tags and lemmas that words already have stay, and a document's entities.
    """

    stages: Stages
    keep: bool = False

    def fill(self, documents: Sequence[Document], jobs: int) -> None:
        """Write into these documents all that the stages predict."""
        if self.stages.recognizer is None or not self.stages.fill_columns:
            self._fill(documents, jobs)
            return
        with sharing():  # The recogniser comes after all runs, so their states must be kept.
            self._fill(documents, jobs)

    def _fill(self, documents: Sequence[Document], jobs: int) -> None:
        predicted = self.predict(documents, jobs)
        start = 0
        for document in documents if predicted else ():
            stop = start + len(document.columns["form"])
            for name, values in predicted.items():
                document.columns[name] = values[start:stop]
            start = stop
        if self.stages.recognizer is not None:
            found = find_entities(self.stages.recognizer, documents, jobs)
            for document, entities in zip(documents, found, strict=True):
                document.entities = beside(document.entities, entities) if self.keep else entities

    def predict(self, documents: Sequence[Document], jobs: int) -> Columns:
        """The columns that the stages fill, for the documents end to end."""
        if not self.stages.fill_columns:
            return {}
        lengths = np.concatenate([document.lengths for document in documents])
        pieces = lengths
        if lengths.max(initial=0) > defaults.MOST_WORDS:
            pieces = np.concatenate(list(map(long_sentences.piece_lengths, documents)))
        starts = offsets_of(pieces)
        sentences = offsets_of(lengths).searchsorted(starts, "right") - 1
        given = {name: column_of(documents, name) for name in self._columns_read}

        def predict_run(run: slice) -> Columns:
            words = slice(starts[run.start], starts[run.stop])
            own = {name: values[words] for name, values in given.items()}
            with Renumbering(sentences[run]), sharing():
                return self._predict_run(own, pieces[run])

        runs = starmap(slice, pairwise(cuts(pieces, defaults.WORDS_AT_ONCE)))
        shares_work = all(map(is_thread_safe, self.stages[1:]))
        predicted: Columns = defaultdict(list)
        for columns in in_order(predict_run, runs, jobs if shares_work else 1):
            for name, values in columns.items():
                predicted[name] += values
        if self.stages.parser is not None and pieces is not lengths:
            long_sentences.join_trees(predicted["head"], predicted["deprel"], lengths, pieces)
        return predicted

    @property
    def _columns_read(self) -> tuple[str, ...]:
        if self.keep:
            return (*TOKEN_COLUMNS, "lemma")
        return TOKEN_COLUMNS if self.stages.tagger is None else ("form",)

    def _predict_run(self, given: Columns, lengths: IntArray) -> Columns:
        _, tagger, lemmatizer, parser, _ = self.stages
        predicted = {} if tagger is None else self._tag(tagger, given, lengths)
        known = given | predicted
        if lemmatizer is not None:
            found = lemmatizer.predict(split_by_lengths(tokens_of(known), lengths))
            lemmas = outputs.strings("lemmatizer", found, lengths)
            predicted["lemma"] = _where_unspecified(given["lemma"], lemmas) if self.keep else lemmas
        if parser is not None:
            predicted["head"], predicted["deprel"] = _parse(parser, known, lengths)
        return predicted

    def _tag(self, tagger: Predicts, given: Columns, lengths: IntArray) -> Columns:
        if self.keep:
            own = list(map(WordTags, given["upos"], given["xpos"], given["feats"]))
            tags = tagging.tag_around(tagger, given["form"], lengths, own)
        else:
            tags = tagging.tag(tagger, given["form"], lengths)
        columns = joined_tags.as_columns(tags)
        return {name: columns[name] for name in tagging.columns_of(tagger)}


def tokens_of(columns: Columns) -> list[tuple[str, ...]]:
    """(words,): each one's `TOKEN_COLUMNS`, with "_" for those that are not among these."""
    return list(zip(*_token_columns(columns), strict=True))


def _token_columns(columns: Columns) -> list[list[str]]:
    blank = [UNSPECIFIED] * len(columns["form"])
    return [columns.get(name, blank) for name in TOKEN_COLUMNS]


def _parse(parser: Predicts, known: Columns, lengths: IntArray) -> tuple[list[str], list[str]]:
    """HEAD and DEPREL."""
    if type(parser) is Parser:  # It needs neither a tuple for each word nor checks.
        packed = list(map(pack_strings, _token_columns(known)))
        trees = parser.predict_packed(Packed(lengths, len(known["form"]), packed))
        names = np.array(trees.relations.names, object)
        return _NUMERALS[trees.heads].tolist(), names[trees.relations.ids].tolist()
    found = parser.predict(split_by_lengths(tokens_of(known), lengths))
    heads, relations = outputs.trees(found, lengths)
    return _NUMERALS[heads].tolist(), relations


def _where_unspecified(given: list[str], predicted: list[str]) -> list[str]:
    return [new if old == UNSPECIFIED else old for old, new in zip(given, predicted, strict=True)]
