import pytest

from distrolearn import Tokenizer
from distrolearn.estimators.tokenizer.edits import ExpansionRules, folded

EXPANSIONS = {
    "al": "a el",
    "aux": "à les",
    **{f"{stem}ándolo": f"{stem}ando lo" for stem in ("mir", "cant", "busc")},
    **{f"{stem}rse": f"{stem}r se" for stem in ("i", "lava", "pone")},
    **{f"ב{stem}": f"ב ה_ {stem}" for stem in ("ספר", "גן", "עיר")},
    **{f"{stem}ו": f"{stem}_ _של_ _הוא" for stem in ("ספר", "דג", "קול")},
}
RULES = ExpansionRules.learn((form, tuple(words.split())) for form, words in EXPANSIONS.items())


def expansions_of(form):
    return {" ".join(rule.apply(form)) for rule in RULES.candidates(folded(form))}


@pytest.mark.parametrize("form", EXPANSIONS)
def test_every_expansion_of_training_can_be_made(form):
    assert EXPANSIONS[form] in expansions_of(form)


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("Tomándolo", {"Tomando lo"}),
        ("DORMIRSE", {"DORMIR SE"}),
        ("Aux", {"À les"}),
        ("בשירו", {"ב ה_ שירו", "בשיר_ _של_ _הוא", "ב ה_ שיר_ _של_ _הוא"}),
        ("mal", set()),
        ("se", set()),
    ],
)
def test_only_edits_that_several_forms_share_apply_to_new_ones(form, expected):
    assert expansions_of(form) == expected


def test_a_clitic_comes_off_a_known_word_and_not_off_a_look_alike(read, show):
    stems = [start + end for start in "bcdfglmnprstv" for end in ("ama", "ota", "ire", "ulo")]
    seen = [f"Et {stem} {stem}que={stem}+que x{stem}ique·." for stem in stems[1:]]
    tokenizer = Tokenizer().fit(read("¦ ".join([*seen, "Et bama·."])))
    (document,) = tokenizer.predict(["Et bamaque xbamaique."])
    assert show(document) == "Et bamaque=bama+que xbamaique·."
