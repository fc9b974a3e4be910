"""`Classifier` gives each document or row one label, and `MultiLabelClassifier` any number."""
