"""One label for each document or row."""

STORED = {
    "classifying.classifier": "Classifier",
    "classifying.matrices": "MatrixEncoder",
    "classifying.texts": "TextEncoder",
}
