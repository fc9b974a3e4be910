import unicodedata

import conllu
import pytest

from distrolearn import Document
from distrolearn.datasets import DataError

TREEBANK = """\
# newdoc id = owls
# text = Owls dön't.
1 Owls owl NOUN NNS Number=Plur 2 nsubj 2:nsubj Gloss=birds
2-3 dön't _ _ _ _ _ _ _ SpaceAfter=No
2 dö dö VERB VBP _ 0 root 0:root _
3 n't not PART RB _ 2 advmod 2:advmod _
3.1 sleep sleep VERB VB _ _ _ 2:xcomp _
4 . . PUNCT . _ 2 punct 2:punct _

1 # # SYM NN _ 0 root _ _

# newpar
1 _ _ SYM NN _ 0 root _ _
1.1 is be AUX VBZ _ _ _ 1:cop _

"""
TREEBANK = "".join(
    line if line.startswith("#") else line.replace(" ", "\t")
    for line in TREEBANK.splitlines(keepends=True)
)


def bare(comment, *forms):
    rows = [f"{number}\t{form}" + "\t_" * 8 for number, form in enumerate(forms, 1)]
    return "\n".join([comment, *rows, "", ""])


def test_a_treebank_is_written_as_it_was_read():
    document = Document.from_conllu(TREEBANK)
    assert document.text == "Owls dön't. #\n\n_ "
    assert [word.lemma for word in document.words] == ["owl", "dö", "not", ".", "#", "_"]
    assert document.to_conllu() == TREEBANK


def test_token_lists_go_in_and_out():
    sentences = conllu.parse(TREEBANK)
    document = Document.from_token_lists(sentences)
    assert document.to_conllu() == TREEBANK
    assert document.to_token_lists() == sentences


@pytest.mark.parametrize(
    "saved",
    [
        TREEBANK.encode(),
        TREEBANK.replace("\n", "\r\n").encode("utf-8-sig"),
        TREEBANK.replace("\n\n", "\n \n\n").encode("utf-16"),
        TREEBANK.rstrip().encode(),
        unicodedata.normalize("NFD", TREEBANK).encode(),
    ],
    ids=["clean", "windows", "utf-16", "no last line end", "decomposed"],
)
def test_files_as_people_save_them(tmp_path, saved):
    path = tmp_path / "owls.conllu"
    path.write_bytes(saved)
    assert Document.read(path).to_conllu() == TREEBANK


def test_spacing_comes_from_the_comment_where_misc_has_none():
    assert Document.from_conllu(bare("# text = Hi, owl", "Hi", ",", "owl")).text == "Hi, owl "
    assert Document.from_conllu(bare("# text = Hi, cat", "Hi", ",", "owl")).text == "Hi , owl "


@pytest.mark.parametrize("ids", ["2-5", "3-4", "2-2"])
def test_a_range_that_fits_no_words_is_refused(tmp_path, ids):
    broken = TREEBANK.replace("2-3", ids)
    path = tmp_path / "owls.conllu"
    path.write_text(broken)
    with pytest.raises(DataError, match=f"owls.conllu:3: this sentence has the range {ids}"):
        Document.read(path)


def test_other_sentences_are_no_token_lists():
    with pytest.raises(ValueError, match="the first is a list"):
        Document.from_token_lists([["Owls", "hunt"]])


@pytest.mark.parametrize("text", ["Owls NOUN\nhunt VERB\n", "Owls hunt, mostly. Mice hide.\n"])
def test_a_file_of_another_kind_is_refused(tmp_path, text):
    path = tmp_path / "owls.txt"
    path.write_text(text)
    with pytest.raises(DataError, match=r"owls\.txt:1: this is not CoNLL-U"):
        Document.read(path)
    with pytest.raises(ValueError, match=r"for a file, use Document\.read"):
        Document.from_conllu(path)


def test_conllu_plus_is_read_by_its_own_columns_and_written_in_the_usual_ones(tmp_path):
    path = tmp_path / "owls.conllup"
    rows = ["1-2 du _ SpaceAfter=No", "1 de ADP _", "2 le DET _", "3 ! PUNCT _"]
    path.write_text("# global.columns = ID FORM UPOS MISC\n" + "\n".join(rows).replace(" ", "\t"))
    document = Document.read(path)
    assert document.text == "du! "
    written = document.to_conllu()
    assert written.startswith("1-2\tdu" + "\t_" * 7 + "\tSpaceAfter=No\n1\tde\t_\tADP\t")


def test_a_token_list_that_has_lost_words_is_refused():
    whole = conllu.parse(TREEBANK)[0]
    filtered = whole.filter(id=lambda id: id in (2, 3, 4))
    with pytest.raises(ValueError, match="word 1 of sentence 1 has the id 2"):
        Document.from_token_lists([whole, filtered])


def test_metadata_stays_on_its_line():
    sentence = conllu.TokenList([{"form": "Owls"}], metadata={"note": "two\nlines", "page": 0})
    written = Document.from_token_lists([sentence]).to_conllu()
    assert written.startswith("# note = two lines\n# page = 0\n1\tOwls")
