"""Where the experiments find corpora that are not ours to ship."""

from pathlib import Path


def find_split(data: Path | None, corpus: str, split: str) -> Path:
    """The file or folder `data/corpus/split`, with any ending such as `.conllu.gz`."""
    if data is None:
        raise FileNotFoundError(
            f"this needs the corpus {corpus}: pass --data DIR, where DIR holds {corpus}/{split}.*"
        )
    for path in sorted((data / corpus).glob(f"{split}*")):
        if path.name.partition(".")[0] == split:
            return path
    raise FileNotFoundError(f"this needs the corpus {corpus}: found no {data / corpus / split}.*")
