"""What `inspect` says of a parser besides its model of labelled trees."""

from itertools import compress

from distrolearn.base.types import Report
from distrolearn.estimators.parser.build import is_projective
from distrolearn.estimators.parser.estimator import Parser
from distrolearn.estimators.parser.front_end import FROM_ROOT


def describe_parser(parser: Parser) -> Report:
    """Its tagger, its first pass, and the relations that it gives to the root's dependent."""
    return {
        "parser": {
            "projective": is_projective(parser.model_),
            "tags": len(parser.tagger_.classes_),
            "tagger_features": sum(parser.tagger_.model_.encoder.widths.values()),
            "first_pass_features": sum(parser.pruner_.encoder.widths.values()),
            "root_relations": list(compress(parser.classes_, parser.allowed_[FROM_ROOT])),
        }
    }
