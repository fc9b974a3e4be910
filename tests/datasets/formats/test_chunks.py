"""Broken sentences: advice that works, and skipping."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from distrolearn.datasets import DataError, DataWarning, read_parsed, read_tagged


def conllu(word, head=0, number=1):
    return f"{number}\t{word}\t_\tX\t_\t_\t{head}\tdep\t_\t_\n"


# A reader, a heading, a sound sentence of the word {0}, and broken ones.
LAYOUTS = [
    (read_tagged, "", "{0} X\n\n", ["a X\nb\n\n", "a X X\n\n"]),
    (read_tagged, "", "{0}\tX\r\n\r\n", ["a\tX\r\n\tX\r\n\r\n"]),
    (read_tagged, "", "{0}/X\n", ["a/X b c/X\n"]),
    (read_tagged, "sid,word,tag\n", "{1},{0},X\n", ["{1},a,X\n{1},,,X\n", "{1},a,X\n{1},b,\n"]),
    (read_parsed, "", conllu("{0}") + "\n", [conllu("a", 1) + "\n", conllu("a", 0, 2) + "\n"]),
    (read_parsed, "", conllu("{0}") + "\n", [conllu("a") + conllu("b", 0, 2) + "\n"]),
]


@given(st.sampled_from(LAYOUTS), st.lists(st.integers(0, 5), max_size=8))
def test_only_the_broken_sentences_are_skipped(save, layout, choices):
    reader, heading, sound, broken = layout
    choices = [5] * 30 + [0, *choices]
    templates = [broken[choice] if choice < len(broken) else sound for choice in choices]
    path = save(
        heading + "".join(t.format(f"w{chr(97 + i % 26)}", i) for i, t in enumerate(templates))
    )
    kept = [[f"w{chr(97 + i % 26)}"] for i, template in enumerate(templates) if template == sound]
    with pytest.raises(DataError, match="--skip-bad"):
        reader(path)
    with pytest.warns(DataWarning) as caught:
        assert reader(path, skip_bad=True)[0] == kept
    assert f"skipped {len(choices) - len(kept)} broken sentence" in str(caught[0].message)


def test_skipping_is_not_advised_where_it_would_leave_nothing(save):
    path = save((conllu("a", "_") + "\n") * 3)
    with pytest.raises(DataError, match=r"need whole trees$"):
        read_parsed(path)
    with pytest.raises(DataError, match="every sentence is broken"):
        read_parsed(path, skip_bad=True)


@pytest.mark.parametrize(
    ("content", "format"),
    [
        ("owls,noun\nhunt,verb\n", "csv"),
        ("1\ta\tb\tc\td\te\tf\tg\tX\n2\tb\tb\tc\td\te\tf\tg\tY\n", "numbered"),
        ("a/X and/Y b\nc/X\n", None),
        ("Owls\nhunt\n", None),
    ],
)
def test_a_format_is_advised_only_if_it_works(save, content, format):
    path = save(content)
    with pytest.raises(DataError) as caught:
        read_tagged(path)
    assert re.findall(r"--format (\w+)", caught.value.cause) == ([format] if format else [])
    if format:
        assert len(read_tagged(path, format=format)[0][0]) == 2
    with pytest.raises(DataError) as caught:
        read_parsed(path)
    assert "--format" not in caught.value.cause
