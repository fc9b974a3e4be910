import pytest

from distrolearn.datasets import DataError


@pytest.fixture(scope="session")
def save(tmp_path_factory):
    """Write text or bytes, exactly, to a file that the next call replaces."""
    folder = tmp_path_factory.mktemp("saved")

    def save(content, name="data.txt"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return save


@pytest.fixture(scope="session")
def refuses(save):
    """Check that a reader refuses some content at a line, with a phrase in its message."""

    def refuses(reader, content, line, phrase, **options):
        path = save(content)
        with pytest.raises(DataError) as caught:
            reader(path, **options)
        assert str(caught.value).startswith(f"{path}:{line}: " if line else f"{path}: ")
        assert phrase in caught.value.cause
        assert caught.value.cause.isprintable()

    return refuses
