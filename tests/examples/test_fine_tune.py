import json
import random
import runpy
import string
from pathlib import Path

import pytest

transformers = pytest.importorskip("transformers")
pytest.importorskip("torch")

SCRIPT = Path(__file__).parents[2] / "examples/fine_tune.py"
# Each letter is a word piece. The last word is a zero-width space, which has none.
PHRASES = ["ada B-PER", "bo B-PER\ncy I-PER", "rome B-LOC", "in O", "saw O", "\u200b O"]


def write_encoder(folder):
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    pieces += [prefix + letter for letter in string.ascii_lowercase for prefix in ("", "##")]
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    sizes = {"hidden_size": 64, "intermediate_size": 32, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=len(pieces), num_hidden_layers=1, **sizes)
    transformers.BertModel(config).save_pretrained(folder)
    return str(folder)


def test_a_random_encoder_learns_names_from_their_first_pieces(tmp_path, capsys):
    transformers.set_seed(0)
    generator = random.Random(0)
    for split, count in (("train", 200), ("test", 20)):
        sentences = ["\n".join(generator.sample(PHRASES, 3)) for _ in range(count)]
        sentences.append("\n".join(["saw O"] * 180))  # More pieces than the encoder takes.
        sentences.append("ada I-PER")  # Not legal in IOB2.
        (tmp_path / f"{split}.txt").write_text("\n\n".join(sentences), "utf-8")
    runpy.run_path(str(SCRIPT))["main"](tmp_path, write_encoder(tmp_path / "encoder"))
    assert json.loads(capsys.readouterr().out.splitlines()[-1])["f1"] > 0.95
