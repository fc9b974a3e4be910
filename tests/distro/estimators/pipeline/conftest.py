import pytest

from distrolearn import Pipeline


@pytest.fixture(scope="session")
def pipeline(annotated):
    return Pipeline().fit(annotated(40))


@pytest.fixture(scope="session")
def blanked():
    """A function that copies a document with "_" in some columns, for some of its words."""

    def blank(document, *names, words=slice(None)):
        copy = document.copy()
        for name in names:
            copy.columns[name][words] = ["_"] * len(copy.columns[name][words])
        return copy

    return blank
