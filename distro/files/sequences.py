"""Any model that gives each word a tag, at work on files of tagged text a chunk at a time."""

import json
from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from distrolearn.base.arrays import offsets_of, split_by_lengths
from distrolearn.base.errors import DataError, NoOutputError
from distrolearn.base.strings import split_packed
from distrolearn.base.threads import count_jobs, in_order
from distrolearn.base.types import FloatArray, IntArray, Label, Report, Token
from distrolearn.datasets.column_specs import underscore_is_a_tag
from distrolearn.datasets.feature_cells import tokens_from
from distrolearn.datasets.formats.chunks import Chunk
from distrolearn.datasets.formats.clues import HALF
from distrolearn.datasets.formats.layout import Layout
from distrolearn.datasets.formats.parsed_chunk import ParsedChunk
from distrolearn.datasets.formats.tagged import TaggedFile, blank_column, is_blank, no_words
from distrolearn.datasets.messages import quote, warn
from distrolearn.estimators.tagger.tag_names import is_number, names_of_tags
from distrolearn.features.packing import Packed
from distrolearn.features.tags import Tags
from distrolearn.features.tokens.words import WordFeatures
from distrolearn.files.adapter import LabelAdapter, ReadOptions, SentenceAdapter
from distrolearn.files.columns import BLANK, Columns, open_for, read_text
from distrolearn.files.joined_labels import Projection, as_scored, column_scores, values_in
from distrolearn.files.places import locating, places_in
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
_NO_COLUMN = "0"  # Columns count from 1, so `Layout.adapt` picks one by the look of the tags.

_Path: TypeAlias = tuple[Sequence[Label], float, float | None]


class Searches(Protocol):
    """The searches over some sentences. The tagger's `Lattice` has them."""

    lengths: IntArray

    def best_tags(self) -> IntArray:
        """(tokens,): the best path, as ids into the adapter's `tag_names`."""

    def marginals(self, temperature: float) -> Iterator[FloatArray]:
        """The probability of each tag (tokens, tags), for a run of sentences at a time."""

    def paths(self, k: int, temperature: float) -> Sequence[Sequence[_Path]]:
        """Each sentence's k best paths, as (tags, score, probability)."""

    def surprisals(self, temperature: float) -> FloatArray:
        """(instances,): -log P of each one's best path."""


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
        self.tag_names = list(map(str, tags))
        self._tags = dict(zip(self.tag_names, tags, strict=True))
        self._label = columns.label
        self._conll_label = columns.label or _label_with_features(self._tags)
        self._inputs = columns.inputs_to_read(options.inputs)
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
        label = self._label_column(file.layout, scoring=True) if self.options.keep else None
        yield from file.chunks(label, self._inputs, reach=self.reach)

    def instances(self, chunk: Chunk) -> Sequence[Any]:
        text = read_text(chunk.parse(), self._inputs)
        tokens = list(text.tokens())
        return tokens if self.words_are_instances else split_by_lengths(tokens, text.lengths)

    def predict(self, chunk: Chunk) -> bytes:
        parsed = chunk.parse()
        if not len(parsed.lines):
            return b"" if self.options.k_best else parsed.write({})
        label = self._label_column(parsed.layout, scoring=self.options.keep)
        kept = self._kept_tags(parsed, label) if self.options.keep else None
        with self._locating(parsed):
            searches = self.searches(read_text(parsed, self._inputs), kept)
            if self.options.k_best:
                return self._k_best_lines(parsed, searches, self.options.k_best)
            return self._tagged(parsed, searches, label)

    def picks(self, chunk: Chunk, n: int) -> "Picks":
        from distrolearn.estimators.doubt import per_word
        from distrolearn.files.sentence_picks import pick_sentences

        assert self.temperature is not None
        parsed = chunk.parse()
        label = self._label_column(parsed.layout, scoring=self.options.keep)
        if not len(parsed.lines):  # It may hold the header, which gains its columns all the same.
            nothing: tuple[list[str], IntArray] = [], np.zeros(0, np.int64)
            specs = [label, _CONFIDENCE] if self.options.confidence else [label]
            written = parsed.write(dict.fromkeys(specs, nothing))
            return pick_sentences(parsed, written, np.zeros(0), n)
        kept = self._kept_tags(parsed, label) if self.options.keep else None
        with self._locating(parsed):
            searches = self.searches(read_text(parsed, self._inputs), kept)
            written = self._tagged(parsed, searches, label)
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
        label = self._label_column(file.layout, scoring=True)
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
        label = str(self.options.label or self._conll_label)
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

        own_tags = set(self._projection(file.layout, label, scoring=True).names)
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

    def _tagged(self, parsed: ParsedChunk, searches: Searches, label: str) -> bytes:
        projection = self._projection(parsed.layout, label, scoring=False)
        ids = projection.ids[searches.best_tags()]
        columns = {label: (projection.names, ids)}
        confidence = None
        if self.options.confidence:
            confidence = self._confidence(searches, projection, ids)
        if confidence is not None:
            steps = np.rint(confidence * _STEPS).astype(np.int32)
            columns[_CONFIDENCE] = _PROBABILITIES, steps
        return parsed.write(columns)

    def _k_best_lines(self, parsed: ParsedChunk, searches: Searches, k: int) -> bytes:
        """A line of JSON for each sentence."""
        first_lines = parsed.lines[offsets_of(searches.lengths)[:-1]].tolist()
        by_sentence = searches.paths(k, self.temperature or 1.0)
        lines = []
        for line, paths in zip(first_lines, by_sentence, strict=True):
            records: list[Report] = [
                {"tags": tags, "score": score, "probability": probability}
                for tags, score, probability in paths
            ]
            lines.append(json.dumps({"line": line, "paths": records}) + "\n")
        return "".join(lines).encode()

    def _score(self, chunk: Chunk) -> _Scored | None:
        """None if the chunk has no words."""
        parsed = chunk.parse()
        if not len(parsed.lines):
            return None
        label = self._label_column(parsed.layout, scoring=True)
        column = parsed.column(label)
        projection = self._projection(parsed.layout, label, scoring=True)
        if self._part(parsed.layout, label) is None:
            gold = Tags.from_column(column, self.unlabelled)
        else:
            gold = Tags.from_column(column, None if underscore_is_a_tag(label) else BLANK)
            gold = gold._replace(names=as_scored(label, gold.names))
        if self.options.tag_names:
            gold = gold._replace(names=names_of_tags(self.options.tag_names, gold.names))
        text = read_text(parsed, self._inputs)
        with self._locating(parsed):
            searches = self.searches(text)
            ids = projection.ids[searches.best_tags()]
            confidence = self._confidence(searches, projection, ids)
            spans = self.weighed_spans(searches) if self.options.errors else None
        metrics = LabelMetrics(spans=self.spans)
        metrics.add(
            self.named(gold.names),
            gold.ids,
            self.named(projection.names),
            ids,
            parsed.lengths,
            known=self._words.knows(text) if self._words else None,
            confidence=confidence,
        )
        tagging = None
        if self.options.errors:
            words = split_packed(text.columns[0])
            sides = self.named(gold.names), gold.ids, self.named(projection.names), ids
            tagging = Tagging(words, parsed.lengths, *sides, confidence, spans, parsed.lines)
        gold_counts = count_tags(gold.names, gold.ids)
        return _Scored(parsed, metrics, not is_blank(column), gold_counts, tagging)

    def _confidence(
        self, searches: Searches, projection: Projection, ids: IntArray
    ) -> FloatArray | None:
        """(tokens,): the probability of each token's value, if the model has probabilities."""
        if self.temperature is None:
            return None
        confidence = np.empty(len(ids))
        start = 0
        for marginals in searches.marginals(self.temperature):
            stop = start + len(marginals)
            if projection.names is self.tag_names:
                confidence[start:stop] = marginals[np.arange(len(marginals)), ids[start:stop]]
            else:
                agrees = np.equal.outer(ids[start:stop], projection.ids)  # (tokens, tags)
                confidence[start:stop] = marginals.sum(1, where=agrees)
            start = stop
        return confidence.clip(0, 1)

    def _label_column(self, layout: Layout, *, scoring: bool) -> str:
        """Where this file has the tags, or is to have them."""
        if self.options.label:
            return layout.name(self.options.label)
        label = self._label or _guessed_column(layout, self._tags)
        return layout.adapt(label, inputs=self._inputs, labels=self._tags, scoring=scoring)

    def _part(self, layout: Layout, label: str) -> int | None:
        """Which half of the model's joined label this column is, if either."""
        return layout.part_of(self._conll_label, label) if self._conll_label else None

    def _projection(self, layout: Layout, label: str, *, scoring: bool) -> Projection:
        """What each of the model's tags is in this column: itself, or one half of it."""
        part = self._part(layout, label)
        if part is None:
            return Projection(self.tag_names, np.arange(len(self.tag_names), dtype=np.int32))
        values = values_in(self.tag_names, layout.name(self._conll_label), part)
        return Projection.of(as_scored(label, values) if scoring else values)

    def _kept_tags(self, parsed: ParsedChunk, label: str) -> Tags:
        """The tags that the file already has, as the model knows them."""
        if self._part(parsed.layout, label) is not None:
            raise ValueError(f"--keep keeps whole tags, and {label} is half of one: drop --label")
        kept = Tags.from_column(parsed.column(label), BLANK)
        unknown = set(kept.names) - set(self._tags)
        if unknown:
            name = min(unknown)
            line = parsed.lines[np.argmax(kept.ids == kept.names.index(name))]
            raise DataError(parsed.layout.path, line, f"the model has no tag {name!r} to keep")
        return Tags([self._tags[name] for name in kept.names], kept.ids)

    @contextmanager
    def _locating(self, parsed: ParsedChunk) -> Iterator[None]:
        """A block whose errors name a line of the file, and not a sentence of the chunk."""
        places = places_in(parsed, of_words=self.words_are_instances)
        with locating(places):
            try:
                yield
            except NoOutputError as error:
                raise places.error(error.instance, self.why_no_output()) from None


def _guessed_column(layout: Layout, tags: Collection[str]) -> str:
    """The column for a model that names none, as one trained from Python need not."""
    if not layout.is_conll:
        return layout.default_label
    return _label_with_features(tags) or _NO_COLUMN


def _label_with_features(tags: Collection[str]) -> str | None:
    """The columns of CoNLL-U that these tags come from, if they have features."""
    if not any("=" in tag for tag in tags):
        return None
    # Tags such as Case=Ine|Number=Sing, or else such as NOUN|Case=Ine.
    only_features = all(tag == BLANK or "=" in tag.partition("|")[0] for tag in tags)
    return "feats" if only_features else "upos+feats"
