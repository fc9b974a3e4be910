import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from distrolearn.datasets import DataError, read_tagged
from distrolearn.datasets.treebanks import resolve, splits
from distrolearn.files.adapter import dev_path, with_split

ARCHIVE_PATH = "/UD_Owlish-Barn/archive/refs/tags/r2.15.tar.gz"
NAMES = ["ow-ud-train-b", "ow-ud-train-a", "ow-ud-test", "not-to-release/ow-ud-dev"]


def archive(names=NAMES, end="\n\n"):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as tar:
        for name in names:
            data = f"1\t{name}\t_\tX\t_\t_\t0\troot\t_\t_{end}".encode()
            member = tarfile.TarInfo(f"UD_Owlish-Barn-r2.15/{name}.conllu")
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return packed.getvalue()


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    """A server on loopback that has one treebank, or hangs up when `body` is None."""
    state = SimpleNamespace(requests=[], path=ARCHIVE_PATH, body=archive())

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            if state.body is not None:
                self.send_response(200 if self.path == state.path else 404)
                self.end_headers()
                self.wfile.write(state.body)

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        state.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("DISTROLEARN_UD_URL", state.url)
        monkeypatch.setenv("DISTROLEARN_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield state
        server.shutdown()


def test_one_download_serves_every_split(mirror):
    assert read_tagged("ud:Owlish-Barn")[0] == [["ow-ud-train-a"], ["ow-ud-train-b"]]
    assert read_tagged("ud:UD_Owlish-Barn:test")[0] == [["ow-ud-test"]]
    assert resolve("ud:Owlish-Barn", "test") == resolve("ud:Owlish-Barn:test", "train")
    assert list(splits("ud:Owlish-Barn")) == ["train", "test"]
    assert mirror.requests == [ARCHIVE_PATH]


@pytest.mark.parametrize("end", ["\n\n", "\n", ""])
def test_numbered_parts_are_joined_in_order(mirror, end):
    names = [f"ow-ud-train-{part}" for part in ("a-1", "a-2", "a-10", "b-1")]
    mirror.body = archive(names[::-1], end)
    assert read_tagged("ud:Owlish-Barn")[0] == [[name] for name in names]


def test_each_release_has_its_own_files(mirror):
    resolve("ud:Owlish-Barn")
    mirror.path = ARCHIVE_PATH.replace("2.15", "2.9")
    mirror.body = archive(["old-ud-train", "old-ud-dev"])
    assert read_tagged("ud:Owlish-Barn@2.9")[0] == [["old-ud-train"]]
    assert read_tagged(dev_path("ud:Owlish-Barn@r2.9", None))[0] == [["old-ud-dev"]]
    assert resolve("ud:Owlish-Barn@2.15") == resolve("ud:Owlish-Barn")
    with pytest.raises(DataError, match=r"no test split; use ud:Owlish-Barn@2\.9:train or"):
        resolve(with_split("ud:Owlish-Barn@2.9", "test"))
    assert mirror.requests == [ARCHIVE_PATH, mirror.path]


def test_only_a_download_shows_progress(mirror, capsys):
    resolve("ud:Owlish-Barn")
    out, err = capsys.readouterr()
    assert not out
    assert err.startswith(f"Downloading {mirror.url}{ARCHIVE_PATH}\n")
    assert f"{len(mirror.body)}/{len(mirror.body)} bytes" in err
    resolve("ud:Owlish-Barn")
    assert capsys.readouterr() == ("", "")


def test_a_deleted_split_is_unpacked_again(mirror):
    resolve("ud:Owlish-Barn").unlink()
    assert resolve("ud:Owlish-Barn").exists()
    assert mirror.requests == [ARCHIVE_PATH]


def test_a_missing_split():
    with pytest.raises(DataError, match=r"no dev split; use .*:train or .*:test"):
        resolve("ud:Owlish-Barn", "dev")


def test_names_that_are_wrong(mirror):
    bad_endings = [f"ud:Owlish-Barn{end}" for end in (":valid", "@", "@latest", ":dev@2.9")]
    for name in ("ud:", "ud:English", "ud:../Owlish-Barn", *bad_endings):
        with pytest.raises(DataError, match="such as ud:English-EWT"):
            resolve(name)
    assert not mirror.requests
    with pytest.raises(DataError, match="spelling"):
        resolve("ud:Owlish-Tawny")


def test_offline_advice_works(mirror, tmp_path):
    mirror.body = None
    target = tmp_path / "cache/UD_Owlish-Barn-r2.15.tar.gz"
    with pytest.raises(DataError) as caught:
        resolve("ud:Owlish-Barn")
    assert f"download {mirror.url}{ARCHIVE_PATH} and save it as {target}" in str(caught.value)
    target.write_bytes(archive())
    assert read_tagged("ud:Owlish-Barn:test")[1] == [["X"]]


@pytest.mark.parametrize(
    "body", [b"<html>Sign in</html>", archive()[:-30], archive()[:-8] + bytes(8)], ids=range(3)
)
def test_a_bad_download_is_not_kept(mirror, body):
    mirror.body = body
    with pytest.raises(DataError, match="not a treebank's archive"):
        resolve("ud:Owlish-Barn")
    mirror.body = archive()
    assert resolve("ud:Owlish-Barn").exists()
