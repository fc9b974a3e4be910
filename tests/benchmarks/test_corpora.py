import gzip

import pytest

from distrolearn.benchmarks.corpora import find_split, write_corpus
from distrolearn.datasets import read_tagged

BLANKS = "\t_" * 6
SENTENCE = (
    "# text = Owls don't\n"
    f"1\tOwls\t_\tNOUN{BLANKS}\n"
    f"2-3\tdon't\t_\t_{BLANKS}\n"
    f"2\tdo\t_\tAUX{BLANKS}\n"
    f"3\tn't\t_\tPART{BLANKS}\n"
    "\n"
)


def test_a_split_is_found_whatever_its_ending(tmp_path):
    (tmp_path / "mine").mkdir()
    for name in ("test-old.conllu", "test.conllu.gz", "training.txt"):
        (tmp_path / "mine" / name).touch()
    assert find_split(tmp_path, "mine", "test").name == "test.conllu.gz"
    with pytest.raises(FileNotFoundError, match="found no"):
        find_split(tmp_path, "mine", "train")


def test_a_repeated_corpus_keeps_bringing_new_words(tmp_path):
    source = tmp_path / "small.conllu.gz"
    source.write_bytes(gzip.compress(SENTENCE.encode()))
    large = tmp_path / "large.conllu"
    assert write_corpus(source, large, tokens=100) == 102  # Whole sentences.

    sentences, tags = read_tagged(large)
    assert tags == [["NOUN", "AUX", "PART"]] * 34
    words = [word for sentence in sentences for word in sentence]
    new = {place: word for place, word in enumerate(words) if word not in ("Owls", "do", "n't")}
    assert list(new) == [20, 40, 60, 80, 100]
    assert len(set(new.values())) == len(new)
