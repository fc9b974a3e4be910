import numpy as np

from distrolearn.features.context.words_around import WordsAround
from distrolearn.features.packing import pack

X = [["So", "it", "is", "Ñu", "IS", "."], [], ["no", "name"], ["Alone"]]


def named(encoder, sentences):
    text = pack(sentences)
    return list(encoder.features_at(text, np.arange(text.size)))


def test_a_word_with_a_capital_reads_both_sides_within_its_sentence():
    names = [
        [name.removeprefix("to_the_") for name, _, _ in own]
        for own in named(WordsAround(reach=2), X)
    ]
    assert names == [
        ["right=it", "right=is"],
        [],
        [],
        ["left=it", "left=is", "right=is", "right=."],
        ["left=is", "left=ñu", "right=."],
        *[[]] * 4,
    ]


def test_a_feature_is_a_word_and_a_side_and_keeps_its_number():
    encoder, _ = WordsAround(reach=2).learn(X, np.zeros(9, np.int32))
    rows = {name: row for own in named(encoder, X) for name, row, _ in own}
    assert sorted(rows.values()) == list(range(encoder.widths["sparse"])) == list(range(6))
    more = [["IT", "rained", "Here"]]
    assert [row for _, row, _ in named(encoder, more)[2]] == [rows["to_the_left=it"], -1]
    grown, _ = encoder.learn(more, np.zeros(3, np.int32), extend=True)
    assert named(grown, X) == named(encoder, X)
    assert grown.widths["sparse"] == 9
