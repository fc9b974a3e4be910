"""The rows whose entities a pipeline is least sure of."""

from distrolearn.base.normalising import normalised
from distrolearn.estimators.doubt import most_doubtful
from distrolearn.files.adapter import ReadOptions
from distrolearn.files.analysing import Analyser
from distrolearn.files.entities.outputs import Rows, annotated, row_output
from distrolearn.files.picks import Pick, Picks


def pick_rows(analyser: Analyser, chunk: Rows, options: ReadOptions, n: int) -> Picks:
    """The n of a chunk's rows that have the greatest doubts."""
    documents, origins = annotated(analyser, chunk)
    doubts = analyser.recognise_with_doubts(documents, origins, chunk.margins)

    def text_of(place: int) -> str:
        return normalised(chunk.rows[place].text)

    picks = []
    for place in most_doubtful(doubts, text_of, n):
        output = row_output(chunk.output, options, chunk.rows[place], documents[place])
        picks.append(Pick(doubts[place], text_of(place), output.decode()))
    return Picks(picks, chunk.path, f"written {chunk.output.phrase()}", encoding="utf-8")
