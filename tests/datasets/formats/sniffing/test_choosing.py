import pytest

from distrolearn.datasets import read_tagged

WORDS = [["Owls", "hunt"], ["Go"]]
TAGS = [["NOUN", "VERB"], ["VERB"]]


def row(number, word, upos="X"):
    return f"{number}\t{word}\t_\t{upos}\t_\t_\t_\t_\t_\t_\n"


@pytest.mark.parametrize(
    "content",
    [
        "Owls  NOUN\n  hunt \t VERB\n \nGo VERB",
        "Owls \tNOUN\t\nhunt\t VERB\t\n\t\nGo\tVERB\t\n",
        "-DOCSTART- O\nOwls NOUN\nhunt VERB\n-DOCSTART-\nGo VERB\n",
        "# id = 1\n# a longer remark\nOwls NOUN\nhunt VERB\n\n# second\nGo VERB\n",
        "# id = 1\n#begin document\nOwls\tNOUN\n# a remark inside\nhunt\tVERB\n\n####\nGo\tVERB\n",
        "# id = 1\nOwls a b NOUN\nhunt a b VERB\n\n# from the web\nGo a b VERB\n",
        "word tag\nOwls NOUN\nhunt VERB\n\nGo VERB\n",
        "#\tsource\n1\tOwls\tNOUN\n2\thunt\tVERB\n\n1\tGo\tVERB\n",
        "0 Owls NOUN\n1 hunt VERB\n\n0 Go VERB\n",
        "1\tOwls\t_\tNOUN\t_\t_\t2\tx\n2\thunt\t_\tVERB\t_\t_\t0\tx\n\n1\tGo\t_\tVERB\t_\t_\t0\tx\n",
        row(1, "Owls", "NOUN")
        + row("1.1", "x")
        + row(2, "hunt", "VERB")
        + "\n"
        + row(1, "Go", "VERB"),
        "# global.columns = FORM UPOS A:B\nOwls\tNOUN\t*\nhunt\tVERB\t*\n\n# a = b\nGo\tVERB\t*\n",
        "# global.columns = ID FORM NE\n1\tOwls\tNOUN\n2\thunt\tVERB\n\n1\tGo\tVERB\n",
        "sentence_id,word,tag\n1,Owls,NOUN\n1,hunt,VERB\n2,Go,VERB\n",
        "My corpus;;\n\nSENTENCE;TOKEN;LABEL\n1;Owls;NOUN\n;;\n\n1;hunt;VERB\n2;Go;VERB\n;;\n",
        "Sentence #,Word,POS,Tag\nSentence: 1,Owls,N,NOUN\n,hunt,V,VERB\nSentence: 2,Go,V,VERB\n",
        "tag\tword\tsent_id\tnote\nNOUN\tOwls\ta\t\nVERB\thunt\ta\tx\nVERB\tGo\tb\t\n",
        '"word", "class", "sid",\n"Owls", "NOUN", 1,\n"hunt", "VERB", 1,\n"Go", "VERB", 2,\n',
        "word,tag\nOwls,NOUN\nhunt,VERB\n,\nGo,VERB\n",
        "word,tag\nOwls,NOUN\nhunt,VERB\nWORD,TAG\nGo,VERB\n",
        "phrase,word,tag\np1,Owls,NOUN\np1,hunt,VERB\np2,Go,VERB\n",
        "Satz\tWort\tArt\n1\tOwls\tNOUN\n1\thunt\tVERB\n2\tGo\tVERB\n",
        "\ufeff7,Owls,NOUN\n7,hunt,VERB\n8,Go,VERB\n",
        "Owls;NOUN\nhunt;VERB\n\nGo;VERB\n",
        '"Owls"\t"NOUN"\n"hunt"\t"VERB"\n\n"Go"\t"VERB"\n',
        "Form Klasse\nOwls NOUN\nhunt VERB\n\nForm Klasse\nGo VERB\n",
        "Nr\tWort\tKlasse\n# id = 1\n1\tOwls\tNOUN\n2\thunt\tVERB\n\n1\tGo\tVERB\n",
        "token\ttag\n# id = 1\nOwls\tNOUN\nhunt\tVERB\n\nGo\tVERB\n",
        "Mein Korpus\n\nWort;Klasse;sentence\nOwls;NOUN;1\nhunt;VERB;1\nGo;VERB;2\n",
        "Owls|NOUN\nhunt|VERB\n\nGo|VERB\n",
        "Owls|NOUN hunt|VERB\nGo|VERB\n",
        "Owls|NNS|NOUN hunt|VBP|VERB\nGo|VB|VERB\n",
        "Owls_NOUN hunt_VERB\nGo_VERB\n",
        "Owls a b c d NOUN\nhunt a b c d VERB\n\nGo a b c d VERB (V*)\n",
    ],
)
def test_layouts_are_told_from_the_content(save, unlabelled, content):
    assert read_tagged(save(content)) == (WORDS, TAGS)
    assert unlabelled(save(content))[1] == WORDS


@pytest.mark.parametrize("separator", [" ", "\t"])
@pytest.mark.parametrize(
    "word", ["#", "#tag", "_", '"', "1", "1-2", "a/b", "word", ",", "-DOCSTART-s"]
)
def test_awkward_words_in_columns(save, word, separator):
    content = f"{word} SYM\n{word} NN\nend NN\n\n{word} LS\nend NN\n".replace(" ", separator)
    assert read_tagged(save(content))[0] == [[word, word, "end"], [word, "end"]]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ((row(1, "Hi") + "\n") * 3, [["Hi"]] * 3),
        ("1999\tCD\tO\n1999\tCD\tO\n", [["1999", "1999"]]),
        ("the\tDT\ntoken\tPOS\n", [["the", "token"]]),
        ("# text = a\tb\na\tX\nb\tX\n", [["a", "b"]]),
        ("( (\n) )\n", [["(", ")"]]),
        ("Quillby LOC\nsleeps O\nin O\nTarn B-LOC\n", [["Quillby", "sleeps", "in", "Tarn"]]),
        ("Owls Noun\nhunt VERB\nmice NOUN\n", [["Owls", "hunt", "mice"]]),
        ("Smith person\nsleeps O\nlate O\n", [["Smith", "sleeps", "late"]]),
        ("Token B-A\nin O\nTarn B-LOC\n", [["Token", "in", "Tarn"]]),
        ("Form NOUN\n" + "is AUX\nit PRON\n" * 10, [["Form", *["is", "it"] * 10]]),
        ("#begin document (a); part 0\na b c d e f X\n\n#end document\n", [["a"]]),
        ("ID\tFORM" + "\tX" * 8 + "\n" + row(1, "a") + row(2, "b"), [["a", "b"]]),
        ("a|b|X c|Y d|Z\n", [["a|b", "c", "d"]]),
    ],
)
def test_files_that_resemble_another_layout(save, content, words):
    assert read_tagged(save(content))[0] == words


def test_slashes_in_a_column_of_labels(save):
    assert read_tagged(save("the NP/N\nand/or S/S\nowl N/N\n"))[1] == [["NP/N", "S/S", "N/N"]]


@pytest.mark.parametrize(
    ("content", "format", "words"),
    [
        ("Owls hunt .\n", "sentences", [["Owls", "hunt", "."]]),
        ("Owls hunt\nVoles hide\n", "sentences", [["Owls", "hunt"], ["Voles", "hide"]]),
        ("Hi\nBye\n#1 fan .\n", "sentences", [["Hi"], ["Bye"], ["#1", "fan", "."]]),
        ("Owls\nhunt\n\n#go\n", "words", [["Owls", "hunt"], ["#go"]]),
        ("xe đạp\nrất nhanh\n.\n", "words", [["xe đạp", "rất nhanh", "."]]),
        ("example.org/owls\n", "words", [["example.org/owls"]]),
        ("Owls n\nhunt v\n\nGo v\n", "columns", WORDS),
        ("Owls N _\nhunt V _\n", "columns", WORDS[:1]),
        ("xe_đạp học_sinh\n", "sentences", [["xe_đạp", "học_sinh"]]),
        ("1\tOwls\n2\thunt\n\n1\tGo\n", "numbered", WORDS),
        ("sentence,word\n1,Owls\n1,hunt\n2,Go\n", "csv", WORDS),
    ],
)
def test_text_to_tag(save, unlabelled, content, format, words):
    assert unlabelled(save(content)) == (format, words)


def test_format_overrides_the_guess(save, unlabelled):
    path = save("GO HOME\n")
    assert unlabelled(path) == ("columns", [["GO"]])
    assert unlabelled(path, format="sentences") == ("sentences", [["GO", "HOME"]])
    assert unlabelled(path, format="words") == ("words", [["GO HOME"]])
    assert read_tagged(save("1\ta\tb\n2\tc\td\n"), format="columns")[0] == [["1", "2"]]


@pytest.mark.parametrize("separator", " \t;")
def test_names_above_tags_are_a_header(save, separator):
    content = "Mot Classe\n" + "Owls NOUN\nhunt VERB\n\nGo VERB\n\n" * 2
    assert read_tagged(save(content.replace(" ", separator))) == (WORDS * 2, TAGS * 2)


def test_a_name_in_a_flag_shows_the_header(save):
    for separator in " \t,":
        path = save("klasse wort\nn Owls\nv hunt\n\nv Go\n".replace(" ", separator))
        assert read_tagged(path, word="Wort", label="klasse") == (WORDS, [["n", "v"], ["v"]])


@pytest.mark.parametrize("separator", " \t,")
def test_a_header_and_sentence_ids_can_be_stated(save, separator):
    path = save("mot x phrase\nOwls n 1\nhunt v 1\nGo v 2\n".replace(" ", separator))
    assert read_tagged(path, header=True, sentence=3) == (WORDS, [["n", "v"], ["v"]])
    path = save("word TAG\nOwls NOUN\n".replace(" ", separator))
    assert read_tagged(path, header=False)[0] == [["word", "Owls"]]


def test_an_extra_column_is_read_where_every_row_has_it(save, refuses):
    wide = (row(1, "Owls") + row(2, "hunt")).replace("\n", "\tB-A\n")
    assert read_tagged(save(wide), label=11)[1] == [["B-A", "B-A"]]
    assert read_tagged(save(f"{wide}\n{row(1, 'Go')}"))[0] == WORDS
    refuses(read_tagged, f"{wide}\n{row(1, 'Go')}", 4, "column 11 is empty", label=11)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ('<?xml version="1.0"?>\n<text/>\n', "XML"),
        ("<s>\nOwls\tNOUN\nhunt\tVERB\n</s>\n", "vertical"),
        ("T1\tLOC 0 7\tQuillby\n", "brat"),
        ("12|t|Owls hunt\n12|a|They do .\n", "PubTator"),
        ("__label__bird owls hunt\n", "fastText"),
        ("+1 3:0.5 7:1\n-1 2:1 4:1\n", "SVMlight"),
        ("Owls hunt at night\tO O O B-TIME\n", "a sentence and all its tags"),
        ("words\ttags\n['Owls' 'hunt']\t[1 2]\n", "list"),
    ],
)
def test_other_formats_are_refused_by_name(refuses, content, name):
    refuses(read_tagged, content, 1, name)
