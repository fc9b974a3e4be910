import gzip
import random


def stories(count, generator):
    """Only the first mention of a name shows its type, and the second is in another sentence."""
    lines = []
    for _ in range(count):
        name = generator.choice(["Paris", "Jordan", "Florence", "Sydney"])
        verb, kind = generator.choice([("married", "PER"), ("toured", "LOC")])
        lines.append("-DOCSTART- O")
        for sentence in (f"she {verb} {name} in May", f"but soon grew tired of {name}"):
            lines += [f"{word} {f'B-{kind}' if word == name else 'O'}" for word in sentence.split()]
            lines.append("")
    return "\n".join(lines)


def test_skip_edges_carry_a_type_to_the_next_mention(run_example, tmp_path):
    generator = random.Random(0)
    (tmp_path / "train.txt").write_text(stories(150, generator))
    (tmp_path / "test.txt.gz").write_bytes(gzip.compress(stories(40, generator).encode()))
    figures = run_example("skip_chain", tmp_path)
    assert figures["f1"] == 1
    assert 0.5 < figures["chain_f1"] < 0.9
    assert 0.5 < figures["chain_f1_on_sentences"] < 0.9
    assert figures["share_of_chain_speed"] > 0
