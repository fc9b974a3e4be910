"""Fine-tune a small encoder under a CRF layer, to find named entities or chunks.

    python examples/fine_tune.py CORPUS_FOLDER [ENCODER [SENTENCES]]

The folder holds train.txt and test.txt, plain or gzipped. A line has a word first and a tag such as
B-PER last, and a blank line ends a sentence. ENCODER is a name on the Hugging Face Hub or a folder,
and SENTENCES limits how many are read of each file. It needs the extras "torch" and "transformer".
"""

import json
import random
import sys
from pathlib import Path

import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

from distrolearn import tags_to_spans
from distrolearn.datasets import read_tagged
from distrolearn.torch import CRF

Sentences = list[list[str]]

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
EPOCHS = 4
BATCH_SIZE = 8
MOST_WORDS = 100  # The encoder takes 512 pieces, and a word of another language can have several.
ENCODER_RATE = 2e-4
CRF_RATE = 1e-2  # The transitions start near 0, and at the encoder's rate would stay there.


class Network(torch.nn.Module):
    """An encoder that scores each word piece, and a chain over the first piece of each word."""

    def __init__(self, encoder: str, labels: list[str]) -> None:
        super().__init__()
        self.labels = labels
        self.tokenizer = AutoTokenizer.from_pretrained(encoder, add_prefix_space=True)
        self.encoder = AutoModelForTokenClassification.from_pretrained(
            encoder, num_labels=len(labels)
        )
        self.crf = CRF(len(labels), batch_first=True, labels=labels)

    def forward(self, sentences: Sentences) -> tuple[torch.Tensor, torch.Tensor]:
        """Emissions (sentences, pieces, labels), and a mask that is on at each first piece."""
        # The tokenizer would drop a word that holds only invisible characters.
        unknown = self.tokenizer.unk_token
        sentences = [
            [word if self.tokenizer.tokenize(word) else unknown for word in words]
            for words in sentences
        ]
        pieces = self.tokenizer(
            sentences, is_split_into_words=True, padding=True, return_tensors="pt"
        )
        mask = torch.zeros_like(pieces["input_ids"], dtype=torch.bool)
        for row, words in enumerate(sentences):
            firsts = [pieces.word_to_tokens(row, word).start for word in range(len(words))]
            mask[row, firsts] = True
        emissions = self.encoder(**pieces.to(self.encoder.device)).logits
        return emissions, mask

    def loss(self, sentences: Sentences, tags: Sentences) -> torch.Tensor:
        emissions, mask = self(sentences)
        numbers = torch.full(mask.shape, -100)
        numbers[mask] = torch.tensor([self.labels.index(tag) for own in tags for tag in own])
        return -self.crf(emissions, numbers, mask, reduction="mean")

    @torch.inference_mode()
    def predict(self, sentences: Sentences) -> Sentences:
        paths = []
        for first in range(0, len(sentences), BATCH_SIZE):
            paths += self.crf.decode(*self(sentences[first : first + BATCH_SIZE]))
        return [[self.labels[number] for number in path] for path in paths]


def read(folder: Path, split: str, most: int | None) -> tuple[Sentences, Sentences]:
    plain = folder / f"{split}.txt"
    words, tags = read_tagged(plain if plain.exists() else f"{plain}.gz")
    return cut(words[:most]), [as_iob2(own) for own in cut(tags[:most])]


def cut(sentences: Sentences) -> Sentences:
    """A sentence that is too long for the encoder becomes several."""
    return [
        sentence[first : first + MOST_WORDS]
        for sentence in sentences
        for first in range(0, len(sentence), MOST_WORDS)
    ]


def as_iob2(tags: list[str]) -> list[str]:
    """The layer refuses a span that begins with I-, as a cut or a slip in a corpus leaves one."""
    legal = ["O"] * len(tags)
    for start, stop, kind in tags_to_spans([tags])[0]:
        legal[start:stop] = [f"B-{kind}"] + [f"I-{kind}"] * (stop - start - 1)
    return legal


def train(network: Network, words: Sentences, tags: Sentences) -> None:
    optimiser = torch.optim.AdamW(
        [
            {"params": network.encoder.parameters(), "lr": ENCODER_RATE},
            {"params": network.crf.parameters(), "lr": CRF_RATE},
        ]
    )
    examples = list(zip(words, tags, strict=True))
    network.train()
    for _ in range(EPOCHS):
        random.shuffle(examples)
        for first in range(0, len(examples), BATCH_SIZE):
            batch = zip(*examples[first : first + BATCH_SIZE], strict=True)
            optimiser.zero_grad()
            network.loss(*batch).backward()
            optimiser.step()
    network.eval()


def f1(predicted: Sentences, gold: Sentences) -> float:
    found, true = (
        {(sentence, *span) for sentence, own in enumerate(tags_to_spans(tags)) for span in own}
        for tags in (predicted, gold)
    )
    return 2 * len(found & true) / (len(found) + len(true))


def main(folder: Path, encoder: str = ENCODER, most: int | None = None) -> None:
    random.seed(0)
    torch.manual_seed(0)
    train_words, train_tags = read(folder, "train", most)
    test_words, test_tags = read(folder, "test", most)
    network = Network(encoder, sorted({tag for own in train_tags for tag in own}))
    network.to("cuda" if torch.cuda.is_available() else "cpu")
    train(network, train_words, train_tags)
    print(json.dumps({"f1": f1(network.predict(test_words), test_tags)}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:3], *map(int, sys.argv[3:4]))
