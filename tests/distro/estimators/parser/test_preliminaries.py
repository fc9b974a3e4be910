import threading

import pytest

from distrolearn.estimators.parser.preliminaries import Preliminaries
from distrolearn.learning.callbacks import Monitor


class Watching(Monitor):
    def __init__(self):
        super().__init__()
        self.seen, self.threads = [], set()

    def advance(self, done):
        self.seen.append(done)
        self.threads.add(threading.current_thread())


def finish(monitor):
    monitor.advance(0.5)
    monitor.advance(1.0)
    return "done"


@pytest.mark.parametrize("jobs", [1, 3])
def test_progress_adds_up_and_is_shown_by_the_caller_alone(jobs):
    with Preliminaries(watcher := Watching(), jobs) as tasks:
        started = [tasks.start(finish, share) for share in (0.5, 0.25, 0.25)]
        assert [result() for result in started] == ["done"] * 3
    assert watcher.seen == sorted(watcher.seen)
    assert watcher.seen[-1] == 1
    assert watcher.threads == {threading.current_thread()}


def test_an_error_stops_the_tasks_that_run_beside_it():
    both_run = threading.Barrier(2, timeout=60)
    before = threading.active_count()

    def endless(monitor):
        both_run.wait()
        while True:
            monitor.advance(0)

    def failing(monitor):
        both_run.wait()
        raise ValueError("no good")

    def run():
        with Preliminaries(Monitor(), 2) as tasks:
            tasks.start(endless, 0.5)
            tasks.start(failing, 0.5)()

    with pytest.raises(ValueError, match="no good"):
        run()
    assert threading.active_count() == before
