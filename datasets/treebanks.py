"""Universal Dependencies treebanks by name: `ud:English-EWT`, or `ud:English-EWT@2.15:dev`."""

import os
import re
import tarfile
import zlib
from gzip import BadGzipFile
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

from distrolearn.base.errors import DataError
from distrolearn.base.output import atomic_output
from distrolearn.base.types import PathLike
from distrolearn.datasets.messages import quote

DEFAULT_RELEASE = "2.15"
SPLITS = ("train", "dev", "test")
_BASE_URL = "https://github.com/UniversalDependencies"
_BYTES_AT_ONCE = 1 << 20
_LISTING = "unpacked.txt"  # Written last, so that half an unpacking is done again.
_NAME = re.compile(
    r"ud:(?:UD_)?(?P<treebank>[A-Za-z_]+-[A-Za-z0-9_]+)"
    r"(?:@r?(?P<release>[0-9]+\.[0-9]+))?"
    r"(?::(?P<split>train|dev|test))?"
)
# A large split comes in parts, such as train-a or train-a-1. Deeper folders hold data that is not
# part of the release.
_MEMBER = re.compile(r"(?:[^/]+/)?[^/]+-ud-(?P<split>train|dev|test)(-\w+)*\.conllu")


class _Name(NamedTuple):
    treebank: str
    release: str
    split: str | None


def is_treebank(path: PathLike) -> bool:
    """Whether a path is the name of a treebank. A file of such a name is written "./ud:..."."""
    return isinstance(path, str) and path.startswith("ud:")


def resolve(name: str, split: str = "train") -> Path:
    """The file of one split, downloaded on first use. A split in `name` overrides `split`."""
    split = _parse(name).split or split
    files = splits(name)
    if split not in files:
        bare_name = name.removesuffix(f":{split}")
        others = " or ".join(f"{bare_name}:{other}" for other in files)
        raise DataError(name, None, f"the treebank has no {split} split; use {others}")
    return files[split]


def splits(name: str) -> dict[str, Path]:
    """The file of each split that a treebank has, downloaded on first use.

    DISTROLEARN_CACHE names the folder for downloads, and DISTROLEARN_UD_URL a mirror.
    """
    import pooch

    treebank, release, _ = _parse(name)
    cache = Path(os.environ.get("DISTROLEARN_CACHE") or pooch.os_cache("distrolearn")).expanduser()
    stem = f"UD_{treebank}-r{release}"  # A browser saves the archive under this name too.
    folder = cache / stem
    if not _unpacked(folder):
        found = _fetch(name, cache / f"{stem}.tar.gz", folder)
        with atomic_output(folder / _LISTING) as file:
            file.write(" ".join(found).encode())
    return _unpacked(folder)


def _unpacked(folder: Path) -> dict[str, Path]:
    """The file of each split, or nothing unless all of them are there."""
    listing = folder / _LISTING
    listed = listing.read_text().split() if listing.exists() else []
    files = {split: folder / f"{split}.conllu" for split in listed}
    return files if all(file.exists() for file in files.values()) else {}


def _parse(name: str) -> _Name:
    if match := _NAME.fullmatch(name):
        return _Name(match["treebank"], match["release"] or DEFAULT_RELEASE, match["split"])
    cause = f"{quote(name)} is not the name of a treebank; expected one such as ud:English-EWT"
    endings = f"a release such as @{DEFAULT_RELEASE} may follow, and then :train, :dev or :test"
    raise DataError(name, None, f"{cause}, which {endings}")


def _fetch(name: str, archive: Path, folder: Path) -> list[str]:
    """Unpack the archive, after downloading it if it is not there. Return its splits."""
    needs_download = not archive.exists()
    if needs_download:
        _download(name, archive)
    try:
        return _unpack(archive, folder)
    except (tarfile.TarError, EOFError, zlib.error, BadGzipFile) as error:
        if needs_download:  # A file that the user put there is theirs to delete.
            archive.unlink(missing_ok=True)
        source = "the download" if needs_download else archive
        cause = f"{source} is not a treebank's archive ({quote(str(error))})"
        raise DataError(name, None, f"{cause}; fetch it again") from None


def _download(name: str, archive: Path) -> None:
    from distrolearn.datasets.downloading import download

    treebank, release, _ = _parse(name)
    base = os.environ.get("DISTROLEARN_UD_URL") or _BASE_URL
    url = f"{base.rstrip('/')}/UD_{treebank}/archive/refs/tags/r{release}.tar.gz"
    try:
        # GitHub does not promise the same bytes for an archive, so there is no hash to pin; the
        # checksum inside gzip catches damage.
        download(url, archive)
    except OSError as error:  # The errors of `requests` are among these.
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status == HTTPStatus.NOT_FOUND:
            cause = f"found no release {release} of this treebank"
            advice = f"check its spelling, or name another release, as in ud:{treebank}@RELEASE"
            raise DataError(name, None, f"{cause}; {advice}") from None
        cause = f"the download failed ({status or error.strerror or type(error).__name__})"
        advice = f"download {url} and save it as {archive} (DISTROLEARN_CACHE moves that folder)"
        raise DataError(name, None, f"{cause}; to work offline, {advice}") from None


def _unpack(archive: Path, folder: Path) -> list[str]:
    """Write one file a split, joining its parts. No name from the archive is a path."""
    with tarfile.open(archive) as tar:
        parts: dict[str, list[tarfile.TarInfo]] = {}
        for member in sorted(tar.getmembers(), key=_natural_order):
            match = _MEMBER.fullmatch(member.name.removeprefix("./"))
            if match and member.isfile():
                parts.setdefault(match["split"], []).append(member)
        while tar.fileobj.read(_BYTES_AT_ONCE):  # gzip checks its checksum only at the end.
            pass
        if not parts:
            raise tarfile.ReadError("no CoNLL-U files")
        folder.mkdir(exist_ok=True)
        for split, members in parts.items():
            with atomic_output(folder / f"{split}.conllu") as file:
                for source in filter(None, map(tar.extractfile, members)):
                    # A part without its last blank line would run into the next one's first tree.
                    file.write(source.read().rstrip(b"\r\n"))
                    file.write(b"\n\n")
    return [split for split in SPLITS if split in parts]


def _natural_order(member: tarfile.TarInfo) -> list[str | int]:
    """Puts train-a-2 before train-a-10."""
    pieces = re.split(r"(\d+)", member.name)
    return [int(piece) if piece.isdecimal() else piece for piece in pieces]
