import pytest

from distrolearn import Pipeline


@pytest.fixture(autouse=True)
def _in_few_epochs(few_epochs):
    pass


@pytest.fixture(scope="module")
def pipeline(annotated, few_epochs):
    return Pipeline().fit(annotated(24))


@pytest.fixture(scope="session")
def blanked():
    """A function that copies a document with "_" in some columns, for some of its words."""

    def blank(document, *names, words=slice(None)):
        copy = document.copy()
        for name in names:
            copy.columns[name][words] = ["_"] * len(copy.columns[name][words])
        return copy

    return blank
