"""Fetching a file over HTTP, with its progress on standard error."""

from pathlib import Path
from typing import BinaryIO

import pooch
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TransferSpeedColumn

from distrolearn.base.output import atomic_output

_BYTES_AT_ONCE = 1 << 16
_SECONDS_OF_SILENCE = 30  # After which the server is given up.


def download(url: str, target: Path) -> None:
    """Write `target` whole or not at all.

    Raises:
        OSError: the download failed, or the write did.
    """
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    columns = BarColumn(), DownloadColumn(), TransferSpeedColumn()
    bar = Progress(*columns, console=console, redirect_stdout=False)
    target.parent.mkdir(parents=True, exist_ok=True)
    with atomic_output(target) as file:
        console.print(f"Downloading {url}")
        meter = _Meter(bar, file)
        fetch = pooch.HTTPDownloader(meter, _BYTES_AT_ONCE, timeout=_SECONDS_OF_SILENCE)
        try:
            fetch(url, file, None)
        finally:
            meter.close()


class _Meter:
    """A bar in the form that pooch drives. It counts the file, since pooch rounds chunks up."""

    total = 0  # pooch sets it, if the server gives a size.

    def __init__(self, bar: Progress, file: BinaryIO) -> None:
        self._bar = bar
        self._task = bar.add_task("", total=None)
        self._file = file

    def update(self, size: int) -> None:
        self._bar.update(self._task, total=self.total or None, completed=self._file.tell())
        self._bar.start()  # Not before the first bytes, so that a refusal stands alone.

    def reset(self) -> None:
        """pooch calls this at the end, when the size is known at last."""
        self.total = self._file.tell()

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
