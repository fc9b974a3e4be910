"""What pytorch-crf lacks, against enumeration. The masks have holes."""

import math
import re

import pytest
import torch
from torch.testing import assert_close

from distrolearn.torch import CRF

BIO = ["O", "B-X", "I-X"]


@pytest.fixture(params=["kernels", "recurrences"])
def either_way(request, monkeypatch):
    if request.param == "recurrences":
        monkeypatch.setattr("distrolearn.torch.searching._needs_recurrences", lambda chains: True)


def is_bio(path):
    return not re.search("(^|0)2", "".join(map(str, path.tolist())))


@pytest.mark.parametrize("labels", [None, BIO])
@pytest.mark.parametrize("batch_first", [False, True])
def test_every_method_skips_the_holes(
    labels, batch_first, either_way, either_size, make, every_path, assert_same_with_gradients
):
    crf, clean, tags, mask = make(labels=labels)
    tags = tags.clamp(max=1)
    allowed = (torch.rand(clean.shape) < 0.5).scatter(2, tags[:, :, None], True)
    expected = {"score": [], "log_partition": [], "sets": [], "marginals": torch.zeros_like(clean)}
    ranked = []
    for sentence, is_token in enumerate(mask):
        paths, scores = every_path(crf, clean[sentence], is_token)
        legal = [not labels or is_bio(path) for path in paths]
        paths, scores = paths[legal], scores[legal]
        fits = allowed[sentence, is_token].gather(1, paths.T).all(0)
        one_hot = torch.nn.functional.one_hot(paths, 3)
        expected["score"].append(scores[(paths == tags[sentence, is_token]).all(1)][0])
        expected["log_partition"].append(scores.logsumexp(0))
        expected["sets"].append(scores[fits].logsumexp(0) - scores.logsumexp(0))
        expected["marginals"][sentence, is_token] = (
            scores.softmax(0)[:, None, None] * one_hot
        ).sum(0)
        best = scores.argsort(descending=True)[:5]
        ranked.append((paths[best].tolist(), scores[best].tolist()))
    score, log_partition, of_sets = (torch.stack(values) for values in list(expected.values())[:3])

    def laid_out(tensor):
        return tensor if batch_first else tensor.transpose(0, 1)

    crf.batch_first = batch_first
    emissions = laid_out(clean.masked_fill(~mask[:, :, None], math.nan))
    tags = laid_out(tags.masked_fill(~mask, -100))
    allowed = laid_out(allowed & mask[:, :, None])
    mask = laid_out(mask)
    for pair in [
        (crf(emissions, tags, mask, "none"), score - log_partition),
        (crf(emissions, tags, mask, "token_mean"), (score - log_partition).sum() / 9),
        (crf(emissions, allowed, mask, "none"), of_sets),
        (crf(emissions, allowed, mask, "mean"), of_sets.mean()),
        (crf.score(emissions, tags, mask), score),
        (crf.log_partition(emissions, mask), log_partition),
        (crf.marginals(emissions, mask), laid_out(expected["marginals"])),
    ]:
        assert_same_with_gradients(*pair, [clean, *crf.parameters()])
    assert crf.decode(emissions, mask) == [paths[0] for paths, _ in ranked]
    paths, scores = crf.k_best(emissions, mask, k=5)
    assert paths == [own for own, _ in ranked]
    assert_close(scores, [own for _, own in ranked])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("mask", ["111 011 001", "111 101", "1111 0101 0110", "0101 0100"])
def test_left_padding_and_holes_are_not_taken_for_swapped_axes(make, mask):
    crf, emissions, _, mask = make(mask.split())
    assert list(map(len, crf.decode(emissions, mask))) == mask.sum(1).tolist()


def test_an_unknown_tag_is_the_set_of_all(make):
    crf, emissions, tags, mask = make()
    allowed = torch.nn.functional.one_hot(tags, 3).bool()
    allowed[0, 1] = allowed[1] = True
    tags[0, 1] = tags[1] = -1
    found = crf(emissions, tags, mask, "none", unknown=-1)
    assert_close(found, crf(emissions, allowed, mask, "none"))
    assert found[1] == 0
    with pytest.raises(IndexError, match=r"sentence 0, position 1: the tag is -1.*unknown=-1"):
        crf(emissions, tags, mask)
    with pytest.raises(IndexError, match="the tag is -1"):
        crf(emissions, tags, mask, unknown=-100)
    allowed[2, 1] = False
    with pytest.raises(ValueError, match="sentence 2, position 1: no tag is allowed"):
        crf(emissions, allowed, mask)


@pytest.mark.parametrize(
    ("labels", "spans", "paths"),
    [
        ("O B-X I-X", "auto", "00 01 10 11 12"),
        ("I_X O B_X", "iob2", "11 12 20 21 22"),
        ("O B-X I-X", "iob1", "00 02 20 21 22"),
        ("O I-X E-X", "ioe", "00 02 12 20 22"),
        ("O B-X I-X L-X U-X", "auto", "00 04 13 40 44"),
        ("B M E S", "auto", "02 33"),
        ("O I-X", "io", "00 01 10 11"),
        ("[PAD] O B-X I-X", "auto", "00 01 02 10 11 12 20 21 22 23"),
        ("B-X I-X", "none", "00 01 10 11"),
    ],
)
def test_each_scheme_has_its_legal_paths(labels, spans, paths):
    labels = labels.split()
    crf = CRF(len(labels), labels=labels, spans=spans)
    (found,), _ = crf.k_best(torch.zeros(2, 1, len(labels)), k=100)
    assert sorted("".join(map(str, path)) for path in found) == paths.split()


def test_illegal_tags_are_named(either_way):
    crf = CRF(5, True, labels=["O", "B-X", "I-X", "E-X", "S-X"])
    emissions = torch.zeros(2, 4, 5)
    mask = torch.tensor([[0, 1, 0, 1]] * 2)
    for (first, second), message in [
        ((2, 3), "position 1: I-X cannot start a sentence in BIOES"),
        ((0, 3), "position 3: E-X cannot follow O in"),
        ((1, 2), "position 3: I-X cannot end a sentence"),
        ((-1, 1), "position 3: B-X cannot end a sentence"),
    ]:
        tags = torch.tensor([[0, 0, 0, 0], [0, first, 0, second]])
        with pytest.raises(ValueError, match=f"sentence 1, {message}"):
            crf(emissions, tags, mask, unknown=-1 if first < 0 else None)
    tags[1, 1] = 0
    assert crf.score(emissions, tags, mask)[1] == -math.inf
    emissions[:, :, 0] = -math.inf  # The tags are now legal, and the scores are at fault.
    assert crf(emissions, tags * 0, mask) == -math.inf


def test_weight_decay_leaves_illegal_transitions_finite(make):
    crf, emissions, tags, mask = make(labels=BIO)
    optimiser = torch.optim.AdamW(crf.parameters(), lr=0.1)
    losses = []
    for _ in range(3):
        optimiser.zero_grad()
        losses.append(-crf(emissions, tags.clamp(max=1), mask))
        losses[-1].backward()
        optimiser.step()
    assert losses[0] > losses[1] > losses[2]
    assert crf.transitions.isfinite().all()
    assert crf.transitions.grad[0, 2] == crf.start_transitions.grad[2] == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": BIO[:2]}, "labels has 2 names, but num_tags is 3"),
        ({"labels": dict(enumerate(BIO))}, "a list of names in the order of the tags"),
        ({"labels": set(BIO)}, "a list of names in the order of the tags"),
        ({"labels": ["NOUN", "VERB", "ADJ"]}, "not read as span tags"),
        ({"labels": BIO, "spans": "BIO2"}, "iob2"),
        ({"spans": "iob2"}, "needs labels"),
    ],
)
def test_bad_labels(options, message):
    with pytest.raises(ValueError, match=message):
        CRF(3, **options)


def test_other_bad_input(make):
    crf, emissions, tags, mask = make()
    with pytest.raises(ValueError, match=r"sentence 1, position 0: the mask is -10000\.0"):
        crf(emissions, tags, ~mask * -1e4)
    with pytest.raises(TypeError, match="tags must be a tensor, not list"):
        crf(emissions, tags.tolist())
    for unknown in (True, "O"):
        with pytest.raises(ValueError, match="unknown must be the number that stands"):
            crf(emissions, tags, mask, unknown=unknown)
    with pytest.raises(ValueError, match="k must be a whole number"):
        crf.k_best(emissions, k=0)
    crf.end_transitions.data = torch.zeros(2)
    with pytest.raises(RuntimeError, match=r"not \[\(3, 3\), \(3,\), \(2,\)\]"):
        crf.decode(emissions)
