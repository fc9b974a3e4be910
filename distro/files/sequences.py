"""Any model that gives each word a tag, at work on files of tagged text a chunk at a time."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from distrolearn.base.arrays import offsets_of, split_by_lengths
from distrolearn.base.errors import NoOutputError
from distrolearn.base.strings import split_packed
from distrolearn.base.threads import count_jobs, in_order
from distrolearn.base.types import FloatArray, IntArray, Label, Report, Token
from distrolearn.datasets.feature_cells import tokens_from
from distrolearn.datasets.formats.chunks import Chunk
from distrolearn.datasets.formats.clues import HALF
from distrolearn.datasets.formats.layout import JSON
from distrolearn.datasets.formats.parsed_chunk import ParsedChunk
from distrolearn.datasets.formats.tagged import TaggedFile, blank_column, is_blank, no_words
from distrolearn.datasets.messages import quote, warn
from distrolearn.estimators.doubt import confidence_in, per_word
from distrolearn.estimators.tagger.tag_names import is_number
from distrolearn.features.packing import Packed
from distrolearn.features.tags import Tags
from distrolearn.features.tokens.words import WordFeatures
from distrolearn.files.adapter import LabelAdapter, ReadOptions, SentenceAdapter
from distrolearn.files.columns import Columns, open_for, read_text
from distrolearn.files.joined_labels import Projection, column_scores
from distrolearn.files.places import locating, places_in
from distrolearn.files.searches import Searches, k_best_lines
from distrolearn.files.tag_column import TagColumn
from distrolearn.files.tagged_summaries import FileRead, say_what_words_were_read, span_remark
from distrolearn.metrics.labels import LabelMetrics
from distrolearn.metrics.notation import Notation, count_tags
from distrolearn.metrics.rates import ratio
from distrolearn.metrics.tag_mistakes import Tagging, TagLog, WeighedSpans

if TYPE_CHECKING:
    from distrolearn.estimators.tagger.explaining import Explanation
    from distrolearn.files.picks import Picks

_STEPS = 1000  # A probability is written with three decimals, as one of so many ready strings.
_PROBABILITIES = [f"{step / _STEPS:.3f}" for step in range(_STEPS + 1)]
_CONFIDENCE = "misc:Confidence"


class _Scored(NamedTuple):
    """The counts of one chunk, whether it had any gold tag, and how often it had each.

    Attributes:
        tagging: What the error log needs, if there is one.
    """

    parsed: ParsedChunk
    metrics: LabelMetrics
    has_tags: bool
    gold_counts: Counter[str]
    tagging: Tagging | None


class SequenceAdapter(LabelAdapter, SentenceAdapter):
    """Tags and scores files of any format that `read_tagged` takes.

    Args:
        tags: The model's.
        columns: Where its training data had the tags and the inputs.
        words: Its built-in features of words, if it has them.

    Attributes:
        tag_names: What is written for each id of a tag.
        unlabelled: What a gold file holds for a word that has no tag.
        temperature: Divides scores to give probabilities, or None if there are none.
        words_are_instances: Whether the model labels each word by itself.
        reach: How many words on either side of a chunk the model reads.
        spans: As `LabelMetrics` takes it.
    """

    flags = (
        *("header", "sentence", "word", "label", "inputs", "tag_names"),
        *("confidence", "k_best", "keep", "errors", "least_sure"),
    )
    unlabelled: Label | None
    temperature: float | None
    words_are_instances = False
    reach = 0
    spans: Notation | bool = True

    def __init__(
        self,
        model: Any,
        options: ReadOptions,
        *,
        tags: Sequence[Label],
        columns: Columns,
        words: WordFeatures | None,
    ) -> None:
        super().__init__(model, options)
        self._label = columns.label
        self._inputs = columns.inputs_to_read(options.inputs)
        self._column = TagColumn(tags, columns.label, self._inputs, options)
        self.tag_names = self._column.names
        self._words = words

    @abstractmethod
    def searches(self, text: Packed, allowed: Tags | None = None) -> Searches:
        """The model's searches over this text, among the tags that are allowed."""

    @abstractmethod
    def explain(self, tokens: Sequence[Token], position: int) -> "Explanation":
        """What each feature adds to one token's tag against the runner-up."""

    def open(self, path: str) -> TaggedFile:
        return self._open(path, labelled=self.options.keep)

    def chunks_of(self, file: TaggedFile) -> Iterator[Chunk]:
        label = self._column.find(file.layout, scoring=True) if self.options.keep else None
        yield from file.chunks(label, self._inputs, reach=self.reach)

    def instances(self, chunk: Chunk) -> Sequence[Any]:
        text = read_text(chunk.parse(), self._inputs)
        tokens = list(text.tokens())
        return tokens if self.words_are_instances else split_by_lengths(tokens, text.lengths)

    def predict(self, chunk: Chunk) -> bytes:
        parsed = chunk.parse()
        k = self.options.k_best
        if not len(parsed.lines):
            return b"" if k else self._without_words(parsed)
        with self._locating(parsed):
            searches = self._searches_in(parsed)
            if k:
                first_lines = parsed.lines[offsets_of(searches.lengths)[:-1]]
                return k_best_lines(searches.paths(k, self.temperature or 1.0), first_lines)
            return self._tagged(parsed, searches)

    def picks(self, chunk: Chunk, n: int) -> "Picks":
        from distrolearn.files.sentence_picks import pick_sentences

        assert self.temperature is not None
        parsed = chunk.parse()
        if not len(parsed.lines):
            return pick_sentences(parsed, self._without_words(parsed), np.zeros(0), n)
        with self._locating(parsed):
            searches = self._searches_in(parsed)
            written = self._tagged(parsed, searches)
            surprisals = searches.surprisals(self.temperature)
        if self.words_are_instances:
            surprisals = np.add.reduceat(surprisals, offsets_of(parsed.lengths)[:-1])
        return pick_sentences(parsed, written, per_word(surprisals, parsed.lengths), n)

    def metrics(self, path: str) -> LabelMetrics:
        log = TagLog(self.named(self.tag_names), self.spans) if self.options.errors else None
        self.error_log = log
        total = LabelMetrics()
        first = None
        has_tags = False
        gold_counts = Counter[str]()
        file = self._open(path, labelled=True)
        label = self._column.find(file.layout, scoring=True)
        chunks = file.chunks(label, self._inputs, reach=self.reach)
        for scored in in_order(self._score, chunks, count_jobs(self.options.jobs)):
            if scored is not None:
                first = first or scored.parsed
                has_tags |= scored.has_tags
                total += scored.metrics
                gold_counts += scored.gold_counts
                if log and scored.tagging:
                    log.add_tagging(scored.tagging)
        if first is None:
            raise no_words(path)
        if not has_tags:
            raise blank_column(first, label)
        self._describe(file, label, total, gold_counts)
        return total

    def report(self, metrics: LabelMetrics) -> Report:
        report = metrics.report()
        label = str(self.options.label or self._column.conll_label)
        return {"accuracy": report["accuracy"]} | column_scores(metrics, label) | report

    def tokens(self, arguments: Sequence[str]) -> list[Token]:
        """A sentence typed as one argument, or as one a token. Inputs follow a word after "/"."""
        words = arguments[0].split() if len(arguments) == 1 else list(arguments)
        if not self._inputs:
            return words
        tokens = [tuple(word.rsplit("/", len(self._inputs))) for word in words]
        for word, token in zip(words, tokens, strict=True):
            if len(token) <= len(self._inputs):
                form = "WORD" + "/INPUT" * len(self._inputs)
                raise ValueError(f"this model reads each token as {form}, not {word!r}")
        return tokens_from(list(zip(*tokens, strict=True)), self._inputs) if tokens else []

    def named(self, tags: Sequence[str]) -> Sequence[str]:
        """What a report calls these tags."""
        return tags

    def weighed_spans(self, searches: Any) -> WeighedSpans | None:
        """The spans of the best paths of its `searches`, if the model has their probabilities."""
        return None

    def why_no_output(self) -> str:
        """What to say of a sentence that the model cannot tag."""
        if self.options.keep:
            return "no output of the model agrees with the tags of this sentence"
        return "this sentence has no possible output"

    def _open(self, path: str, *, labelled: bool) -> TaggedFile:
        label = self.options.label or self._label
        columns = Columns(None if label is None else str(label), self._inputs)
        watch = None if labelled else self._prose_watch
        reading = {"labelled": labelled, "size": self.chunk_bytes, "watch": watch}
        return open_for(self.model, path, columns, self.options, **reading)

    def _describe(
        self, file: TaggedFile, label: str, metrics: LabelMetrics, gold_counts: Counter[str]
    ) -> None:
        """Say what was read, and warn if it is not what the model learned."""
        report = metrics.report(confusions=0)
        words = report["tokens"] + report.get("unlabelled", 0)
        counts = report["sentences"], words, len(gold_counts)
        say_what_words_were_read([FileRead.of(file)], *counts, span_remark(report.get("scheme")))

        own_tags = set(self._column.projection(file.layout, label, scoring=True).names)
        own_tags.update(self.named(list(own_tags)))
        unknown = [name for name, _ in gold_counts.most_common() if name not in own_tags]
        share = ratio(sum(gold_counts[name] for name in unknown), gold_counts.total())
        if share > HALF:
            advice = "name the column that it learned with --label"
            if all(map(is_number, unknown)):
                advice = f"name the tags with --tag-names, or {advice}"
            warn(
                file.layout.path,
                f"{share:.0%} of the labels in {file.layout.phrase(label)} are unknown to the "
                f"model, such as {quote(unknown[0])}; {advice}",
            )

    def _searches_in(self, parsed: ParsedChunk) -> Searches:
        """Those over a chunk to predict for, among the tags that it is to keep."""
        kept = None
        if self.options.keep:
            kept = self._column.kept(parsed, self._column.find(parsed.layout, scoring=True))
        return self.searches(read_text(parsed, self._inputs), kept)

    def _without_words(self, parsed: ParsedChunk) -> bytes:
        """The chunk may hold a header or a document's mark, which gain their columns as ever."""
        if parsed.layout.is_conll or parsed.layout.format == JSON:
            return parsed.write({})
        label = self._column.find(parsed.layout, scoring=self.options.keep)
        specs = [label, _CONFIDENCE] if self.options.confidence else [label]
        return parsed.write({spec: ([], np.zeros(0, np.int64)) for spec in specs})

    def _tagged(self, parsed: ParsedChunk, searches: Searches) -> bytes:
        label = self._column.find(parsed.layout, scoring=self.options.keep)
        projection = self._column.projection(parsed.layout, label, scoring=False)
        ids = projection.ids[searches.best_tags()]
        columns = {label: (projection.names, ids)}
        confidence = None
        if self.options.confidence:
            confidence = self._confidence(searches, projection, ids)
        if confidence is not None:
            steps = np.rint(confidence * _STEPS).astype(np.int32)
            columns[_CONFIDENCE] = _PROBABILITIES, steps
        return parsed.write(columns)

    def _score(self, chunk: Chunk) -> _Scored | None:
        """None if the chunk has no words."""
        parsed = chunk.parse()
        if not len(parsed.lines):
            return None
        label = self._column.find(parsed.layout, scoring=True)
        column = parsed.column(label)
        projection = self._column.projection(parsed.layout, label, scoring=True)
        gold = self._column.gold(column, parsed.layout, label, self.unlabelled)
        with self._locating(parsed):
            text = read_text(parsed, self._inputs)
            searches = self.searches(text)
            ids = projection.ids[searches.best_tags()]
            confidence = self._confidence(searches, projection, ids)
            spans = self.weighed_spans(searches) if self.options.errors else None
        metrics = LabelMetrics(spans=self.spans)
        sides = self.named(gold.names), gold.ids, self.named(projection.names), ids
        known = self._words.knows(text) if self._words else None
        metrics.add(*sides, parsed.lengths, known=known, confidence=confidence)
        tagging = None
        if self.options.errors:
            words = split_packed(text.columns[0])
            tagging = Tagging(words, parsed.lengths, *sides, confidence, spans, parsed.lines)
        gold_counts = count_tags(gold.names, gold.ids)
        return _Scored(parsed, metrics, not is_blank(column), gold_counts, tagging)

    def _confidence(
        self, searches: Searches, projection: Projection, ids: IntArray
    ) -> FloatArray | None:
        """(tokens,): the probability of each token's value, if the model has probabilities."""
        if self.temperature is None:
            return None
        values = None if projection.names is self.tag_names else projection.ids
        return confidence_in(ids, searches.marginals(self.temperature), values)

    @contextmanager
    def _locating(self, parsed: ParsedChunk) -> Iterator[None]:
        """A block whose errors name a line of the file, and not a sentence of the chunk."""
        places = places_in(parsed, of_words=self.words_are_instances)
        with locating(places):
            try:
                yield
            except NoOutputError as error:
                raise places.error(error.instance, self.why_no_output()) from None
