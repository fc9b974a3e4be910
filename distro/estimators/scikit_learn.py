"""What scikit-learn's tools ask of an estimator, beyond its settings.

Importing `sklearn.base` would double the time to a first prediction, so nothing here inherits from
it. Each method imports scikit-learn when it is called, and uses only its public names.
"""

import inspect
from importlib.util import find_spec
from typing import Any, Self, TypeAlias

Request: TypeAlias = bool | str | None
"""Whether a method is passed some metadata, or the name that it goes by. None makes it an error."""

_ROUTED_METHODS = (
    "fit",
    "partial_fit",
    "predict",
    "predict_proba",
    "decision_function",
    "score",
    "transform",
)


class ScikitLearnProtocol:
    """Tags, cloning, metadata routing and the display in a notebook."""

    _is_clone = False  # If so, its predictions may be bound for `cross_val_predict`.
    _metadata_request: Any  # scikit-learn's `clone` knows it by this name.

    def set_fit_request(self, **requests: Request) -> Self:
        """Say which arguments scikit-learn's metadata routing is to pass to `fit`.

        Each is True, False, or the name under which the caller will give it.
        """
        return self._request("fit", requests)

    def set_predict_request(self, **requests: Request) -> Self:
        """Like `set_fit_request`, for `predict`."""
        return self._request("predict", requests)

    def set_score_request(self, **requests: Request) -> Self:
        """Like `set_fit_request`, for `score`."""
        return self._request("score", requests)

    def get_metadata_routing(self) -> Any:
        """What has been requested, as scikit-learn's `MetadataRequest`."""
        if inherited := getattr(super(), "get_metadata_routing", None):
            return inherited()  # A subclass has `BaseEstimator` as a later base.
        routing = self._requests()
        # scikit-learn's `Pipeline.score` always routes `sample_weight=None`, and fails if no step
        # knows that name. Once `fit` is to get real weights, knowing it would make them an error.
        weights_are_settled = routing.fit.requests.get("sample_weight") is not None
        if not weights_are_settled and "sample_weight" not in routing.score.requests:
            routing.score.add_request(param="sample_weight", alias=None)
        return routing

    def __sklearn_clone__(self) -> Self:
        from sklearn.base import BaseEstimator

        clone: Self = BaseEstimator.__sklearn_clone__(self)
        clone._is_clone = True
        return clone

    def __sklearn_tags__(self) -> Any:
        """Those of a model of structured inputs, which is neither classifier nor regressor."""
        from sklearn.utils import InputTags, Tags, TargetTags

        y = self._parameters_of("fit").get("y")
        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=y is not None and y.default is y.empty),
            input_tags=InputTags(two_d_array=False),
        )

    def _repr_html_(self) -> str | None:
        """scikit-learn's diagram. On None a notebook shows the `repr`."""
        if find_spec("sklearn") is None:
            return None
        from sklearn import get_config
        from sklearn.utils import estimator_html_repr

        return estimator_html_repr(self) if get_config()["display"] == "diagram" else None

    def _copy_requests_to(self, clone: Self) -> None:
        if hasattr(self, "_metadata_request"):
            clone._metadata_request = self._requests()

    def _requests(self) -> Any:
        """A `MetadataRequest` that may be changed, with None for all that is not yet requested."""
        from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

        if hasattr(self, "_metadata_request"):
            return get_routing_for_object(self._metadata_request)
        routing = MetadataRequest(owner=type(self).__name__)
        for method in _ROUTED_METHODS:
            for name in self._metadata_of(method):
                getattr(routing, method).add_request(param=name, alias=None)
        return routing

    def _request(self, method: str, requests: dict[str, Request]) -> Self:
        from sklearn import get_config
        from sklearn.utils.metadata_routing import UNCHANGED

        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                f"set_{method}_request needs metadata routing: first call "
                "sklearn.set_config(enable_metadata_routing=True)"
            )
        known = self._metadata_of(method)
        if unknown := requests.keys() - known:
            raise TypeError(
                f"{type(self).__name__}.{method} takes no metadata {min(unknown)!r}; "
                f"it takes {', '.join(known) or 'none'}"
            )
        routing = self._requests()
        for name, alias in requests.items():
            if alias is not UNCHANGED:
                getattr(routing, method).add_request(param=name, alias=alias)
        self._metadata_request = routing
        return self

    def _metadata_of(self, method: str) -> list[str]:
        """The names of a method's arguments besides the data."""
        return [
            name
            for name, parameter in self._parameters_of(method).items()
            if name not in ("X", "y")
            and parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        ]

    def _parameters_of(self, method: str) -> dict[str, inspect.Parameter]:
        function = getattr(self, method, None)
        return {} if function is None else dict(inspect.signature(function).parameters)
