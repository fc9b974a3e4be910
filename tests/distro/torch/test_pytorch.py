"""The layer under PyTorch's own tools."""

import copy
import io
import math
import pickle

import pytest
import torch
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from torch.func import functional_call
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

from distrolearn.torch import CRF

BIO = ["O", "B-X", "I-X"]
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.mark.parametrize("labels", [None, BIO])
@pytest.mark.parametrize(("reduction", "unknown"), [("none", None), ("sum", None), ("none", 0)])
def test_finite_differences(make, labels, reduction, unknown):
    crf, emissions, tags, mask = make(["101", "111"], labels=labels)
    names = [name for name, _ in crf.named_parameters()]

    def call(emissions, *parameters):
        arguments = emissions, tags.clamp(max=1), mask, reduction
        state = dict(zip(names, parameters, strict=True))
        return functional_call(crf, state, arguments, {"unknown": unknown})

    inputs = emissions, *crf.parameters()
    assert gradcheck(call, inputs, check_forward_ad=True)
    assert gradgradcheck(call, inputs, fast_mode=True)


def test_the_marginals_have_two_derivatives(make):
    crf, emissions, _, mask = make(["101", "111"], labels=BIO)
    for check in (gradcheck, gradgradcheck):
        assert check(lambda emissions: crf.marginals(emissions, mask), emissions, fast_mode=True)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_without_gradients(make, mode):
    crf, emissions, tags, mask = make(labels=BIO)

    def results():
        scores = emissions + 0
        return crf(scores, tags * 0, mask), crf.marginals(scores, mask), crf.decode(scores, mask)

    with mode():
        found = results()
    assert not found[0].requires_grad
    assert_close(found, results())


@pytest.mark.parametrize("create_graph", [False, True])
def test_frozen_parameters_and_a_second_backward_pass(make, create_graph):
    crf, emissions, tags, mask = make()
    expected = torch.autograd.grad(crf(emissions, tags, mask), crf.end_transitions)
    crf.transitions.requires_grad_(False)
    loss = crf(emissions.detach(), tags, mask)
    for _ in range(2):
        options = {"retain_graph": True, "create_graph": create_graph}
        found = torch.autograd.grad(loss, crf.end_transitions, **options)
        assert_close(found, expected)
        found[0].detach().zero_()  # As clipping changes a gradient in place.


def test_scores_may_change_in_place_before_the_backward_pass_of_a_sum(make):
    crf, emissions, tags, mask = make()
    expected = torch.autograd.grad(crf(emissions, tags, mask), emissions)
    scores = emissions.clone()
    total = crf(scores, tags, mask)
    each = crf(scores, tags, mask, "none")
    scores += 1
    assert_close(torch.autograd.grad(total, emissions), expected)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        each.backward(torch.arange(4.0))


def test_make_fx_records_no_constant(make):
    crf, emissions, tags, mask = make()
    graph = make_fx(lambda scores: crf(scores, tags, mask))(emissions)
    assert_close(graph(2 * emissions), crf(2 * emissions, tags, mask))


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
def test_halves_are_searched_in_float32(make, half):
    crf, emissions, tags, mask = make(dtype=half)
    wide = copy.deepcopy(crf).float()
    expected = wide(emissions.float(), tags, mask)
    for layer in (crf, wide):
        found = layer(emissions, tags, mask)
        assert found.dtype == torch.float32
        assert found == expected
        gradients = [
            torch.autograd.grad(x, emissions, retain_graph=True) for x in (found, expected)
        ]
        assert_close(*gradients)
        assert layer.decode(emissions, mask) == wide.decode(emissions.float(), mask)
    assert wide(emissions.double(), tags, mask).dtype == torch.float64


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
@pytest.mark.parametrize("options", [{}, {"unknown": 0}])
def test_a_grad_scaler_skips_a_step_that_overflowed(make, bad, options, either_size):
    crf, inputs, tags, mask = make(dtype=torch.float32, labels=BIO)
    tags = tags.clamp(max=1)
    linear = torch.nn.Linear(3, 3)
    optimiser = torch.optim.SGD([*linear.parameters(), *crf.parameters()], lr=0.1)
    scaler = torch.amp.GradScaler("cpu", init_scale=16)

    def step(offset):
        optimiser.zero_grad()
        with torch.autocast("cpu", torch.float16):
            emissions = linear(inputs)
            emissions[2, 1] += offset
            losses = -crf(emissions, tags, mask, "none", **options)
        before = crf.transitions.clone()
        scaler.scale(losses.mean()).backward()
        scaler.step(optimiser)
        scaler.update()
        return losses.isfinite().tolist(), not crf.transitions.equal(before), emissions

    is_finite, has_stepped, emissions = step(bad)
    assert (is_finite, has_stepped, scaler.get_scale()) == ([True, True, False, True], False, 8)
    assert linear.bias.grad.isnan().all()  # So it is seen even if the CRF is frozen.
    assert crf.marginals(emissions, mask)[2, :2].isnan().all()
    with pytest.warns(RuntimeWarning, match="sentence 2 has no best path"):
        paths = crf.decode(emissions, mask)
    assert paths[2] == [0, 0]
    others = [0, 1, 3]
    assert [paths[other] for other in others] == crf.decode(emissions[others], mask[others])
    assert step(0)[:2] == ([True] * 4, True)


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_a_transition_that_is_not_finite_shows(make, bad, either_size):
    crf, emissions, tags, mask = make()
    crf.transitions.data[1, 2] = bad
    assert crf(emissions, tags, mask).isnan()
    with pytest.warns(RuntimeWarning, match="no best path"):
        crf.decode(emissions, mask)


def test_copies_keep_the_legal_moves(make):
    crf, emissions, _, mask = make(labels=BIO)
    file = io.BytesIO()
    torch.save(crf, file)
    file.seek(0)
    with torch.device("meta"):
        filled = CRF(3, True, labels=BIO)
    filled.to_empty(device="cpu").double().load_state_dict(crf.state_dict())
    loaded = torch.load(file, weights_only=False)
    for twin in (copy.deepcopy(crf), pickle.loads(pickle.dumps(crf)), loaded, filled):
        assert twin.marginals(emissions, mask).equal(crf.marginals(emissions, mask))


def test_the_meta_device_gives_shapes(make):
    crf, *tensors = make(labels=BIO)
    emissions, tags, mask = (tensor.to("meta") for tensor in tensors)
    crf.to("meta")
    assert crf(emissions, tags, mask, "none").shape == (4,)
    assert crf.marginals(emissions, mask).shape == emissions.shape
    with pytest.raises(RuntimeError, match="have the model return its emissions"):
        crf.decode(emissions, mask)


def test_torch_func_gives_each_sentence_its_gradient(make):
    crf, emissions, tags, mask = make()

    def of_one(parameters, *sentence):
        return functional_call(crf, parameters, tuple(tensor[None] for tensor in sentence))

    of_each = torch.func.vmap(torch.func.grad(of_one), (None, 0, 0, 0))
    found = of_each(dict(crf.named_parameters()), emissions, tags, mask)["transitions"]
    values = crf(emissions, tags, mask, "none")
    for gradient, value in zip(found, values, strict=True):
        assert_close(gradient, torch.autograd.grad(value, crf.transitions, retain_graph=True)[0])


def test_forward_mode_is_not_dropped_without_gradients(make):
    crf, emissions, _, mask = make()
    with torch.no_grad(), forward_ad.dual_level():
        dual = forward_ad.make_dual(emissions, torch.ones_like(emissions))
        assert_close(forward_ad.unpack_dual(crf.log_partition(dual, mask))[1], mask.sum(1).double())


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize(
    "record", [torch.jit.trace, lambda *a: torch.export.export(*a, strict=False).module()]
)
def test_a_recording_follows_new_values_and_refuses_new_lengths(make, record):
    crf, emissions, tags, mask = make(["101", "111"], labels=BIO)
    recorded = record(crf, (emissions.detach(), tags * 0, mask))
    others = emissions * 2, tags.clamp(max=1), mask.flip(0)
    assert_close(recorded(*others), crf(*others))
    with pytest.raises((RuntimeError, AssertionError)):
        recorded(*(torch.cat([tensor, tensor], 1) for tensor in others))
    crf.forward = crf.decode
    with pytest.raises(RuntimeError, match="have the model return its emissions"):
        record(crf, (emissions.detach(),))


def test_a_compiled_model_runs_the_layer_between_its_graphs(make, assert_same_with_gradients):
    crf, emissions, tags, mask = make()

    def model(inputs):
        scores = inputs.tanh()
        return -crf(scores, tags, mask), crf.decode(scores, mask)

    loss, paths = torch.compile(model, backend="aot_eager")(emissions)
    expected_loss, expected_paths = model(emissions)
    assert paths == expected_paths
    assert_same_with_gradients(loss, expected_loss, [emissions, *crf.parameters()])


def test_a_compiled_step_may_hold_the_backward_pass(make):
    crf, emissions, tags, mask = make(["101", "111"])

    def step(inputs):
        scores = inputs.tanh()
        weighted = crf(scores, tags, mask, "none") * torch.tensor([1, 2])
        (weighted.sum() + crf.marginals(scores, mask).square().sum()).backward()

    gradients = []
    for run in (step, torch.compile(step, backend="aot_eager")):
        emissions.grad = None
        run(emissions)
        gradients.append(emissions.grad)
    assert_close(*gradients)


def test_every_parameter_gets_a_gradient_as_data_parallel_training_needs(make):
    crf, emissions, tags, mask = make(["1", "1"], labels=BIO)
    crf(emissions, tags * 0, mask).backward()
    assert all(parameter.grad is not None for parameter in crf.parameters())
