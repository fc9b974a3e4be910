"""The same calls on pytorch-crf and on our layer."""

import math

import pytest
import torch
from torch.testing import assert_close

from distrolearn.base.errors import DataWarning
from distrolearn.torch import CRF

torchcrf = pytest.importorskip("torchcrf")
pytestmark = pytest.mark.filterwarnings("ignore:where received a uint8")
REDUCTIONS = ["none", "sum", "mean", "token_mean"]


def twins(size=17, batch_first=True, dtype=torch.float32):
    """The layers share their parameters."""
    torch.manual_seed(0)
    theirs = torchcrf.CRF(size, batch_first).to(dtype)
    ours = CRF(size, batch_first)
    for name, parameter in theirs.named_parameters():
        setattr(ours, name, torch.nn.init.normal_(parameter))
    return ours, theirs


def batch(crf, sentences=20, positions=7):
    """With positions first, the tensors are views that are not contiguous."""
    emissions = 3 * torch.randn(sentences, positions, crf.num_tags, dtype=crf.transitions.dtype)
    tags = torch.randint(crf.num_tags, (sentences, positions))
    mask = torch.arange(positions) < torch.randint(1, positions + 1, (sentences, 1))
    tensors = emissions.requires_grad_(), tags, mask
    return [tensor if crf.batch_first else tensor.transpose(0, 1) for tensor in tensors]


def test_a_seed_gives_the_same_layer_and_its_state_moves_both_ways():
    layers = []
    for kind in (CRF, torchcrf.CRF):
        torch.manual_seed(3)
        layers.append(kind(5, True))
    ours, theirs = layers
    assert (repr(ours), ours.num_tags, ours.batch_first) == (repr(theirs), 5, True)
    assert CRF(2).batch_first is False
    assert list(ours.state_dict()) == list(theirs.state_dict())
    assert_close(ours.state_dict(), theirs.state_dict(), rtol=0, atol=0)

    legal = CRF(5, labels=["O", "B-X", "I-X", "B-Y", "I-Y"])
    for source, target in [(theirs, legal), (legal, theirs)]:
        source.reset_parameters()
        target.load_state_dict(source.state_dict())
        assert_close(target.state_dict(), source.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 1e-4), (torch.float64, 1e-11)])
def test_values_and_gradients(
    reduction, batch_first, dtype, error, either_size, assert_same_with_gradients
):
    ours, theirs = twins(17, batch_first, dtype)
    emissions, tags, mask = batch(ours)
    results = [crf(emissions, tags, mask, reduction) for crf in (ours, theirs)]
    assert_same_with_gradients(*results, [emissions, *ours.parameters()], rtol=error, atol=error)
    assert ours.decode(emissions, mask) == theirs.decode(emissions, mask)


@pytest.mark.parametrize(
    ("size", "sentences", "positions"), [(1, 2, 3), (4, 3, 1), (4, 1, 5), (33, 5, 4), (70, 3, 4)]
)
def test_odd_shapes(size, sentences, positions, either_size, assert_same_with_gradients):
    ours, theirs = twins(size, dtype=torch.float64)
    emissions, tags, _ = batch(ours, sentences, positions)
    results = [-crf(emissions, tags, reduction="none").mean() for crf in (ours, theirs)]
    assert_same_with_gradients(*results, [emissions, *ours.parameters()])
    assert ours.decode(emissions) == theirs.decode(emissions)


def test_a_batch_of_no_sentences(assert_same_with_gradients):
    ours, theirs = twins()
    emissions, tags, mask = batch(ours, sentences=0)
    for reduction in REDUCTIONS:  # A mean is NaN, but its gradients are 0.
        results = [crf(emissions, tags, mask, reduction) for crf in (ours, theirs)]
        assert_same_with_gradients(*results, [emissions, *ours.parameters()], equal_nan=True)
    assert ours.decode(emissions, mask) == theirs.decode(emissions, mask) == []


@pytest.mark.parametrize("batch_first", [False, True])
def test_swapped_axes_do_not_pass_in_silence(batch_first):
    ours, theirs = twins(3, batch_first)
    mask = torch.arange(4) < torch.tensor([[3], [1], [4]])
    swapped = mask.T if batch_first else mask
    emissions = torch.zeros(*swapped.shape, 3)
    with pytest.raises(ValueError, match="first timestep"):
        theirs.decode(emissions, swapped)
    with pytest.warns(DataWarning, match=f"batch_first={not batch_first}"):
        ours.decode(emissions, swapped)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int64, torch.float32, torch.bfloat16])
def test_a_mask_of_any_type(dtype):
    ours, theirs = twins()
    emissions, tags, mask = batch(ours)
    found = ours(emissions, tags.int(), mask.to(dtype), "token_mean")
    assert_close(found, theirs(emissions, tags, mask, "token_mean"))
    assert ours.decode(emissions, mask.to(dtype)) == theirs.decode(emissions, mask)


def test_ties_go_the_same_way(either_size):
    ours, theirs = twins(4)
    ours.transitions.data.round_()
    ours.start_transitions.data.zero_()
    ours.end_transitions.data.zero_()
    emissions, _, mask = batch(ours)
    assert ours.decode((emissions / 4).round(), mask) == theirs.decode(
        (emissions / 4).round(), mask
    )


@pytest.mark.parametrize("forbidden", [-100, -1e4, -math.inf])
@pytest.mark.parametrize("scale", [1, 30, 1e4])
def test_extreme_scores(forbidden, scale, either_size, assert_same_with_gradients):
    ours, theirs = twins(5, dtype=torch.float64)
    emissions, _, mask = batch(ours)
    ours.transitions.data[[0, 1, 3], [2, 4, 3]] = forbidden
    ours.start_transitions.data[2] = forbidden
    emissions = emissions * scale
    tags = torch.randint(2, mask.shape)
    results = [crf(emissions, tags, mask, "none") for crf in (ours, theirs)]
    assert_same_with_gradients(*results, [emissions, *ours.parameters()])
    assert ours.decode(emissions, mask) == theirs.decode(emissions, mask)

    exact = results[1]
    (expected,) = torch.autograd.grad(exact.sum(), emissions)
    narrow = ours.float()(emissions.float(), tags, mask, "none")
    assert_close(narrow, exact.float(), rtol=1e-5, atol=1e-4)
    assert_close(torch.autograd.grad(narrow.sum(), emissions)[0], expected, rtol=0, atol=1e-4)


def test_second_derivatives(assert_same_with_gradients):
    ours, theirs = twins(4, dtype=torch.float64)
    emissions, tags, mask = batch(ours)
    penalties = []
    for crf in (ours, theirs):
        tied = emissions @ crf.transitions  # The transitions reach the loss in two ways.
        loss = crf(tied, tags, mask, "mean")
        gradients = torch.autograd.grad(loss, [emissions, crf.transitions], create_graph=True)
        penalties.append(sum(gradient.square().sum() for gradient in gradients))
    assert_same_with_gradients(*penalties, [emissions, *ours.parameters()])


EMISSIONS = torch.zeros(4, 2, 3)
TAGS = torch.zeros(4, 2, dtype=torch.long)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda crf: type(crf)(0), "num_tags must be at least 1"),
        (lambda crf: crf(EMISSIONS[0], TAGS), r"shape \(positions, sentences, 3\)"),
        (lambda crf: crf.decode(EMISSIONS[:, :, :2]), r"each of the 3 tags, not \(4, 2, 2\)"),
        (lambda crf: crf(EMISSIONS, TAGS.T), r"tags must have shape \(4, 2\)"),
        (lambda crf: crf(EMISSIONS, EMISSIONS), "they must be bool"),
        (lambda crf: crf.decode(EMISSIONS, TAGS.T == 0), r"mask must have shape \(4, 2\)"),
        (lambda crf: crf.decode(EMISSIONS, torch.arange(2) == TAGS), "sentence 1 is all off"),
        (lambda crf: crf(EMISSIONS, TAGS, reduction="max"), "reduction must be one of"),
        (lambda crf: crf(EMISSIONS, TAGS + torch.tensor([0, 3])), "sentence 1, position 0: .* 3"),
        (lambda crf: crf(EMISSIONS, TAGS - 100), r"mask=\(tags != -100\)"),
        (lambda crf: crf(EMISSIONS, TAGS.float()), "tags must be integers"),
        (lambda crf: crf.decode(EMISSIONS[:0]), "no positions"),
        (lambda crf: crf.decode(EMISSIONS.to("meta")), "the CRF is on cpu"),
    ],
)
def test_bad_input_raises_the_same_type(call, message):
    ours, theirs = twins(3, batch_first=False)
    with pytest.raises((ValueError, IndexError, RuntimeError)) as original:
        call(theirs)
    with pytest.raises(original.type, match=message):
        call(ours)
