"""The exports of doccano, Prodigy and Label Studio."""

import gzip
import json
import unicodedata
import warnings

import pytest

from distrolearn.datasets import DataError, DataWarning, read_entities
from distrolearn.datasets.formats import json_rows
from distrolearn.datasets.sample import entities_path

TEXT = "Ann left Oslo."
SPANS = [(0, 3, "PER"), (9, 13, "LOC")]
ROW = {"text": TEXT, "label": SPANS}


def regions(spans=SPANS, text=TEXT):
    return [
        {"start": start, "end": end, "text": text[start:end], "labels": [label]}
        for start, end, label in spans
    ]


def annotation(spans=SPANS, **more):
    results = [
        {"value": value, "from_name": "ner", "to_name": "text", "type": "labels"}
        for value in regions(spans)
    ]
    return {"result": results, "was_cancelled": False, **more}


def task(*annotations, **more):
    return {"id": 1, "data": {"text": TEXT}, "annotations": annotations, "predictions": [], **more}


def lines(*rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


@pytest.fixture
def read(tmp_path):
    """The texts, the spans and the warnings of a file with this content."""

    def read(content, **options):
        path = tmp_path / "a.json"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", DataWarning)
            texts, spans = read_entities(path, **options)
        return texts, spans, "\n".join(str(warning.message) for warning in caught)

    return read


OBJECTS = [{"id": 7, "label": label, "start_offset": a, "end_offset": b} for a, b, label in SPANS]
PRODIGY_SPANS = [{"start": a, "end": b, "label": label, "token_start": 0} for a, b, label in SPANS]
OTHER_RESULTS = [
    {"type": "relation", "from_id": "a", "to_id": "b"},
    {"type": "choices", "value": {"choices": ["News"]}},
    {"type": "textarea", "value": {"start": 0, "end": 3, "text": ["Q1"]}},
]


@pytest.mark.parametrize(
    "row",
    [
        {"id": 1, "text": TEXT, "label": SPANS, "Comments": []},
        {"text": TEXT, "labels": SPANS},
        {"data": TEXT, "label": SPANS},
        {"Text": TEXT, "label": [["0", "3", " PER"], [9.0, 13.0, "LOC", "Oslo"]]},
        {"text": TEXT, "cats": ["news"], "entities": SPANS},
        {"text": TEXT, "label": ["news"], "entities": SPANS},
        {"text": TEXT, "entities": OBJECTS, "relations": [{"from_id": 7, "to_id": 7}]},
        {"text": TEXT, "spans": PRODIGY_SPANS, "tokens": [{"text": "Ann"}], "answer": "accept"},
        task(annotation()),
        task({"result": [*OTHER_RESULTS, *annotation()["result"]]}),
        {"data": {"$undefined$": TEXT}, "completions": [annotation()]},
        {"id": 3, "story": TEXT, "ner": regions(), "annotation_id": 5, "created_at": "2024"},
    ],
)
def test_every_shape_reads_alike(read, row):
    assert read(lines(row)) == ([TEXT], [SPANS], "")


@pytest.mark.parametrize(
    "content",
    [
        json.dumps([ROW, ROW]),
        json.dumps([ROW, ROW], indent=2).replace("\n", "\r\n"),
        json.dumps([ROW]) + "\n[]" + json.dumps([ROW]),
        json.dumps(ROW, indent=2) * 2,
        json.dumps([ROW, ROW]).encode("utf-16"),
        "\ufeff" + json.dumps([ROW, ROW]),
        "\ufeff" + lines(ROW, ROW).replace("\n", "\r\n\r\n").strip(),
        gzip.compress(lines(ROW, ROW).encode(), mtime=0),
    ],
)
def test_every_way_of_saving_reads_alike(read, content):
    assert read(content) == ([TEXT] * 2, [SPANS] * 2, "")


@pytest.mark.parametrize("size", [1, 7, 500])
def test_an_array_is_read_in_pieces_of_any_size(tmp_path, size):
    rows = [{"text": "é😀" * count, "id": count} for count in range(90)]
    (tmp_path / "a.json").write_text(json.dumps(rows, ensure_ascii=False, indent=0), "utf-8")
    file = json_rows.TextFile(tmp_path / "a.json")
    found = list(json_rows.json_rows(file, file.peek(1, size)))
    assert [row.fields for row in found] == rows
    assert [row.place.line for row in found] == list(range(2, 2 + 4 * len(rows), 4))


def test_rows_without_a_verdict_are_left_out_and_counted(read):
    texts, spans, said = read(
        lines(
            {"text": "No names.", "answer": "accept"},
            {"text": TEXT, "spans": PRODIGY_SPANS, "answer": "reject"},
            {"text": TEXT, "answer": "ignore"},
            {"text": TEXT, "answer": "ignore"},
            {"text": TEXT},
            {"text": TEXT, "spans": PRODIGY_SPANS[:1], "answer": "accept", "_is_binary": True},
            task(annotation([], was_cancelled=True)),
        )
    )
    assert (texts, spans) == (["No names."], [[]])
    assert said.endswith(
        "left out 6 rows: 1 not annotated yet (first at line 5), 1 rejected (first at line 2), "
        "2 ignored (first at line 3), 1 cancelled (first at line 7), "
        "1 with a verdict on one span only (first at line 6)"
    )


def test_of_several_annotations_the_ground_truth_or_the_latest_is_used(read):
    early = annotation(SPANS[:1], updated_at="2024-01-01")
    late = annotation(SPANS[1:], updated_at="2024-02-01")
    cancelled = annotation([], updated_at="2024-03-01", was_cancelled=True)
    tasks = [task(late, early, cancelled), task(early | {"ground_truth": True}, late)]
    _, spans, said = read(json.dumps(tasks))
    assert spans == [SPANS[1:], SPANS[:1]]
    assert "a.json:1: row 1: found several annotations of 2 tasks" in said


def test_json_min_has_a_row_for_each_annotation(read):
    rows = [
        {"id": 1, "text": TEXT, "label": regions(), "annotation_id": 1, "updated_at": "2024-02"},
        {"id": 1, "text": TEXT, "annotation_id": 2, "updated_at": "2024-01"},
        {"id": 2, "text": "No names.", "annotation_id": 3},
        {"id": 3, "text": "To do.", "annotation_id": ""},
    ]
    texts, spans, said = read(json.dumps(rows))
    assert (texts, spans) == ([TEXT, "No names."], [SPANS, []])
    assert "1 not annotated yet (first at row 4)" in said


def test_predictions_count_only_where_nothing_is_annotated(read):
    predicted = task(predictions=[annotation(SPANS[:1])])
    assert read(json.dumps([predicted, task(annotation())]))[1] == [SPANS]
    _, spans, said = read(json.dumps([predicted]))
    assert spans == [SPANS[:1]]
    assert "predictions stand in" in said


def test_a_label_names_one_set_of_spans(read):
    assert read(lines(ROW | {"mine": SPANS[:1]}), label="mine")[1] == [SPANS[:1]]
    both = annotation()
    both["result"][0]["from_name"] = "people"
    assert read(lines(task(both)), label="people")[1] == [SPANS[:1]]


def test_an_unannotated_end_of_a_doccano_export_is_noticed(read):
    empty = {"text": TEXT, "label": []}
    assert not read(lines(*[ROW, empty, empty] * 10, empty, empty))[2]
    assert "a.json:21: the last 20 rows" in read(lines(*[ROW] * 20, *[empty] * 20))[2]


EMOJI = "😀😀 Ann left Oslo."
IN_CODE_POINTS = [(3, 6, "PER"), (12, 16, "LOC")]
IN_UTF_16 = [(5, 8, "PER"), (14, 18, "LOC")]


def test_each_row_is_read_in_the_unit_that_fits_it(read):
    rows = [{"text": EMOJI, "label": spans} for spans in (IN_CODE_POINTS, IN_UTF_16)]
    _, spans, said = read(lines(*rows))
    assert spans == [IN_CODE_POINTS] * 2
    assert "a.json:2: the offsets of 1 row, first this one, count UTF-16" in said
    assert read(lines(*rows), offsets="code-points")[1:] == ([IN_CODE_POINTS, IN_UTF_16], "")


def test_a_row_that_fits_both_units_follows_the_others(read):
    unclear = {"text": "😀他在北京工作了", "label": [(4, 6, "LOC")]}
    assert read(lines(unclear))[1] == [[(4, 6, "LOC")]]
    assert read(lines(unclear), offsets="utf-16")[1] == [[(3, 5, "LOC")]]
    assert read(lines(unclear, {"text": EMOJI, "label": IN_UTF_16}))[1][0] == [(3, 5, "LOC")]


@pytest.mark.parametrize(
    ("text", "start"),
    [("😀他在北京工作了", 4), ("他\r\n在\r\n北京工作", 4), ("他\r\n在北京工作", 4)],
)
def test_a_quotation_settles_the_unit(read, text, start):
    region = {"start": start, "end": start + 2, "text": "北京", "labels": ["LOC"]}
    (own,), [[(start, end, _)]], said = read(lines({"text": text, "label": [region]}))
    assert (own, own[start:end]) == (text, "北京")
    assert "disagree" not in said


def test_a_quotation_that_fits_no_unit_is_reported(read):
    region = {"start": 0, "end": 3, "text": "Bob", "labels": ["PER"]}
    _, spans, said = read(lines(ROW, {"text": TEXT, "label": [region]}))
    assert spans[1] == SPANS[:1]
    assert 'a.json:2: found 1 span whose offsets and text disagree: the first says "Bob"' in said


def test_a_text_is_kept_as_its_offsets_know_it(read):
    text = unicodedata.normalize("NFD", "Café\r\n Zoë\ud83d")
    row = json.dumps({"text": text, "label": [[8, 12, "PER"]]})
    assert read(row) == ([text[:-1] + "\ufffd"], [[(8, 12, "PER")]], "")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('{"text": "Ann', "not JSON"),
        ('{"title": "Ann", "label": []}', 'expected "text" among them'),
        ('{"text": null, "label": []}', "expected one string"),
        ('{"text": "Ann", "label": "news"}', "train classifier"),
        ('{"text": "Ann", "label": [0, 3, "PER"]}', "expected spans such as"),
        ('{"text": "Ann", "label": [[0, 3]]}', "expected one such as"),
        ('{"text": "Ann", "label": [[0, 2.5, "PER"]]}', "whole numbers"),
        ('{"text": "Ann", "label": [[0, 3, null]]}', "has no label"),
    ],
)
def test_a_broken_row_is_refused_or_skipped(read, row, cause):
    with pytest.raises(DataError, match=f"a.json:2: .*{cause}.*--skip-bad"):
        read(lines(ROW) + row)
    texts, _, said = read(lines(ROW) + row, skip_bad=True)
    assert texts == [TEXT]
    assert "skipped 1 broken row; line 2" in said


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "1: it is empty"),
        ("[]", "1: found no rows"),
        ("Ann B-PER\n", "1: this is not JSON"),
        (lines({"text": TEXT}), "1: found only rows to leave out: 1 not annotated"),
        (lines({"tokens": ["Ann"], "ner_tags": [1]}), "1: .*read_tagged"),
        (json.dumps([ROW, {"text": 1}]), "1: row 2: "),
        (json.dumps([ROW, ROW], indent=0)[:-9], "28: the JSON is broken or cut short"),
        (json.dumps([ROW])[:-1], '1: .*expected "," or "]" after row 1'),
    ],
)
def test_a_file_with_nothing_to_learn_is_refused(read, content, message):
    with pytest.raises(DataError, match=f"a.json:{message}"):
        read(content)


def test_the_sample_has_varied_names_on_whole_words():
    texts, spans = read_entities(entities_path())
    assert len(set(texts)) == len(texts) >= 200
    names = {
        text[a:b]: label for text, own in zip(texts, spans, strict=True) for a, b, label in own
    }
    assert set(names.values()) == {"PER", "ORG", "LOC"}
    assert len(names) > 250
    assert all(name == name.strip() and name[0].isupper() for name in names)


def test_spans_under_a_second_key_are_not_dropped_silently(tmp_path):
    ann, oslo = [0, 3, "PER"], [9, 13, "LOC"]
    path = tmp_path / "rows.json"
    others = [[ann], [{"kind": "note"}], [oslo]]
    rows = [{"text": "Ann left Oslo.", "label": [ann], "entities": other} for other in others]
    path.write_text(json.dumps(rows))
    with pytest.warns(DataWarning, match='row 3: found further spans in 1 row, here under "ent'):
        assert read_entities(path)[1] == [[tuple(ann)]] * 3


def test_the_spans_of_two_texts_in_a_task_are_not_mixed(tmp_path):
    results = [
        {"from_name": labels, "to_name": text, "value": {"start": 0, "end": end, "labels": ["A"]}}
        for labels, text, end in [("in_title", "title", 4), ("in_text", "text", 3)]
    ]
    task = {"data": {"text": "Ann left.", "title": "Oslo"}, "annotations": [{"result": results}]}
    path = tmp_path / "tasks.json"
    path.write_text(json.dumps([task]))
    with pytest.raises(DataError, match="several texts of one task"):
        read_entities(path)
    assert read_entities(path, text="title", label="in_title") == (["Oslo"], [[(0, 4, "A")]])
