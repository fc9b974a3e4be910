from distrolearn.benchmarks.speed.parsing import attachment


def test_attachment_ignores_subtypes():
    gold = [[("X", 2, "nmod:poss"), ("X", 0, "root"), ("X", 2, "obj"), ("X", 2, "punct")]]
    found = [[("X", 2, "nmod"), ("X", 0, "root"), ("X", 2, "obl"), ("X", 3, "punct")]]
    assert attachment(gold, found) == {"uas": 0.75, "las": 0.5}
