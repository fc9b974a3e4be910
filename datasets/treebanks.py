"""Universal Dependencies treebanks by name: `ud:English-EWT`, or `ud:English-EWT:dev`."""

import os
import re
import shutil
import tarfile
import zlib
from gzip import BadGzipFile
from http import HTTPStatus
from pathlib import Path

from distrolearn.base.errors import DataError
from distrolearn.base.output import atomic_output
from distrolearn.base.types import PathLike
from distrolearn.datasets.messages import quote

RELEASE = "r2.15"
SPLITS = ("train", "dev", "test")
_BASE_URL = "https://github.com/UniversalDependencies"
_BYTES_AT_ONCE = 1 << 20
_NAME = re.compile(
    r"ud:(?:UD_)?(?P<treebank>[A-Za-z_]+-[A-Za-z0-9_]+)(?::(?P<split>train|dev|test))?"
)
# Deeper folders hold data that is not part of the release.
_MEMBER = re.compile(r"(?:[^/]+/)?[^/]+-ud-(?P<split>train|dev|test)(-\w+)?\.conllu")


def is_treebank(path: PathLike) -> bool:
    """Whether a path is the name of a treebank. A file of such a name is written "./ud:..."."""
    return isinstance(path, str) and path.startswith("ud:")


def resolve(name: str, split: str = "train") -> Path:
    """The file of one split, downloaded on first use. A split in `name` overrides `split`."""
    treebank, named_split = _parse(name)
    split = named_split or split
    files = splits(name)
    if split not in files:
        others = " or ".join(f"ud:{treebank}:{other}" for other in files)
        raise DataError(name, None, f"the treebank has no {split} split; use {others}")
    return files[split]


def splits(name: str) -> dict[str, Path]:
    """The file of each split that a treebank has, downloaded on first use.

    DISTROLEARN_CACHE names the folder for downloads, and DISTROLEARN_UD_URL a mirror.
    """
    import pooch

    treebank, _ = _parse(name)
    cache = Path(os.environ.get("DISTROLEARN_CACHE") or pooch.os_cache("distrolearn")).expanduser()
    stem = f"UD_{treebank}-{RELEASE}"  # A browser saves the archive under this name too.
    folder = cache / stem
    listing = folder / "splits.txt"  # Written last, so that half an unpacking is done again.
    if not listing.exists():
        found = _fetch(name, treebank, cache / f"{stem}.tar.gz", folder)
        with atomic_output(listing) as file:
            file.write(" ".join(found).encode())
    return {split: folder / f"{split}.conllu" for split in listing.read_text().split()}


def _parse(name: str) -> tuple[str, str | None]:
    """The treebank in a name, and the split if there is one."""
    if match := _NAME.fullmatch(name):
        return match["treebank"], match["split"]
    cause = f"{quote(name)} is not the name of a treebank; expected one such as ud:English-EWT"
    raise DataError(name, None, f"{cause}, which :train, :dev or :test may follow")


def _fetch(name: str, treebank: str, archive: Path, folder: Path) -> list[str]:
    """Unpack the archive, after downloading it if it is not there. Return its splits."""
    needs_download = not archive.exists()
    if needs_download:
        _download(name, treebank, archive)
    try:
        return _unpack(archive, folder)
    except (tarfile.TarError, EOFError, zlib.error, BadGzipFile) as error:
        if needs_download:  # A file that the user put there is theirs to delete.
            archive.unlink(missing_ok=True)
        source = "the download" if needs_download else archive
        cause = f"{source} is not a treebank's archive ({quote(str(error))})"
        raise DataError(name, None, f"{cause}; fetch it again") from None


def _download(name: str, treebank: str, archive: Path) -> None:
    import pooch

    base = os.environ.get("DISTROLEARN_UD_URL") or _BASE_URL
    url = f"{base.rstrip('/')}/UD_{treebank}/archive/refs/tags/{RELEASE}.tar.gz"
    try:
        # GitHub does not promise the same bytes for an archive, so there is no hash to pin; the
        # checksum inside gzip catches damage.
        pooch.retrieve(url, known_hash=None, fname=archive.name, path=archive.parent)
    except OSError as error:  # The errors of `requests` are among these.
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status == HTTPStatus.NOT_FOUND:
            cause = f"release {RELEASE} has no such treebank, so check its spelling"
        else:
            cause = f"the download failed ({status or error.strerror or type(error).__name__})"
        advice = f"download {url} and save it as {archive} (DISTROLEARN_CACHE moves that folder)"
        raise DataError(name, None, f"{cause}; to work offline, {advice}") from None


def _unpack(archive: Path, folder: Path) -> list[str]:
    """Write one file a split, joining train-a, train-b... No name from the archive is a path."""
    with tarfile.open(archive) as tar:
        parts: dict[str, list[tarfile.TarInfo]] = {}
        for member in sorted(tar.getmembers(), key=lambda member: member.name):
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
                    shutil.copyfileobj(source, file)
    return [split for split in SPLITS if split in parts]
