"""Entities from annotation tools' files, and back into them."""

import json
import re
from pathlib import Path

import pytest

from distrolearn import Document, Pipeline, PlainTokenizer, Tagger, load
from distrolearn.datasets import read_entities
from distrolearn.datasets.sample import entities_path
from distrolearn.files.entities import paragraphs
from distrolearn.files.pipeline import PipelineAdapter

TEXTS, SPANS = read_entities(entities_path())
NAMES = ["O", "B-PER", "I-PER", "B-ORG", "I-ORG", "B-LOC", "I-LOC"]
TAG_NAMES = f"--tag-names {','.join(NAMES)}"
TRAIN = slice(60)
TEST = slice(170, None)
KNOWN, KNOWN_SPANS = TEXTS[0], [list(span) for span in SPANS[0]]


def lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def rows_in(text):
    return [json.loads(line) for line in text.splitlines()]


def as_doccano(part):
    return lines({"text": a, "label": b} for a, b in zip(TEXTS[part], SPANS[part], strict=True))


def as_tags(part):
    """Each text's words and tags."""
    for text, spans in zip(TEXTS[part], SPANS[part], strict=True):
        words = list(re.finditer(r"\w+|\S", text))
        tags = ["O"] * len(words)
        for start, end, label in spans:
            for index, word in enumerate(words):
                if start <= word.start() < end:
                    tags[index] = f"{'B' if word.start() == start else 'I'}-{label}"
        yield [word[0] for word in words], tags


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("entities")
    for name, part in {"train": TRAIN, "test": TEST}.items():
        tagged = list(as_tags(part))
        sentences = ("".join(map("{} {}\n".format, *pair)) + "\n" for pair in tagged)
        numbered = ({"tokens": a, "ner_tags": list(map(NAMES.index, b))} for a, b in tagged)
        (folder / f"{name}.jsonl").write_text(as_doccano(part), "utf-8")
        (folder / f"{name}.conll").write_text("".join(sentences), "utf-8")
        (folder / f"{name}.hf").write_text(lines(numbered), "utf-8")
    Pipeline().fit(TEXTS[TRAIN], SPANS[TRAIN]).save(folder / "m")
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return load(folder / "m")


def test_training_from_a_file_is_training_from_python(run, model):
    run("train pipeline - -o own", as_doccano(TRAIN))
    found = [[own.entities for own in m.predict(TEXTS[TEST])] for m in (model, load("own"))]
    assert found[0] == found[1]


@pytest.mark.parametrize("file", ["train.conll", f"train.hf {TAG_NAMES}"])
def test_tagged_words_teach_a_model_of_raw_text(run, file):
    run(f"train pipeline {file} --dev test.jsonl -o own")
    assert load("own").score(TEXTS[TRAIN], SPANS[TRAIN]) > 0.9


@pytest.mark.parametrize(
    "file", ["test.jsonl -j 2", "test.conll", "test.conll --gold-tokens", f"test.hf {TAG_NAMES}"]
)
def test_offsets_and_tags_score_alike(run, model, file):
    report = json.loads(run(f"evaluate m {file} --json").out)
    assert 0.3 < report["f1"] < 1
    assert report["f1"] == pytest.approx(model.score(TEXTS[TEST], SPANS[TEST]), abs=0.03)
    assert sum(row["support"] for row in report["types"].values()) == sum(map(len, SPANS[TEST]))


@pytest.mark.parametrize(
    "command",
    [
        "train pipeline bad.jsonl -o own",
        "train pipeline train.jsonl bad.jsonl --dry-run",
        "train pipeline train.jsonl --dev bad.jsonl --dry-run",
        "evaluate m bad.jsonl",
    ],
)
def test_misfits_are_counted_at_their_lines(run, command):
    faults = [[[0, 9, "PER"], [4, 9, "PER"]], [[0, 99, "PER"], [-1, 2, "PER"]], [[0, 2, "PER"]]]
    rows = [{"text": "Ann Olsen left.", "label": spans} for spans in [[], *faults]]
    Path("bad.jsonl").write_text(lines(rows))
    said = run(command).err
    assert "bad.jsonl:2: 1 span overlapping" in said
    assert "bad.jsonl:3: 2 spans outside" in said
    assert "bad.jsonl:4: 1 span cutting" in said


def test_a_row_comes_back_with_its_fields_and_its_probabilities(run, model):
    given = [{"id": 5, "text": KNOWN, "label": [], "url": "é\u2028"}, {"text": " "}]
    first, blank = rows_in(run("predict m", lines(given)).out)
    expected = [own.probability for own in model.predict([KNOWN])[0].entities]
    assert first.pop("probabilities") == pytest.approx(expected, abs=1e-4)
    assert first == given[0] | {"label": KNOWN_SPANS}
    assert blank == {"text": " ", "label": [], "probabilities": []}


def test_a_class_is_kept_and_stale_relations_are_not(run):
    classified = {"text": KNOWN, "label": "news"}
    related = {"text": KNOWN, "entities": [], "relations": [{"from_id": 8, "to_id": 9}]}
    first, second = rows_in(run("predict m", lines([classified, related])).out)
    assert (first["label"], first["entities"]) == ("news", KNOWN_SPANS)
    assert second["relations"] == []
    assert second["entities"][0] == {"id": 0, "label": "PER", "start_offset": 0, "end_offset": 13}


def test_prodigy_gets_spans_on_whole_tokens(run):
    one_token = [{"text": KNOWN, "start": 0, "end": len(KNOWN), "id": 0}]
    (row,) = rows_in(
        run("predict m", lines([{"text": KNOWN, "spans": [], "tokens": one_token}])).out
    )
    assert len(row["spans"]) == len(KNOWN_SPANS)
    for span in row["spans"]:
        tokens = row["tokens"][span["token_start"] : span["token_end"] + 1]
        assert " ".join(token["text"] for token in tokens) == KNOWN[span["start"] : span["end"]]
        assert 0 < span["score"] <= 1


def test_label_studio_gets_an_array_with_its_own_names(run):
    value = {"start": 0, "end": 5, "labels": ["PER"]}
    result = {"from_name": "ner", "to_name": "story", "type": "labels", "value": value}
    given = {"id": 3, "data": {"story": KNOWN}, "annotations": [{"result": [result]}]}
    (task,) = json.loads(run("predict m", json.dumps([given])).out)
    (prediction,) = task.pop("predictions")
    assert task == given
    assert {(own["from_name"], own["to_name"]) for own in prediction["result"]} == {
        ("ner", "story")
    }
    assert prediction["score"] == min(own["score"] for own in prediction["result"])
    assert "only an array" in run("predict m -o tasks.jsonl", json.dumps([given])).err
    assert len(rows_in(Path("tasks.jsonl").read_text())) == 1
    assert json.loads(run("predict m --to label-studio", "").out) == []


@pytest.mark.parametrize("source", ["test.jsonl", "test.conll", "test.hf", "notes.txt"])
@pytest.mark.parametrize("output", ["a.jsonl", "a.jsonl --to prodigy", "a.json", "a.conllu"])
def test_what_is_written_is_read_back(run, source, output):
    Path("notes.txt").write_text("\n\n".join(TEXTS[TEST]), "utf-8")
    run(f"predict m {source} -o {output}")
    name = output.split()[0]
    assert json.loads(run(f"evaluate m {name} --json").out)["f1"] == 1
    assert "recognizer" in run(f"train pipeline {name} --dry-run").err


def test_a_flag_for_tags_may_serve_only_some_of_the_files(run):
    run("train pipeline test.conll --dev test.jsonl --spans iob2 --dry-run")
    run("train pipeline train.jsonl --dev test.conll --spans iob2 --dry-run")


def test_a_dry_run_checks_the_evidence(run):
    refusal = run("train pipeline train.jsonl --context documents --dry-run", status=1)
    assert "context must be" in refusal.error


def test_offsets_can_count_as_a_browser_does(run):
    text = f"😀 {KNOWN}"
    plain = run("predict m", text)
    assert "--offsets utf-16" in plain.err
    run("predict m -o wide.jsonl --offsets utf-16", text)
    (wide,) = rows_in(Path("wide.jsonl").read_text("utf-8"))
    (row,) = rows_in(plain.out)
    assert wide["label"] == [[start + 1, end + 1, label] for start, end, label in row["label"]]
    assert read_entities("wide.jsonl", offsets="utf-16")[1] == [list(map(tuple, row["label"]))]


def test_text_gives_the_same_rows_however_it_is_saved_or_cut(run, monkeypatch):
    text = "\n\n".join(["", "\n".join(TEXTS * 3), *TEXTS])
    Path("notes.txt").write_bytes(text.encode())
    expected = run("predict m notes.txt").out
    rows = rows_in(expected)
    assert " ".join(row["text"] for row in rows).split() == text.split()
    assert max(len(row["text"]) for row in rows) <= paragraphs.LONGEST_PARAGRAPH
    by_line = text.split("\n")
    assert all(row["text"].split("\n")[0] in by_line[row["meta"]["line"] - 1] for row in rows)

    Path("notes.txt").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    monkeypatch.setattr(PipelineAdapter, "text_chunk_bytes", 3000)
    monkeypatch.setattr(paragraphs, "BLOCK_BYTES", 1)
    assert run("predict m notes.txt -j 2").out == expected


def test_a_folder_gives_a_file_for_each_or_one_for_all(run):
    Path("notes").mkdir()
    Path("notes/a.txt").write_text(KNOWN)
    Path("notes/b.json").write_text(json.dumps([{"data": {"text": KNOWN}}]))
    Path("notes/c.jsonl").write_text(json.dumps({"data": {"text": KNOWN}}))
    run("predict m notes -o found")
    assert len(rows_in(Path("found/c.jsonl").read_text())) == 1
    assert rows_in(Path("found/a.jsonl").read_text())[0]["meta"] == {"source": "a.txt", "line": 1}
    assert len(json.loads(Path("found/b.json").read_text())) == 1
    run("predict m notes -o all.json")
    assert len(json.loads(Path("all.json").read_text())) == 3
    assert len(rows_in(run("predict m notes").out)) == 3


def test_conllu_keeps_its_entities_if_asked(run):
    (document,) = PlainTokenizer().predict([KNOWN])
    document.entities = [(0, 5, "MINE")]
    kept = Document.from_conllu(run("predict m --to conllu --keep", document.to_conllu()).out)
    assert [own.label for own in kept.entities] == ["MINE", "ORG", "LOC"]
    replaced = Document.from_conllu(run("predict m --to conllu", document.to_conllu()).out)
    assert [own.label for own in replaced.entities] == ["PER", "ORG", "LOC"]


def test_a_tagger_reads_and_writes_rows_of_tokens(run):
    run(f"train tagger train.hf {TAG_NAMES} -o numbered")
    run("train tagger train.conll -o named")
    expected = json.loads(run("evaluate named test.conll --json").out)["f1"]
    assert json.loads(run(f"evaluate named test.hf {TAG_NAMES} --json").out)["f1"] == expected
    assert "--tag-names" in run("evaluate named test.hf").err
    for flags in ("", TAG_NAMES):
        scored = run(f"evaluate numbered test.hf {flags} --json")
        assert json.loads(scored.out)["f1"] == pytest.approx(expected, abs=0.1)
        assert "warning" not in scored.err

    words, tags = next(as_tags(TRAIN))
    given = lines([{"id": 1, "tokens": words}, {"tokens": []}])
    row, empty = rows_in(run("predict numbered --confidence", given).out)
    assert (row["id"], row["ner_tags"], empty["ner_tags"]) == (1, list(map(NAMES.index, tags)), [])
    assert all(0 < probability <= 1 for probability in row["confidence"])
    assert rows_in(run("predict named", given).out)[0]["predicted"] == tags


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train tagger train.jsonl -o own", "train.jsonl:1: .*`train pipeline` learns"),
        ("train pipeline train.hf -o own", "train.hf:1: .*--tag-names"),
        ("evaluate m test.jsonl --gold-tokens", "test.jsonl: .*no tokens"),
        ("train pipeline train.jsonl --spans io -o own", "train.jsonl: .*--spans does not apply"),
        ("evaluate m test.jsonl --word text", "test.jsonl: .*--word does not apply; .*--text"),
        ("predict m test.jsonl --word text", "test.jsonl: .*--word does not apply; .*--text"),
        ("predict m test.jsonl --to brat", "--to takes doccano"),
        ("predict m test.jsonl --offsets bytes", "offsets must be"),
        ("predict m test.jsonl --keep", "--keep needs CoNLL-U"),
        ("predict m test.jsonl --text body", 'test.jsonl:1: .*expected "body"'),
        ("predict m test.conll --to conllu --confidence", "does not apply to CoNLL-U"),
    ],
)
def test_mistakes_get_advice(run, command, message):
    assert re.search(message, run(command, status=1).error)


@pytest.fixture(scope="module")
def with_context(folder):
    stories = [" ".join(TEXTS[first : first + 6] * 2) for first in range(0, 60, 6)]
    names = {
        text[a:b]: label for text, own in zip(TEXTS, SPANS, strict=True) for a, b, label in own
    }
    pattern = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))))
    spans = [[(*own.span(), names[own[0]]) for own in pattern.finditer(text)] for text in stories]
    pipeline = Pipeline(recognizer=Tagger(context="document", epochs=3)).fit(stories, spans)
    pipeline.save(folder / "context")
    return pipeline


def test_a_text_file_is_one_document_and_a_row_is_one(with_context, run, monkeypatch):
    def probabilities(documents):
        return pytest.approx([own.probability for d in documents for own in d.entities], abs=2e-4)

    def written(command):
        return [own for row in rows_in(run(command).out) for own in row["probabilities"]]

    text = "\n\n".join(TEXTS)
    Path("notes.txt").write_text(text, "utf-8")
    Path("notes.jsonl").write_text(as_doccano(slice(None)), "utf-8")
    monkeypatch.setattr(PipelineAdapter, "text_chunk_bytes", 1500)
    as_one = written("predict context notes.txt -j 2")
    assert as_one == probabilities(with_context.predict([text]))
    assert written("predict context notes.jsonl") == probabilities(with_context.predict(TEXTS))
    assert as_one != probabilities(with_context.predict(TEXTS))


def test_conllu_is_read_across_chunks_too(with_context, run, monkeypatch):
    text = "\n\n".join(TEXTS * 4)
    Path("notes.txt").write_text(text, "utf-8")
    (expected,) = with_context.predict([text])
    monkeypatch.setattr(PipelineAdapter, "text_chunk_bytes", 1)
    monkeypatch.setattr(PipelineAdapter, "chunk_bytes", 20_000)
    run("predict context notes.txt -o raw.conllu")
    run("predict context raw.conllu -o words.conllu")
    for name in ("raw.conllu", "words.conllu"):
        found = Document.read(name).entities
        assert [own[:3] for own in found] == [own[:3] for own in expected.entities]


def test_explain_speaks_of_the_recognisers_tokens(run):
    explanation = json.loads(run("explain m In Harlowick. --position 1 --json").out)
    assert "'Harlowick'" in str(explanation.values())


def test_a_verdict_on_earlier_spans_is_not_passed_on_with_predicted_ones(run):
    judged = {"text": KNOWN, "spans": [], "answer": "reject", "_task_hash": 2, "_input_hash": 1}
    question = {"text": KNOWN, "answer": "In spring."}
    out = run("predict m -", lines([judged, question])).out
    first, second = map(json.loads, out.splitlines())
    assert first.keys() == {"text", "spans", "tokens", "_input_hash"}
    assert second["answer"] == "In spring."


@pytest.mark.parametrize(
    ("flags", "cause"),
    [("--label text", "holds the text"), ("--label mine --to prodigy", "leave out --label")],
)
def test_a_key_that_cannot_hold_the_entities_is_refused(run, flags, cause):
    row = lines([{"text": KNOWN}])
    assert cause in run(f"predict m - {flags}", row, status=1).error


def test_tokens_with_spans_and_no_text_are_told_what_they_lack(run):
    row = lines([{"tokens": ["Ann", "left"], "spans": [[0, 1, "PER"]]}])
    assert "tokens without tags" in run("evaluate m -", row, status=1).error
