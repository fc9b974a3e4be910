"""Finding phrases."""

import unicodedata
from dataclasses import replace

import numpy as np
import pytest

from distrolearn import Gazetteer
from distrolearn.features.gazetteers.lists import PhraseLists
from distrolearn.features.packing import pack


def found(by_name, sentences):
    """(start, stop, list, as listed) for each match of a whole phrase."""
    lists = PhraseLists.of(by_name)
    matches = lists.find(pack(sentences))
    matches = matches.take(matches.lists < len(lists.names))
    names = [lists.names[index] for index in matches.lists]
    return list(zip(matches.starts, matches.stops, names, matches.are_as_listed, strict=True))


def found_naively(by_name, sentences):
    def spelled(text):
        return text.replace(" ", "").replace("-", "")

    def folded(text):
        return spelled(text).lower().replace("é", "e")

    matches = []
    offset = 0
    for words in sentences:
        for start in range(len(words)):
            for stop in range(start + 1, len(words) + 1):
                run = "".join(words[start:stop])
                has_ends = folded(words[start]) and folded(words[stop - 1])
                for name, phrases in sorted(by_name.items()):
                    if has_ends and folded(run) in map(folded, phrases):
                        as_listed = spelled(run) in map(spelled, phrases)
                        matches.append((offset + start, offset + stop, name, as_listed))
        offset += len(words)
    return matches


@pytest.mark.parametrize("seed", range(10))
def test_the_kernel_finds_what_trying_every_run_does(seed):
    rng = np.random.default_rng(seed)

    def texts(count, characters, longest):
        return ["".join(rng.choice(characters, rng.integers(longest + 1))) for _ in range(count)]

    by_name = {name: texts(30, list("aAeé東- "), 4) for name in "xyz"}
    sentences = [texts(rng.integers(9), list("aAeé東-"), 2) for _ in range(15)]
    expected = found_naively(by_name, sentences)
    assert len(expected) > 20
    assert found(by_name, sentences) == expected


def test_there_may_be_more_matches_than_tokens():
    by_name = {"x": ["a", "a a", "a a a"], "y": ["a"]}
    assert found(by_name, [["a"] * 5]) == found_naively(by_name, [["a"] * 5])


@pytest.mark.parametrize(
    ("phrase", "words", "as_listed"),
    [
        ("St. Louis", "St . Louis", True),
        ("St . Louis", "St. Louis", True),
        ("St Louis", "St. Louis", True),
        ("Coca-Cola", "Coca - Cola", True),
        ("Coca Cola", "Coca\u2011Cola", True),
        ("O'Neill", "O \u2019 Neill", True),
        ("O\u00b4Neill", "O' Neill", True),
        ("AT&T", "AT & T", True),
        ("Hà Nội", "Hà_Nội", True),
        ("北京大学", "北京 大学", True),
        ("北京大学", "北 京 大 学", True),
        ("ＩＢＭ公司", "I B M 公 司", True),
        ("서울 대학교", "서 울 대학교", True),
        (unicodedata.normalize("NFD", "São Paulo"), "São Paulo", True),
        ("México", "MEXICO", False),
        ("Gießen", "GIESSEN", False),
        ("İzmir", "izmir", False),
        ("Αθήνας", "ΑΘΗΝΑΣ", False),
    ],
)
def test_a_phrase_is_found_however_it_is_cut(phrase, words, as_listed):
    words = words.split()
    assert found({"x": [phrase]}, [["in", *words, "."]]) == [(1, 1 + len(words), "x", as_listed)]


@pytest.mark.parametrize(
    ("phrase", "sentences"),
    [
        ("York", [["Yorkshire"]]),
        ("New York", [["New"], ["York"]]),
        ("New York", [["New", ",", "York"]]),
        ("C++", [["C"]]),
        ("कल", [["काल"]]),
        ("--", [["--", ""]]),
    ],
)
def test_what_is_no_match(phrase, sentences):
    assert found({"x": [phrase]}, sentences) == []


def test_order_and_repeats_make_no_difference():
    first = PhraseLists.of({"x": ["b a", "A", "a"], "y": ["a"]})
    second = PhraseLists.of({"y": ["a", "a"], "x": ["a", "b a", "A", "a"]})
    assert first.folded == second.folded
    assert (first.spellings == second.spellings).all()
    assert first.sizes.tolist() == [2, 1]


def test_damaged_lists_are_refused():
    lists = PhraseLists.of({"x": ["a", "b"]})
    for change in ({"folded": b"a\0"}, {"lists": lists.lists + 2}):
        with pytest.raises(ValueError, match="the gazetteer"):
            replace(lists, **change)


def test_the_features_of_overlapping_matches():
    gazetteer = Gazetteer({"city": ["York"], "paper": ["York Times"]})
    text = pack([["the", "york", "Times"], ["York"]])
    names = [{each.name for each in own} for own in gazetteer.features_at(text, np.arange(4))]
    assert names[0] == {"list=paper: before (respelled, lower case)"}
    assert {name for name in names[1] if name.startswith("list")} == {
        "list=city: whole",
        "list=city: whole (respelled, lower case, in a longer match)",
        "list=paper: first",
        "list=paper: first (respelled, lower case)",
    }
    assert "list=paper: last" in names[2]
    assert not any("before" in name for name in names[2])  # The next sentence is no neighbour.
    assert names[3] == {
        "list=city: whole",
        "list=city: whole (as listed)",
        "word_of_list=paper: whole",
        "word_of_list=paper: whole (as listed)",
    }
