"""The part that folds a node's children into one vector."""

from distrolearn.parts.relation import Relation


class Compose(Relation):
    """HLRE's compressor `C`: one matrix that maps a node's children near the node's own vector.

    A token is a dict such as `{"concept": ("old", "dog")}`.
    """

    def __init__(
        self,
        labels: str = "concept",
        *,
        arguments: int = 2,
        hidden: int = 0,
        start: float = 0.1,
        decay: float | None = None,
    ) -> None:
        super().__init__(
            labels, relations=None, arguments=arguments, hidden=hidden, start=start, decay=decay
        )
