import pickle

import numpy as np
import pytest

from distrolearn.datasets import DataError
from distrolearn.datasets.formats.parsed_chunk import UNNUMBERED
from distrolearn.datasets.formats.tagged import read_chunks

CONLLU = "# a = b\r\n1-2\tdu\t_\t_\t_\t_\t_\t_\t_\t_\r\n1\tde\t_\t{}\t_\t{}\t{}\t_\t_\t{}\r\n\r\n"


def conllu(upos="_", feats="_", head="_", misc="_"):
    return CONLLU.format(upos, feats, head, misc)


@pytest.fixture
def parse(save):
    def parse(content, **options):
        (chunk,) = read_chunks(save(content), labelled=False, **options)
        return pickle.loads(pickle.dumps(chunk)).parse()

    return parse


def same(parsed, label):
    return ["unused", label], np.ones(len(parsed.lines), np.int32)


def test_joined_labels_fill_both_columns(parse):
    parsed = parse(conllu("X", "A=b"))
    assert (parsed.lines.tolist(), parsed.lengths.tolist()) == ([3], [1])
    assert parsed.write({"upos+feats": same(parsed, "ADP")}).decode() == conllu("ADP")
    written = parsed.write({"head": same(parsed, "0"), "upos+feats": same(parsed, "DET|C=d|E=f")})
    assert written.decode() == conllu("DET", "C=d|E=f", "0")


@pytest.mark.parametrize(
    ("before", "label", "after"),
    [
        ("_", "O", "NE=O"),
        ("XNE=a=b", "O", "XNE=a=b|NE=O"),
        ("NE=old", "O", "NE=O"),
        ("A=b|NE=old|C", "O", "A=b|NE=O|C"),
        ("_", "_", "_"),
        ("A=b", "_", "A=b"),
        ("NE=old", "_", "_"),
        ("NE=old|C", "_", "C"),
        ("A=b|NE=old|C", "_", "A=b|C"),
    ],
)
def test_only_one_key_of_misc_changes(parse, before, label, after):
    parsed = parse(conllu(misc=before))
    assert parsed.write({"misc:NE": same(parsed, label)}).decode() == conllu(misc=after)


def test_two_keys_of_misc(parse):
    parsed = parse(conllu())
    written = parsed.write({spec: same(parsed, "X") for spec in ("misc:A", "misc:B", "upos")})
    assert written.decode() == conllu("X", misc="A=X|B=X")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "-DOCSTART- O\n\n# id = 1\na  X \r\nb Y",
            "-DOCSTART- O O\n\n# id = 1\na  X P,Q \r\nb Y P,Q",
        ),
        ("a b\tX\n\t\n", "a b\tX\tP,Q\n\t\n"),
        ("\ufeffa\rb\r", "\ufeffa\tP,Q\rb\tP,Q\r"),
        (" Owls  hunt .\n", " Owls/P,Q  hunt/P,Q ./P,Q\n"),
        ("1/2/CD cup/NN\n", "1/2/P,Q cup/P,Q\n"),
        ('Title\nsid,word,\n1,"a",\n,,\n', 'Title\nsid,word,predicted,\n1,"a","P,Q",\n,,\n'),
        ("sid;word;tag\n1;a;\n", "sid;word;tag;predicted\n1;a;;P,Q\n"),
    ],
)
def test_other_formats_gain_a_label(parse, before, after):
    parsed = parse(before)
    assert parsed.write({"upos": same(parsed, "P,Q")}).decode() == after


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-8-sig", "utf-16-be"])
def test_the_encoding_is_kept(parse, encoding):
    parsed = parse("soñó\tV\n".encode(encoding), encoding=encoding)
    assert parsed.write({"2": same(parsed, "É")}) == "soñó\tV\tÉ\n".encode(encoding)


def test_what_cannot_be_written_is_refused(parse):
    parsed = parse(b"\na X\n", encoding="latin-1")
    for label in ("two words", "a\nb", "", "€"):
        with pytest.raises(DataError, match=r":2: .*label"):
            parsed.write({"2": same(parsed, label)})
    for ids in ([], [0, 0], [1], [-1], [0.0]):
        with pytest.raises(ValueError, match="ids"):
            parsed.write({"2": (["X"], np.array(ids))})
    parsed = parse(conllu())
    with pytest.raises(ValueError, match="same column"):
        parsed.write({"upos": same(parsed, "X"), "4": same(parsed, "X")})


def test_plain_words_become_conllu(parse):
    parsed = parse("\nOwls hunt\n").as_conllu()
    rows = "1\tOwls\t_\t_\t_\t_\t2\t_\t_\t_\n2\thunt\t_\t_\t_\t_\t0\t_\t_\t_\n\n"
    written = parsed.write({"head": (["0", "2"], np.array([1, 0]))})
    assert written == UNNUMBERED + f"# text = Owls hunt\n{rows}".encode()
    assert parsed.lines.tolist() == [2, 2]


def test_a_model_remembers_names_where_there_are_any(parse):
    assert [parse(conllu()).layout.name(spec) for spec in (None, 5, "misc:NE")] == [
        "upos",
        "xpos",
        "misc:NE",
    ]
    assert parse("a X Y\nb X Y\n").layout.name(None) == "3"
    table = parse("sid,word,NER\n1,a,O\n").layout
    assert (table.default_label, table.name(None)) == ("3", "ner")


def test_a_label_learned_from_another_format(parse):
    treebank, three = parse(conllu()).layout, parse("a\tX\tY\n").layout
    assert treebank.adapt("xpos", scoring=True) == "xpos"
    assert treebank.adapt("2", labels=["NOUN", "VERB"], scoring=True) == "upos"
    assert treebank.adapt("4", labels=["O", "B-LOC"]) == "misc:Tag"
    assert three.adapt("upos", scoring=True) == three.adapt("4", scoring=True) == "3"
    assert three.adapt("2", scoring=True) == "2"
    with pytest.raises(DataError, match="--label"):
        treebank.adapt("3", labels=["O", "B-LOC"], scoring=True)
    with pytest.raises(DataError, match="--label"):
        parse("a\tX\n").layout.adapt("3", inputs=["2"], scoring=True)
    with pytest.raises(DataError, match="--inputs"):
        treebank.adapt("3", inputs=["2"])
    with pytest.raises(DataError, match="--inputs"):
        parse("Owls hunt .\n").layout.adapt("3", inputs=["2"])
