"""Check what was read as words, labels and sentences, whatever chose their columns."""

from collections import Counter

from distrolearn.datasets.formats.clues import ENOUGH_TO_REPEAT, HALF, NEARLY_ALL
from distrolearn.datasets.formats.column_kinds import PLACEHOLDERS, Column, Kind
from distrolearn.datasets.formats.options import FileOptions
from distrolearn.datasets.formats.word_sample import WordSample
from distrolearn.datasets.messages import counted, quote, quote_all, warn

_TAG_KINDS = (Kind.SPAN_TAGS, Kind.TAGS)
_FAR_MORE = 2  # A column is far more varied than another with this many times its values.
_NEARLY_CONSTANT = 0.97  # Even in sparse corpora, O is a smaller share of the span tags.
_FLAG_VALUES = 2  # A column with no more values than this holds a flag, such as Y and N.
_MOST_TAGS_A_WORD = 0.5  # Lemmas and the like are about as varied as the words. Tags are not.
_ENOUGH_WORDS = 200  # In fewer, the tags may be nearly as varied as the words.
_WORDS_OF_A_DOCUMENT = 200  # No corpus has sentences of this length on average.
_VALUES_TO_SHOW = 3


def check_sample(sample: WordSample, options: FileOptions) -> None:
    """Warn of the first thing that is implausible, naming the column and the flag."""
    if not sample.size:
        return
    doubt = _doubt_about_words(sample)
    if doubt is None and sample.label is not None:
        doubt = _doubt_about_labels(sample, sample.label, is_guessed=options.label is None)
    if doubt is None and sample.label is not None and options.header is None:
        doubt = _doubt_about_the_first_row(sample)
    if doubt is None and options.sentence is None:
        doubt = _doubt_about_sentences(sample)
    if doubt is not None:
        warn(sample.layout.path, doubt)


def _doubt_about_the_first_row(sample: WordSample) -> str | None:
    layout = sample.layout
    if layout.names or layout.has_sentence_a_line or sample.size < ENOUGH_TO_REPEAT:
        return None
    first = sample.labels[0]
    counts = Counter(sample.labels)
    rare = [label for label, count in counts.items() if count == 1]
    if rare != [first] or Column(rare).kind is Kind.SPAN_TAGS:
        return None
    return (
        f"line {sample.first_line} is read as a word, but no other has its label, {quote(first)}; "
        "pass --header if it names the columns, or else --no-header"
    )


def _doubt_about_sentences(sample: WordSample) -> str | None:
    layout = sample.layout
    length = sample.size // sample.sentences
    if layout.format not in ("csv", "columns") or length < _WORDS_OF_A_DOCUMENT:
        return None
    read = {layout.find(spec) for spec in (sample.label or "word", *sample.inputs)}
    unread = [i for i in layout.annotation_columns if i not in read]
    of_ids = [i for i in unread if sample.columns[i].kind in (Kind.NUMBERS, Kind.IDS)]
    if not of_ids:
        return None
    return (
        f"the sentences have {length:,} words on average; if {layout.phrase(of_ids[0] + 1)} "
        f"holds their ids, pass --sentence {of_ids[0] + 1}"
    )


def _doubt_about_words(sample: WordSample) -> str | None:
    layout = sample.layout
    if layout.width == 1:
        return None
    words = sample.column(layout.word_column)
    subject = f"the words, read from {layout.phrase('word')},"
    if words.share_of(["_"]) >= NEARLY_ALL:
        return (
            f'{subject} are "_", as where a corpus is published without its text; '
            "merge the text in, or name another column with --word"
        )
    if layout.is_conll:
        return None

    label_column = layout.find(sample.label) if sample.label else None
    rivals = [i for i in layout.annotation_columns if sample.columns[i].kind is Kind.WORDS]
    if words.kind in (Kind.NUMBERS, Kind.IDS):  # These are varied, and so may be real words.
        rivals = [i for i in rivals if i != label_column]
    else:
        factor = 1 if words.kind in _TAG_KINDS else _FAR_MORE
        rivals = [i for i in rivals if sample.columns[i].variety >= factor * words.variety]
    if not rivals and (words.kind is not Kind.SPAN_TAGS or sample.size == 1):
        return None

    looks = "tags or ids" if words.kind in (Kind.WORDS, Kind.PROSE) else words.kind.value
    doubt = f"{subject} look like {looks} ({_some_of(words)})"
    if not rivals:
        return f"{doubt}; name the column of words with --word"
    rival = max(rivals, key=lambda column: sample.columns[column].variety)
    flags = f"--word {rival + 1}"
    if sample.label and (words.kind in _TAG_KINDS or rival == label_column):
        flags += f" --label {layout.word_column + 1}"
    return f"{doubt}; if they are in column {rival + 1}, pass {flags}"


def _doubt_about_labels(sample: WordSample, label: str, *, is_guessed: bool) -> str | None:
    layout = sample.layout
    labels = Column(sample.labels)
    is_constant = labels.variety == 1 and sample.size > 1 and "_" not in labels.counts
    rival = None if layout.is_conll else _likelier_labels(sample, label, labels)
    subject = f"the labels, read from {layout.phrase(label)},"
    if is_constant:
        words = counted(sample.size, "word")
        doubt = f"{subject} are {quote(sample.labels[0])} for all of the first {words}"
    elif is_guessed and rival is not None and set(labels.counts) != {"_"}:  # That is refused.
        doubt = f"{subject} look like bookkeeping ({_some_of(labels)})"
    else:
        return None
    if rival is None:
        return f"{doubt}; name another column with --label"
    found = sample.columns[rival]
    holds = f"{layout.phrase(rival + 1)} holds {found.kind.value} ({_some_of(found)})"
    return f"{doubt}, while {holds}; for those, pass --label {rival + 1}"


def _likelier_labels(sample: WordSample, label: str, labels: Column) -> int | None:
    """An unread column of tags, if the labels look less like something to learn than it does."""
    layout = sample.layout
    taken = {layout.find(spec) for spec in (label, *sample.inputs)}
    unread = [i for i in layout.annotation_columns if i not in taken]
    varied = [i for i in unread if not _is_mostly_one_value(sample.columns[i])]
    of_spans = [i for i in varied if sample.columns[i].kind is Kind.SPAN_TAGS]
    of_tags = [i for i in varied if sample.columns[i].kind is Kind.TAGS]

    words = sample.columns[layout.word_column]
    is_open = sample.size >= _ENOUGH_WORDS and labels.variety > _MOST_TAGS_A_WORD * words.variety
    if _is_mostly_one_value(labels) or is_open:
        return next(iter(of_spans + of_tags), None)
    is_tag_set = labels.kind is Kind.SPAN_TAGS or (
        labels.kind is Kind.TAGS and labels.variety > _FLAG_VALUES
    )
    return None if is_tag_set else next(iter(of_spans), None)


def _is_mostly_one_value(column: Column) -> bool:
    is_nearly_constant = column.share_of(column.commonest(1)) >= _NEARLY_CONSTANT
    return is_nearly_constant or column.share_of(PLACEHOLDERS) >= HALF


def _some_of(column: Column) -> str:
    return quote_all(column.commonest(_VALUES_TO_SHOW))
