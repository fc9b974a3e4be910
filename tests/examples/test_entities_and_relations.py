import json
import random

PEOPLE = ["Ada", "Alan Turing", "Grace"]
PLACES = ["Oslo", "New York", "Lima"]
FIRMS = ["Acme", "Initech"]
# Too far from the verb for the tagger, these have either type. Only a relation tells which.
EITHER = ["Lincoln", "Delta"]
FILLER = ["as", "far", "as", "we", "know", "at"]


def line(generator):
    verb, relation, kind, names = generator.choice(
        [("lives", "Live_In", "Loc", PLACES), ("works", "Work_For", "Org", FIRMS)]
    )
    person = generator.choice(PEOPLE).split()
    name = generator.choice(names + EITHER * 2).split()
    words = [*person, verb, *FILLER, *name]
    entities = [
        {"start": 0, "end": len(person), "type": "Peop"},
        {"start": len(words) - len(name), "end": len(words), "type": kind},
    ]
    relations = [{"head": 0, "tail": 1, "type": relation}]
    return json.dumps({"words": words, "entities": entities, "relations": relations})


def test_a_relation_settles_the_type_of_its_entity(run_example, tmp_path):
    generator = random.Random(0)
    for split in ("train", "dev", "test"):
        (tmp_path / f"{split}.jsonl").write_text("\n".join(line(generator) for _ in range(50)))
    figures = run_example("entities_and_relations", tmp_path)
    assert figures["entity_f1"] == figures["relation_f1"] == 1
    assert 0.7 < figures["entity_f1_pipeline"] < 0.95
    assert 0.4 < figures["relation_f1_pipeline"] < 0.9
