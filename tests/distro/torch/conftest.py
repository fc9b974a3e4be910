import itertools
from importlib.util import find_spec

import pytest

collect_ignore_glob = [] if find_spec("torch") else ["test_*.py"]


@pytest.fixture(params=["small", "large"])
def either_size(request, monkeypatch):
    """Runs a test on the searches for small batches, and on those for large ones."""
    if request.param == "large":
        monkeypatch.setattr("distrolearn.torch.cpu._MOST_SCORES_IN_A_SMALL_BATCH", 0)


@pytest.fixture
def make():
    """Builds a layer with sentences first, and its emissions, tags and mask."""
    import torch

    from distrolearn.torch import CRF

    def make(mask=("1111", "0101", "1100", "0010"), size=3, dtype=torch.float64, **options):
        torch.manual_seed(0)
        crf = CRF(size, batch_first=True, **options).to(dtype)
        for parameter in crf.parameters():
            torch.nn.init.normal_(parameter)
        mask = torch.tensor([[flag == "1" for flag in row] for row in mask])
        emissions = torch.randn(*mask.shape, size, dtype=dtype, requires_grad=True)
        return crf, emissions, torch.randint(size, mask.shape), mask

    return make


@pytest.fixture
def every_path():
    """Gives a sentence's paths (n, tokens) and their differentiable scores (n,)."""
    import torch

    def every_path(crf, emissions, is_token):
        rows = emissions[is_token]
        paths = torch.tensor(list(itertools.product(range(crf.num_tags), repeat=len(rows))))
        scores = rows[torch.arange(len(rows)), paths].sum(1)
        scores = scores + crf.transitions[paths[:, :-1], paths[:, 1:]].sum(1)
        ends = crf.start_transitions[paths[:, 0]] + crf.end_transitions[paths[:, -1]]
        return paths, scores + ends

    return every_path


@pytest.fixture
def assert_same_with_gradients():
    """Compares two results, and their gradients under one random upstream gradient."""
    import torch

    def check(found, expected, inputs, **tolerances):
        torch.testing.assert_close(found, expected, **tolerances)
        upstream = torch.randn_like(found)
        gradients = [
            torch.autograd.grad(result, inputs, upstream, retain_graph=True, materialize_grads=True)
            for result in (found, expected)
        ]
        torch.testing.assert_close(*gradients, **tolerances)

    return check
