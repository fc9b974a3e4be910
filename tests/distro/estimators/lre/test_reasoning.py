import pickle
from collections import Counter
from dataclasses import replace
from itertools import product
from random import Random

import numpy as np
import pytest

from distrolearn import LRE, Monitor
from distrolearn.datasets import family_tree, large_family
from distrolearn.estimators.lre import defaults
from distrolearn.estimators.lre.rule_proposals import Proposer
from distrolearn.estimators.lre.rule_search import _affordable, search_rules
from distrolearn.inspection.report import describe
from distrolearn.parts.path_products import links_of

HASTY = {"dim": 2, "restarts": 1, "epochs": 1}
"""An embedding that learns too little to matter."""
CONCEPTS = 9
STEPS = 4


@pytest.fixture(scope="module")
def links():
    facts = np.random.default_rng(0).integers((CONCEPTS, 2, CONCEPTS), size=(22, 3))
    return links_of(facts, CONCEPTS, STEPS // 2)


@pytest.fixture(scope="module")
def split():
    facts = large_family()
    Random(0).shuffle(facts)
    return facts[120:], facts[:60], facts[60:120]


def joins(links, path, head, tail):
    return any(links.walks([head], [step for step in path if step >= 0], tail))


@pytest.mark.parametrize("most_steps", [1, 2, 3])
def test_the_proposals_are_the_paths_that_join_two_facts(links, most_steps):
    pairs = links.pairs(2).tolist()
    joined = Counter(
        (*path, *[-1] * (3 - length))
        for length in range(1, most_steps + 1)
        for path in product(range(STEPS), repeat=length)
        for head, tail in pairs
        if joins(links, path, head, tail)
    )
    expected = {path for path, count in joined.items() if count >= 2} - {(2, -1, -1)}
    proposals = Proposer(links, most_steps).proposals(2, np.array(pairs))
    assert expected
    assert set(map(tuple, proposals.tolist())) == expected


def test_support_and_confidence_are_those_of_enumeration(links):
    found = search_rules(links, 3, np.random.default_rng(0), Monitor().advance)
    assert set(found.conclusions) == set(range(STEPS))
    for step, path, support, confidence in zip(*found, strict=True):
        true = set(map(tuple, links.pairs(step).tolist()))
        asked = product({head for head, _ in true}, range(CONCEPTS))
        concluded = {pair for pair in asked if joins(links, path, *pair)}
        assert support == pytest.approx(len(concluded & true))
        assert confidence == pytest.approx(len(concluded & true) / len(concluded))


def test_no_rule_fans_out_through_too_large_a_hub(monkeypatch):
    members = [(member, 0, 0) for member in range(1, 41)]
    couples = [(member, 1, 41 - member) for member in range(1, 41)]
    links = links_of(np.array(members + couples), 41, 2)

    def paths():
        found = search_rules(links, 2, np.random.default_rng(0), Monitor().advance)
        return set(map(tuple, found.paths[found.conclusions == 2].tolist()))

    to_the_hub_and_back, the_inverse = (0, 1, -1), (3, -1, -1)
    assert paths() == {to_the_hub_and_back, the_inverse}
    monkeypatch.setattr(defaults, "BUDGET_OF_A_QUESTION", 30)
    assert paths() == {the_inverse}


def test_rules_share_the_budget_of_a_question(monkeypatch):
    monkeypatch.setattr(defaults, "BUDGET_OF_A_QUESTION", 30)
    by_merit = np.array([1, 0, 2])
    assert _affordable(by_merit, costs=np.array([20, 20, 5])).tolist() == [1, 2]


def test_rules_have_inverses_three_steps_and_nobody_as_their_own_brother(family):
    rules = {str(rule): rule for rule in family.path_rules(confidence=1)}
    assert rules["husband(x) ≈ wife⁻¹(x)"].support == 10
    assert rules["brother(x) ≈ son(father(x))"].support == 6
    assert rules["aunt(x) ≈ aunt(father⁻¹(father(x)))"].path == ("father", "father⁻¹", "aunt")
    assert len(family.path_rules(confidence=0)) > len(rules)


def test_rule_steps_bounds_the_paths():
    rules = LRE(rule_steps=2, **HASTY).fit(family_tree()).path_rules()
    assert {len(rule.path) for rule in rules} == {1, 2}


@pytest.mark.parametrize("inverse", [False, True])
def test_rules_weighed_on_dev_rescue_a_poor_embedding_both_ways(split, inverse):
    train, dev, test = split
    plain = LRE(rule_steps=0, inverse=inverse, **HASTY).fit(train, dev=dev)
    model = LRE(inverse=inverse, **HASTY).fit(train, dev=dev)
    report = model.evaluate(test, known=dev)
    assert plain.evaluate(test, known=dev)["mrr"] < 0.6
    assert min(report["head_mrr"], report["tail_mrr"]) > 0.9
    assert model.reasoner_.gains.min() > 0.4
    assert pickle.loads(pickle.dumps(model)).evaluate(test, known=dev) == report


def test_dev_that_shows_nothing_leaves_the_default_weights(split):
    train, dev, _ = split
    default = LRE(**HASTY).fit(train).reasoner_
    for useless in (dev[:1], train[:20]):
        reasoner = LRE(**HASTY).fit(train, dev=useless).reasoner_
        assert reasoner.gains.tolist() == default.gains.tolist()
        assert not reasoner.link_costs.any()


@pytest.mark.parametrize("link_cost", [-2.0, 3.0])
def test_penalties_are_never_negative_and_differ_as_the_pulls_do(family, link_cost):
    reasoner = replace(family.reasoner_, link_costs=np.full(24, link_cost))
    sources, steps = np.indices((24, 24)).reshape(2, -1)
    penalties = reasoner.penalties(sources, steps)
    assert penalties.min() >= 0
    assert np.ptp(penalties + reasoner.pulls(sources, steps), axis=1).max() < 1e-5


@pytest.mark.parametrize(
    ("figure", "value"), [("support", np.nan), ("gains", -1.0), ("link_costs", np.inf)]
)
def test_unsound_figures_of_the_rules_are_refused(family, figure, value):
    unsound = np.full_like(getattr(family.reasoner_, figure), value)
    with pytest.raises(ValueError, match="must be finite, and no gain below 0"):
        replace(family.reasoner_, **{figure: unsound})


def test_an_explanation_holds_true_walks_that_avoid_the_fact_itself(family, held_out):
    known = set(family_tree()) - set(held_out)
    for fact in [*held_out, ("Colin", "father", "James")]:
        explanation = family.explain(*fact)
        assert explanation.is_known == (fact in known)
        assert explanation.probability == family.probabilities(*fact[:2], "?")[fact[2]]
        assert explanation.pull > 0
        shares = [reason.share for reason in explanation.reasons]
        assert (shares, sum(shares)) == (sorted(shares, reverse=True), pytest.approx(1))
        for rule, _, facts, inferred in explanation.reasons:
            assert set(facts) <= known - {fact}
            assert not inferred
            at = fact[0]
            for step, (head, relation, tail) in zip(rule.path, facts, strict=True):
                assert (step, at) in [(relation, head), (f"{relation}⁻¹", tail)]
                at = tail if step == relation else head
            assert at == fact[2]


def test_the_distance_less_the_pull_orders_the_answers(family):
    names = list(family.probabilities("Sophia", "mother", "?"))[:-1]
    explained = [family.explain("Sophia", "mother", name) for name in names if name != "Sophia"]
    by_distance = sorted(explained, key=lambda each: each.distance - each.pull)
    assert by_distance == sorted(explained, key=lambda each: -each.probability)


def test_explain_takes_the_likeliest_name_for_any_question_mark(family):
    fact = ("Sophia", "mother", "Lucia")
    assert family.explain("Sophia", "mother", "?").fact == fact
    assert family.explain("Sophia", "?", "Lucia").fact == fact
    backward = family.explain("?", "wife", "Maria")
    assert (backward.fact[0], backward.reasons[0].rule.relation) == ("Roberto", "wife⁻¹")
    assert "mother(Sophia) = Lucia: inferred" in repr(family.explain(*fact))

    declined = family.explain("Colin", "wife", "?")
    assert (declined.is_answer, declined.note) == (False, "no path rule leads to this answer")
    assert family.explain("Colin", "wife", "Colin").distance is None
    with pytest.raises(ValueError, match="did you mean 'Colin'"):
        family.explain("Colni", "wife", "?")


def test_rules_may_follow_completed_facts_and_say_which(held_out):
    known = [fact for fact in family_tree() if fact not in held_out]
    model = LRE(restarts=3, committee=2, rule_facts="completed").fit(known)
    explanation = model.explain("Alfonso", "mother", "Lucia")
    for reason in explanation.reasons:
        assert set(reason.inferred) == set(reason.facts) - set(known)
    assert "mother(Sophia) = Lucia (inferred)" in "\n".join(explanation.lines(100))


def test_rules_follow_added_facts(family):
    model = pickle.loads(pickle.dumps(family))
    model.add([("Dora", "father", "James"), ("Dora", "friend", "Colin")])
    model = pickle.loads(pickle.dumps(model))
    facts = {reason.facts for reason in model.explain("Dora", "mother", "Victoria").reasons}
    assert (("Dora", "father", "James"), ("James", "wife", "Victoria")) in facts
    assert "no path rule for this relation" in model.explain("Dora", "friend", "?").note


def test_wider_facts_get_no_rules_and_spoil_none():
    gifts = [(head, tail, "gives", "Colin") for head, _, tail in family_tree()[:9]]
    model = LRE(**HASTY).fit(family_tree() + gifts[1:], dev=[gifts[0]])
    assert "husband(x) ≈ wife⁻¹(x)" in map(str, model.path_rules())
    assert "one argument" in model.explain(*gifts[1]).note


@pytest.mark.parametrize(
    ("settings", "facts", "cause"),
    [
        ({"rule_steps": 0}, family_tree(), "train it with rule_steps"),
        ({}, [("a", "r", "b"), ("c", "r", "d")], "no path of other facts joins"),
        ({}, [("a", "b", "r", "c")], "no relation joins one concept to another"),
    ],
)
def test_it_says_why_there_is_no_path_rule(settings, facts, cause):
    model = LRE(**HASTY, **settings).fit(facts)
    with pytest.warns(UserWarning, match=cause):
        assert model.path_rules() == []
    assert any(cause in row["note"] for row in describe(model)["notes"])


@pytest.mark.parametrize("method", ["rules", "path_rules"])
def test_it_names_the_surest_rule_if_none_is_sure_enough(family, method):
    with pytest.warns(UserWarning, match=r"the surest, .* has a confidence of 1.000, below 1.5"):
        assert getattr(family, method)(confidence=1.5) == []


def test_settings_out_of_range_and_graphs_past_a_limit(monkeypatch):
    with pytest.raises(ValueError, match="rule_steps"):
        LRE(rule_steps=4).fit(family_tree())
    with pytest.raises(ValueError, match="needs rules"):
        LRE(rule_steps=0, rule_facts="completed").fit(family_tree())
    monkeypatch.setattr(defaults, "MOST_TRIPLETS_TO_COMPLETE", 6000)
    with pytest.raises(ValueError, match="would judge 6,912 triplets"):
        LRE(rule_facts="completed").fit(family_tree())
    monkeypatch.setattr(defaults, "MOST_QUERIES_FOR_RULES", 200)
    assert LRE(**HASTY).fit(family_tree()).reasoner_ is None
    assert LRE(rule_steps=1, **HASTY).fit(family_tree()).path_rules()
