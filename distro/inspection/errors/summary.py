"""The top of the page: the scores, and the counts that they follow from."""

from collections.abc import Iterable, Sequence

from distrolearn.datasets.messages import counted
from distrolearn.inspection.errors.markup import as_label, badge
from distrolearn.metrics.mistakes import ErrorLog
from distrolearn.metrics.rates import ratio

_MEANINGS = {
    "missed": "A gold span with nothing predicted in its place",
    "spurious": "A predicted span where gold has nothing to find",
    "boundary": "Spans of one type overlap, but their ends differ",
    "type": "Both ends are right, and the type is wrong",
    "boundary and type": "Spans overlap, and both ends and types differ",
}
_LABELS_IN_VIEW = 8  # A longer table starts folded.
_MOST_LABELS = 100
_MOST_CONFUSIONS = 10


def summary(log: ErrorLog) -> str:
    """The scores, then the mistakes by kind, by label and by pair of labels."""
    kinds = _by_kind(log) if log.unit == "span" else ""
    return f"{_scores(log)}{kinds}{_by_label(log)}{_confusions(log)}"


def label_noun(log: ErrorLog) -> str:
    """What the labels are called."""
    return "type" if log.unit == "span" else log.unit


def _scores(log: ErrorLog) -> str:
    outcomes = log.outcomes()
    right, predicted, gold = outcomes
    rates = outcomes.rates()
    if log.unit == "span":
        tiles = [
            ("F1", _percent(rates["f1"]), "of whole spans"),
            ("Precision", _percent(rates["precision"]), f"{right:,} of {predicted:,} predicted"),
            ("Recall", _percent(rates["recall"]), f"{right:,} of {gold:,} gold"),
        ]
    else:
        tiles = [("Accuracy", _percent(rates["recall"]), f"{right:,} of {counted(gold, log.unit)}")]
    share = f"in {log.wrong_instances:,} of {counted(log.instances, log.noun)}"
    tiles.append(("Errors", f"{sum(log.counts.values()):,}", share))
    items = (
        f"<div>{name}<b>{figure}</b><small>{note}</small></div>" for name, figure, note in tiles
    )
    return f'<div class="scores">{"".join(items)}</div>'


def _by_kind(log: ErrorLog) -> str:
    """Each span of either side is in one row, so the last two columns add up."""
    right, predicted, gold = log.outcomes()
    most = max(log.counts.values())
    rows = []
    for kind, count in log.counts.items():
        name = f'{badge(kind)} <small class="meaning">{_MEANINGS[kind]}</small>'
        bar = f'<span class="bar"><i style="width:{ratio(count, most):.0%}"></i></span>'
        spans = log.gold[kind].total(), log.predicted[kind].total()
        rows.append(_row(name, [f"{bar}<span>{count:,}</span>", *map(_number, spans)]))
    totals = [
        _row("Right", ["", _number(right), _number(right)]),
        _row("All", map(_number, (sum(log.counts.values()), gold, predicted))),
    ]
    table = _table(["Kind", "Errors", "Gold spans", "Predicted spans"], rows, totals)
    note = "Spans that overlap are one error, however many. Below, right ones are underlined."
    return f'{table}<p class="note">{note}</p>'


def _by_label(log: ErrorLog) -> str:
    by_label = log.outcomes_by_label()
    if not by_label:
        return ""
    involved = {name: [counts[name] for counts in log.involved.values()] for name in by_label}
    worst = sorted(by_label, key=lambda name: -sum(involved[name]))[:_MOST_LABELS]
    rows = []
    for name in worst:
        rates = by_label[name].rates()
        scores = [_percent(rates[key]) for key in ("f1", "precision", "recall")]
        counts = map(_number, involved[name])
        rows.append(_row(as_label(name), [_number(by_label[name].gold), *scores, *counts]))
    noun = label_noun(log)
    kinds = [kind.capitalize() for kind in log.counts] if log.unit == "span" else ["Errors"]
    table = _table([noun.capitalize(), "Gold", "F1", "Precision", "Recall", *kinds], rows)
    note = f"An error counts for each {noun} in it."
    if len(worst) < len(by_label):
        note += f" These are the {len(worst)} with most errors, of {len(by_label):,}."
    state = " open" if len(worst) <= _LABELS_IN_VIEW else ""
    return (
        f'<details{state}><summary>By {noun}</summary>{table}<p class="note">{note}</p></details>'
    )


def _confusions(log: ErrorLog) -> str:
    if not log.confusions:
        return ""
    items = [
        f"<li>{as_label(gold)} → {as_label(predicted)} <b>{count:,}</b></li>"
        for (gold, predicted), count in log.confusions.most_common(_MOST_CONFUSIONS)
    ]
    return (
        "<details open><summary>Commonest confusions, gold → predicted</summary>"
        f'<ul class="confusions">{"".join(items)}</ul></details>'
    )


def _table(headings: Sequence[str], rows: Sequence[str], totals: Sequence[str] = ()) -> str:
    head = "".join(f'<th scope="col">{heading}</th>' for heading in headings)
    return (
        f'<div class="wide"><table><thead><tr>{head}</tr></thead><tbody>{"".join(rows)}</tbody>'
        f"<tfoot>{''.join(totals)}</tfoot></table></div>"
    )


def _row(name: str, cells: Iterable[str]) -> str:
    return f'<tr><th scope="row">{name}</th>{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>'


def _number(count: int) -> str:
    return f"{count:,}"


def _percent(fraction: float) -> str:
    return f"{fraction:.2%}"
