"""`sklearn_crfsuite.scorers`: values for the `scoring` of scikit-learn's searches."""

from distrolearn.base.errors import missing_extra

try:
    from sklearn.metrics import make_scorer
except ImportError as error:
    raise missing_extra("distrolearn.crfsuite.scorers", "sklearn") from error

from distrolearn.crfsuite.metrics import flat_accuracy_score, sequence_accuracy_score

flat_accuracy = make_scorer(flat_accuracy_score)
sequence_accuracy = make_scorer(sequence_accuracy_score)
