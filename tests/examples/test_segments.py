import gzip
import random

NAMES = {"PER": ["Ada", "Alan Turing"], "LOC": ["Rome", "Rio de Janeiro"]}


def tagged(label, generator):
    words = generator.choice(NAMES[label]).split()
    return "".join(f"{word} NP {'I' if i else 'B'}-{label}\n" for i, word in enumerate(words))


def test_it_finds_the_names(run_example, tmp_path):
    generator = random.Random(0)
    for split in ("train", "dev", "test"):
        sentences = [
            f"{tagged('PER', generator)}saw V O\n{tagged('LOC', generator)}. Fp O\n\n"
            for _ in range(40)
        ]
        (tmp_path / f"{split}.txt.gz").write_bytes(gzip.compress("".join(sentences).encode()))
    report = run_example("segments", tmp_path)
    assert report["f1"] == report["chain_f1"] == 1
    assert min(report["tokens_per_second"], report["chain_tokens_per_second"]) > 0
