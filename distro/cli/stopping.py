"""Ctrl-C and SIGTERM, which stop a command alike."""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

from distrolearn.base.errors import is_interrupt
from distrolearn.cli.exit_status import INTERRUPTED, TERMINATED

_SECONDS_TO_LEAVE_A_CALLBACK = 0.05


class _Signals:
    """Raises KeyboardInterrupt on SIGTERM, and again whenever Python has had to drop one.

    It drops any that lands in a finaliser or in a callback from C, and the compiler runs many.
    """

    def __init__(self) -> None:
        self.terminated = False
        self.retry: threading.Timer | None = None
        self.usual_hook = sys.unraisablehook
        self._ignores_sigterm = False

    def terminate(self, number: int, frame: FrameType | None) -> None:
        self.terminated = True
        # `timeout` signals a process and then its group. The repeat must not cut a save short.
        if not self._ignores_sigterm:
            self._ignores_sigterm = True
            raise KeyboardInterrupt

    def on_dropped(self, dropped: "sys.UnraisableHookArgs") -> None:
        if not is_interrupt(dropped.exc_value):
            self.usual_hook(dropped)
            return
        self._ignores_sigterm = False
        number = signal.SIGTERM if self.terminated else signal.SIGINT
        self.retry = threading.Timer(_SECONDS_TO_LEAVE_A_CALLBACK, _thread.interrupt_main, [number])
        self.retry.start()


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """Raise KeyboardInterrupt on SIGTERM too, and exit with the status of the signal that came."""
    signals = _Signals()
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            sys.unraisablehook = signals.on_dropped
            stack.callback(setattr, sys, "unraisablehook", signals.usual_hook)
            if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
                signal.signal(signal.SIGTERM, signals.terminate)
                stack.callback(signal.signal, signal.SIGTERM, signal.SIG_DFL)
        try:
            yield
        except BaseException as error:
            if signals.retry:  # Then the error comes of the callback that was cut short.
                signals.retry.cancel()
            elif not is_interrupt(error):
                raise
            sys.exit(TERMINATED if signals.terminated else INTERRUPTED)
