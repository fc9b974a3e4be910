import pytest

from distrolearn import tags_to_spans


@pytest.mark.parametrize(
    "tags", ["B-PER I-PER B-PER O B-LOC", "I-PER I-PER B-PER O I-LOC", "B-PER E-PER S-PER O S-LOC"]
)
def test_each_scheme_gives_the_same_spans(tags):
    spans = [(0, 2, "PER"), (2, 3, "PER"), (4, 5, "LOC")]
    assert tags_to_spans([[], tags.split(), [], ["I-LOC"]]) == [[], spans, [], [(0, 1, "LOC")]]


def test_text_with_no_span():
    assert tags_to_spans([]) == []
    assert tags_to_spans([["O"], []]) == [[], []]


@pytest.mark.parametrize("tag", ["PER", None, ["O"]])
def test_other_tags_are_refused(tag):
    with pytest.raises(ValueError, match=r"sentence 1 has the tag .* not O or such as B-PER"):
        tags_to_spans([["O"], ["O", tag]])
