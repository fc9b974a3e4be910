import json

import numpy as np
import pytest
from safetensors.numpy import save_file

BERT = {
    "normalizer": {"type": "BertNormalizer", "lowercase": True, "handle_chinese_chars": True},
    "pre_tokenizer": {"type": "BertPreTokenizer"},
}


@pytest.fixture(scope="session")
def write_model(tmp_path_factory):
    """Writes the folder of a pretrained model, by default an uncased BERT of these pieces."""

    def write(pieces, table=None, *, tokenizer=None, name="bert.embeddings.word_embeddings.weight"):
        folder = tmp_path_factory.mktemp("pretrained")
        if table is None:
            table = np.random.default_rng(0).normal(size=(len(pieces), 6)).astype(np.float32)
        numbered = {piece: row for row, piece in enumerate(pieces)}
        word_piece = BERT | {"model": {"continuing_subword_prefix": "##", "vocab": numbered}}
        (folder / "tokenizer.json").write_text(json.dumps(tokenizer or word_piece))
        tensors = {name: table, "position_embeddings.weight": np.ones((500, 6), np.float32)}
        save_file(tensors, folder / "model.safetensors")
        return folder

    return write
