import json
import random

VERBS = {"fear": ("ARG0", "ARG1"), "frighten": ("ARG1", "ARG0")}


def clause(generator):
    verb = generator.choice(list(VERBS))
    first, second = generator.sample(["owls", "mice", "cats", "bats"], 2)
    words = [first, verb, second, "today"]
    roles = zip((0, 2, 3), (*VERBS[verb], "ARGM-TMP"), strict=True)
    arguments = [{"head": head, "role": role} for head, role in roles]
    return {
        "words": words,
        "lemmas": words,
        "upos": ["NOUN", "VERB", "NOUN", "NOUN"],
        "xpos": ["NNS", "VBP", "NNS", "NN"],
        "heads": [1, -1, 1, 1],
        "deprels": ["nsubj", "root", "obj", "obl"],
        "predicates": [{"at": 1, "arguments": arguments}],
    }


def test_each_verb_gets_its_own_roles(run_example, tmp_path):
    generator = random.Random(0)
    for split, count in (("train", 60), ("test", 10)):
        lines = [json.dumps(clause(generator)) for _ in range(count)]
        (tmp_path / f"{split}.jsonl").write_text("\n".join(lines))
    scores = run_example("roles", tmp_path)
    assert scores["f1"] == scores["f1_one_hot"] == scores["f1_unconstrained"] == 1
