"""Ctrl-C and SIGTERM, which stop a command alike."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

from distrolearn.base.errors import is_interrupt
from distrolearn.cli.exit_status import INTERRUPTED, TERMINATED


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """Raise KeyboardInterrupt on SIGTERM too, and exit with the status of the signal that came."""
    terminated = False

    def terminate(number: int, frame: FrameType | None) -> None:
        nonlocal terminated
        # `timeout` signals a process and then its group. The repeat must not cut a save short.
        if not terminated:
            terminated = True
            raise KeyboardInterrupt

    with ExitStack() as stack:
        is_main_thread = threading.current_thread() is threading.main_thread()
        if is_main_thread and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            signal.signal(signal.SIGTERM, terminate)
            stack.callback(signal.signal, signal.SIGTERM, signal.SIG_DFL)
        try:
            yield
        except BaseException as error:
            if not is_interrupt(error):
                raise
            sys.exit(TERMINATED if terminated else INTERRUPTED)
