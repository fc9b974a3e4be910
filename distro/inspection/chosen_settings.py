"""What training chose for the settings that were left to it, as read from the trained model."""

from distrolearn.base.types import Report
from distrolearn.core.labels import LabelSet
from distrolearn.estimators.base import Estimator
from distrolearn.estimators.classifier.estimator import Classifier
from distrolearn.estimators.classifier.multi_label import MultiLabelClassifier
from distrolearn.estimators.hlre.estimator import HLRE
from distrolearn.estimators.lemmatizer.estimator import Lemmatizer
from distrolearn.estimators.lre import build as lre_build
from distrolearn.estimators.lre.estimator import LRE
from distrolearn.estimators.parser.estimator import Parser
from distrolearn.estimators.relational import core_decay
from distrolearn.estimators.tagger.estimator import Tagger
from distrolearn.estimators.tokenizer.estimator import Tokenizer
from distrolearn.inspection.geometry import is_one_hot
from distrolearn.learning.losses import CRF, Learner, Perceptron
from distrolearn.learning.relation_loss import RelationLoss
from distrolearn.model import Model
from distrolearn.parts.relation import Relation


def settings_used(estimator: Estimator) -> Report:
    """The constructor's arguments, with the value that each "auto" or None stood for."""
    settings = estimator.get_params(deep=False)
    chosen = _chosen(estimator)
    left_open = [name for name in settings if name in chosen and _is_open(settings[name])]
    return settings | {name: chosen[name] for name in left_open}


def _is_open(setting: object) -> bool:
    return setting is None or (isinstance(setting, str) and setting == "auto")


def _chosen(estimator: Estimator) -> Report:
    match estimator:
        case Tagger():
            scheme = estimator.tagset_.scheme or "none"
            spans = "ioe" if scheme.startswith("IOE") else scheme.lower()
            return _of_a_model(estimator.model_, alternates=estimator.alternate) | {"spans": spans}
        case Classifier():
            return _of_a_model(estimator.model_, alternates=estimator.alternate)
        case Parser() | MultiLabelClassifier() | Tokenizer() | Lemmatizer():
            return _of_a_model(estimator.model_)
        case LRE():
            return _of_lre(estimator)
        case HLRE():
            dim = estimator.model_.labels_["concept"].dimension
            return {"dim": dim, "lists": estimator.holds_lists_, **estimator.chosen_}
    return {}


def _of_a_model(model: Model, *, alternates: bool = False) -> Report:
    labels = next(iter(model.labels_.values()))
    counted = model.stages[-1:] if alternates else model.stages  # `epochs` sets only the last.
    return {
        "dim": _dimension(labels),
        "compose": bool(labels.compose),
        "learner": _name_of(model.learner),
        "margin": model.learner.margin,
        "l2": model.learner.l2,
        "epochs": sum(stage.epochs for stage in counted),
        "dropout": model.dropout,
    }


def _of_lre(lre: LRE) -> Report:
    model = lre.model_
    last_stage = model.stages[-1]
    relations = model.labels_["relation"]
    optimisers: dict[type, str] = {kind: name for name, kind in lre_build.FULL_BATCH.items()}
    # The model keeps no trace of the last three, but the same facts lead to the same recipe.
    recipe = lre_build.choose(lre.facts_, lre.get_params())
    return _of_a_model(model) | {
        "dim": model.labels_["concept"].dimension,
        "optimiser": optimisers.get(type(last_stage.optimiser), "adam"),
        "alpha": last_stage.alpha,
        "vector_decay": _vector_decay(model),
        "matrix_decay": _matrix_decay(model),
        "basis": 0 if is_one_hot(relations) else relations.dimension,
        "inverse": lre.facts_.inverse,
        "relation_weight": model.learner.weight if isinstance(model.learner, RelationLoss) else 0.0,
        "committee": 1 + len(lre.others_),
        "balance": recipe.balance,
        "restarts": recipe.restarts,
        "rule_steps": recipe.rule_steps if lre.reasoner_ else 0,
    }


def _dimension(labels: LabelSet) -> int | str:
    return "one-hot" if is_one_hot(labels) else labels.dimension


def _name_of(learner: Learner) -> str:
    if isinstance(learner, CRF):
        return "crf"
    return "perceptron" if isinstance(learner, Perceptron) else "svm"


def _vector_decay(model: Model) -> float:
    return (model.labels_["concept"].decay or 0.0) / core_decay(1)


def _matrix_decay(model: Model) -> float:
    relation = next(part for part in model.parts if isinstance(part, Relation))
    return (relation.decay or 0.0) / core_decay(1)
