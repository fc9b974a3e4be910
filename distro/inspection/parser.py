"""What `inspect` says of a parser besides its model of labelled trees."""

from itertools import compress

from distrolearn.base.types import Report
from distrolearn.estimators.parser.build import is_projective
from distrolearn.estimators.parser.estimator import Parser
from distrolearn.estimators.parser.front_end import FROM_ROOT


def describe_parser(parser: Parser) -> Report:
    """Any tagger, its first pass, and the relations that it gives to the root's dependent."""
    section: Report = {"projective": is_projective(parser.model_)}
    if parser.tagger_ is not None:
        section["tags"] = len(parser.tagger_.classes_)
        section["tagger_features"] = sum(parser.tagger_.model_.encoder.widths.values())
    section["first_pass_features"] = sum(parser.pruner_.encoder.widths.values())
    section["root_relations"] = list(compress(parser.classes_, parser.allowed_[FROM_ROOT]))
    return {"parser": section}
