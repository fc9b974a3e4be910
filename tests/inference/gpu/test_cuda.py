"""What the GPU back end adds to the contract, on a GPU or under NUMBA_ENABLE_CUDASIM=1."""

import time

import numba
import numpy as np
import pytest
from numba import cuda

from distrolearn.inference import InferenceError, edge_marginals, forward_backward, viterbi
from distrolearn.inference.gpu import chain as gpu

pytestmark = pytest.mark.usefixtures("on_gpu")
FUNCTIONS = pytest.mark.parametrize("function", [viterbi, forward_backward])
SIMULATED = numba.config.ENABLE_CUDASIM


def tables(size, lengths, dtype=np.float32, varying=False):
    random, tokens = np.random.default_rng(size), sum(lengths)
    shapes = (tokens, size), (tokens,) * varying + (size, size), size, size
    emissions, transitions, start, end = (3 * random.normal(size=s).astype(dtype) for s in shapes)
    return (emissions, transitions, np.array(lengths)), {"start": start, "end": end}


def assert_same(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        ours = ours.copy_to_host() if hasattr(ours, "copy_to_host") else ours
        assert ours.dtype == theirs.dtype
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-5)


@FUNCTIONS
@pytest.mark.parametrize(
    ("size", "lengths", "dtype"),
    [(4, [60, 0, 1, 7], np.float32), (49, [3], np.float32), (33, [3], np.float64)],
)
def test_real_scores_agree_with_the_cpu(on_gpu, function, size, lengths, dtype):
    arguments, ends = tables(size, lengths, dtype)
    assert_same(on_gpu(function, *arguments, **ends), function(*arguments, **ends))


def test_a_label_past_255_is_remembered(on_gpu, monkeypatch):
    if SIMULATED:  # Its threads are slow to start and to meet.
        monkeypatch.setattr("distrolearn.inference.gpu.kernels._MOST_THREADS", 2)
    emissions = np.zeros((2, 258), np.float32)
    emissions[0, 257] = emissions[1, 3] = 1
    assert on_gpu(viterbi, emissions, np.zeros((258, 258), np.float32))[0].tolist() == [257, 3]


@pytest.fixture
def low_limits(monkeypatch):
    from distrolearn.inference.gpu import kernels as cuda_kernels

    limits = {"_MOST_THREADS": 3, "_MOST_HELD": {np.float32: 3}, "_SHARED_BYTES": 16}
    for name, limit in limits.items():
        monkeypatch.setattr(cuda_kernels, name, limit)
    monkeypatch.setattr(cuda_kernels, "chain_kernels", cuda_kernels.chain_kernels.__wrapped__)


@FUNCTIONS
@pytest.mark.parametrize("varying", [False, True])
def test_more_labels_than_threads_or_shared_memory(on_gpu, function, varying, low_limits):
    arguments, ends = tables(7, [5, 2], varying=varying)
    assert_same(on_gpu(function, *arguments, **ends), function(*arguments, **ends))


def expected_counts(emissions, transitions, lengths, start=None, end=None):
    return gpu.expected_counts(emissions, transitions, lengths, start, end)


def counts_on_the_cpu(emissions, transitions, lengths, **ends):
    marginals, log_partition = forward_backward(emissions, transitions, lengths, **ends)
    edges = edge_marginals(emissions, transitions, lengths, **ends)
    sentences = np.split(edges, np.cumsum(lengths)[:-1])
    counts = np.array([each.sum(axis=0, dtype=float) for each in sentences])
    return marginals, counts, log_partition


@pytest.fixture
def dirty_memory(monkeypatch):
    """New arrays of floats hold NaN, and a launch has surplus blocks, as either may on a GPU."""

    def allocate(shape, dtype):
        return cuda.to_device(np.full(shape, np.nan if np.dtype(dtype).kind == "f" else -1, dtype))

    monkeypatch.setattr(cuda, "device_array", allocate)
    monkeypatch.setattr(gpu, "_FEWEST_BLOCKS", max(gpu._FEWEST_BLOCKS, 6))


@pytest.mark.usefixtures("dirty_memory")
@pytest.mark.parametrize(
    ("size", "lengths", "dtype", "varying"),
    [
        (4, [0, 20, 0, 1, 2], np.float32, False),
        (1, [3], np.float32, False),
        (3, [4, 0, 2], np.float64, True),
        (13, [3], np.float64, False),  # The registers hold the transitions, but not the counts.
    ],
)
def test_expected_counts_agree_with_the_cpu(on_gpu, size, lengths, dtype, varying):
    arguments, ends = tables(size, lengths, dtype, varying)
    assert_same(on_gpu(expected_counts, *arguments, **ends), counts_on_the_cpu(*arguments, **ends))


@pytest.mark.usefixtures("dirty_memory")
def test_expected_counts_with_more_labels_than_threads_or_shared_memory(on_gpu, low_limits):
    arguments, ends = tables(7, [5, 0, 2])
    assert_same(on_gpu(expected_counts, *arguments, **ends), counts_on_the_cpu(*arguments, **ends))


def test_expected_counts_of_sharp_and_forbidden_scores(on_gpu):
    emissions = np.float32([[0, -np.inf, 200], [1, 0, 0], [-np.inf, 0, 1], [0, 200, 201]])
    transitions = np.float32([[0, 1, -np.inf], [-np.inf, 0, 1], [-200, -201, -np.inf]])
    found = on_gpu(expected_counts, emissions, transitions, [4])
    assert_same(found, counts_on_the_cpu(emissions, transitions, [4]))
    assert not found[1][0, transitions == -np.inf].any()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("value", "message"),
    [(np.nan, "sentence 1, token 1: its emissions hold NaN"), (-np.inf, "sentence 1 has no poss")],
)
def test_expected_counts_refuse_bad_scores(on_gpu, value, message):
    emissions = np.zeros((5, 2), np.float32)
    emissions[3] = value
    with pytest.raises(InferenceError, match=message):
        on_gpu(expected_counts, emissions, np.zeros((2, 2)), [2, 3])


@pytest.mark.skipif(not SIMULATED, reason="steers the simulator")
@pytest.mark.parametrize("delays", [(0, 0.002, 0.004), (0.004, 0.002, 0)])
def test_no_thread_counts_on_the_pace_of_another(on_gpu, delays, monkeypatch):
    """Threads leave each barrier one by one, so a missing barrier lets some read too soon."""
    from numba.cuda.simulator.kernel import BlockThread

    meet = BlockThread.syncthreads

    def meet_and_straggle(thread):
        meet(thread)
        time.sleep(delays[thread.threadIdx.x])

    monkeypatch.setattr(BlockThread, "syncthreads", meet_and_straggle)
    (emissions, transitions, _), ends = tables(3, [6])
    arguments = emissions, transitions, [6]
    assert_same(on_gpu(viterbi, *arguments, **ends), viterbi(*arguments, **ends))
    assert_same(on_gpu(expected_counts, *arguments, **ends), counts_on_the_cpu(*arguments, **ends))


@FUNCTIONS
def test_views_half_precision_and_tables_on_the_host(function):
    (emissions, transitions, lengths), ends = tables(3, [4, 2], np.float16)
    expected = function(emissions.astype(np.float32), transitions, lengths, **ends)
    strided = cuda.to_device(emissions.repeat(2, axis=1))[:, ::2]
    assert_same(function(strided, transitions.tolist(), lengths, **ends), expected)
    by_column = cuda.to_device(np.asfortranarray(transitions, np.float64))
    narrow = cuda.to_device(lengths.astype(np.uint8))
    assert_same(function(strided, by_column, narrow, **ends), expected)
    with pytest.raises(InferenceError, match="emissions must be an array of real numbers"):
        function(cuda.to_device(emissions.astype(complex)), transitions)


@pytest.mark.parametrize("one_pass", [1024, 1])
def test_lengths_on_the_device(on_gpu, one_pass, monkeypatch):
    monkeypatch.setattr("distrolearn.inference.gpu.chain._MOST_LENGTHS_IN_ONE_PASS", one_pass)
    (emissions, transitions, lengths), _ = tables(2, [1, 0, 2, 3, 1, 1, 0, 2, 1, 2])
    expected = viterbi(emissions, transitions, lengths)
    assert_same(on_gpu(viterbi, emissions, transitions, lengths), expected)
    for changes, message in [
        ({9: 3}, "do not add up to the emissions' 13 tokens"),
        ({9: 1}, "do not add up"),
        ({4: -1, 7: 4}, "sentence 4 has a length"),
        ({2: 2**63 - 1, 5: 2**63 - 1, 6: 5}, "sentence 2 has a length"),  # They wrap round to 13.
    ]:
        wrong = np.array([changes.get(at, length) for at, length in enumerate(lengths)])
        with pytest.raises(InferenceError, match=message):
            on_gpu(viterbi, emissions, transitions, wrong)


@FUNCTIONS
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_status_word_names_the_first_fault(on_gpu, function):
    emissions, transitions = np.zeros((6, 2), np.float32), np.zeros((2, 2), np.float32)
    emissions[4:, 1] = np.nan
    with pytest.raises(InferenceError, match="sentence 1, token 2: its emissions hold NaN"):
        on_gpu(function, emissions, transitions, [2, 3, 1])
    emissions[:2] = 3e38
    with pytest.raises(InferenceError, match="sentence 0 overflow float32"):
        on_gpu(function, emissions, transitions, [2, 3, 1], end=emissions[0])
    with pytest.raises(InferenceError, match="start holds NaN"):
        on_gpu(function, emissions, transitions, [2, 3, 1], start=emissions[5])


@FUNCTIONS
@pytest.mark.skipif(not SIMULATED, reason="watches the simulator")
def test_all_work_is_on_the_emissions_stream_and_nothing_is_copied_back(function, monkeypatch):
    from numba.cuda.simulator.kernel import FakeCUDAKernel

    events, configure = [], FakeCUDAKernel.__getitem__

    class Stream:
        def synchronize(self):
            events.append(("wait", self))

    def launch(kernel, configuration):
        events.append(("launch", configuration[2]))
        return configure(kernel, configuration)

    own, other = Stream(), Stream()
    emissions, transitions, lengths = map(cuda.to_device, tables(2, [2, 1])[0])
    monkeypatch.setattr(FakeCUDAKernel, "__getitem__", launch)
    monkeypatch.setattr(type(emissions), "copy_to_host", lambda *_, **__: pytest.fail("a copy"))
    results = function(emissions.bind(own), transitions.bind(other), lengths.bind(own))
    assert events == [("wait", other), ("launch", own), ("launch", own), ("wait", own)]
    assert all(result.__cuda_ndarray__ for result in results)


@FUNCTIONS
@pytest.mark.skipif(SIMULATED, reason="needs a real GPU")
def test_pytorch_tensors_on_a_stream_of_their_own(function):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    arguments, _ = tables(17, [25] * 4000)
    with torch.cuda.stream(torch.cuda.Stream()):
        emissions, transitions, lengths = (torch.tensor(each).cuda() for each in arguments)
        torch.cuda._sleep(10**8)  # A kernel on any other stream would run before the next line.
        emissions = emissions.requires_grad_() * 2
        found = function(emissions, torch.nn.Parameter(transitions), lengths)
    scores = torch.as_tensor(found[1], device="cuda").cpu()
    np.testing.assert_allclose(scores, function(2 * arguments[0], *arguments[1:])[1], rtol=1e-5)
    with pytest.raises(InferenceError, match="bfloat16"):
        function(emissions.bfloat16(), transitions, lengths)
