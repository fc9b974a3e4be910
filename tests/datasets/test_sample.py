import conllu
import pytest

from distrolearn.datasets.sample import sample_path

UPOS = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X"


@pytest.fixture(scope="module")
def sentences():
    return conllu.parse(sample_path().read_text(encoding="utf-8"))


@pytest.mark.parametrize("key", ["sent_id", "text"])
def test_there_are_at_least_300_distinct_sentences(sentences, key):
    assert len({sentence.metadata[key].lower() for sentence in sentences}) == len(sentences) >= 300


def test_the_tags_are_the_17_of_upos(sentences):
    assert {token["upos"] for sentence in sentences for token in sentence} == set(UPOS.split())


def test_every_word_has_a_lemma_and_a_relation(sentences):
    for sentence in sentences:
        assert all("_" not in (token["lemma"], token["deprel"]) for token in sentence)


def test_every_sentence_is_a_tree(sentences):
    def size(tree):
        return 1 + sum(map(size, tree.children))

    for sentence in sentences:
        assert [token["deprel"] for token in sentence if token["head"] == 0] == ["root"]
        assert size(sentence.to_tree()) == len(sentence)


def test_the_tokens_spell_the_text(sentences):
    for sentence in sentences:
        assert [token["id"] for token in sentence] == list(range(1, len(sentence) + 1))
        pieces = [
            token["form"] + ("" if token["misc"] == {"SpaceAfter": "No"} else " ")
            for token in sentence
        ]
        assert "".join(pieces).rstrip() == sentence.metadata["text"]


def test_the_first_line_says_who_made_it():
    first_line = sample_path().read_text(encoding="utf-8").partition("\n")[0]
    assert "model-written and model-labelled" in first_line
