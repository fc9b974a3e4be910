import signal
import threading

import pytest

from distrolearn.cli.stopping import stopping_on_signals


@pytest.fixture(autouse=True)
def _ctrl_c_works():
    """A shell ignores SIGINT for its background jobs."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def carry_on():
    for _ in range(3000):
        threading.Event().wait(0.01)


def fail():
    raise RuntimeError("no compiled object yet")


@pytest.mark.parametrize("sequel", [carry_on, fail])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_that_lands_in_a_finaliser_still_stops(number, sequel):
    class Doomed:
        def __del__(self):
            signal.raise_signal(number)

    def command():
        Doomed()
        sequel()

    with pytest.raises(SystemExit) as stop, stopping_on_signals():
        command()
    assert stop.value.code == 128 + number


def test_other_errors_pass():
    with pytest.raises(RuntimeError), stopping_on_signals():
        fail()
