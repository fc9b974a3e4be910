"""Linear Relational Embedding, of facts (LRE) and of trees (HLRE)."""

STORED: dict[str, str] = {
    "relational.facts": "Facts",
    "relational.hlre": "HLRE",
    "relational.lre": "LRE",
    "relational.outliers": "Outliers",
    "relational.parts": "Compose Relation",
    "relational.rivalry": "RelationRivalry",
}
