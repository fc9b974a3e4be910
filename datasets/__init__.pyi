# The public names. Type checkers read this file, and so does `__init__.py`.

from .families import family_tree as family_tree
from .families import large_family as large_family
from .formats.annotations.reading import read_entities as read_entities
from .formats.dependencies import read_parsed as read_parsed
from .formats.documents import read_documents as read_documents
from .formats.json_lines import read_json_lines as read_json_lines
from .formats.tagged import read_tagged as read_tagged
from .formats.trees import read_trees as read_trees
from .formats.triplets import read_triplets as read_triplets
from .formats.vectors import read_vectors as read_vectors
from .grammar import grammar_sentences as grammar_sentences
from .messages import DataWarning as DataWarning
from .opening import DataError as DataError
