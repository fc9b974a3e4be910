import pickle
import random
from contextlib import nullcontext

import numpy as np
import pytest
from typer.testing import CliRunner

from distrolearn import (
    CRF,
    OFF,
    ApproximationWarning,
    Arc,
    AtMost,
    Boundary,
    Constraint,
    Emission,
    Graph,
    Model,
    SegmentEncoder,
    Segments,
    Siblings,
    Stage,
    StructuredSVM,
    Table,
    TensorProduct,
    Transition,
    Wiring,
    load,
)
from distrolearn.cli.app import app
from distrolearn.testing import check_structure
from distrolearn.testing.enumeration import scores_of

PEOPLE = ["Ada", "Alan Turing", "Grace Brewster Hopper"]
PLACES = ["Rome", "New York", "Rio de Janeiro"]
SENTENCE = ["Alan", "Turing", "flew", "to", "Rio", "de", "Janeiro", "today"]
SPANS = [(0, 2, "PER"), (4, 7, "LOC")]


def corpus(count=60):
    generator = random.Random(0)
    X, y = [], []
    for _ in range(count):
        person, place = generator.choice(PEOPLE).split(), generator.choice(PLACES).split()
        X.append([*person, "flew", "to", *place, "today"])
        y.append([(0, len(person), "PER"), (len(person) + 2, len(X[-1]) - 1, "LOC")])
    return X, y


def untrained(*parts, longest=3, **settings):
    return Model([Emission(), Transition(), *parts], Segments(longest=longest), **settings)


@pytest.fixture(scope="module")
def model():
    return untrained(learner="crf").fit(*corpus())


def random_graph():
    """Sentences of 3 and 2 words, whose true spans are (0, 1), (1, 3) and none."""
    batch = Segments(longest=2).lay_out(np.array([3, 2]))
    batch.gold = np.array([[0, OFF, OFF, 1, OFF, OFF, OFF, OFF]], np.int32)
    generator = np.random.default_rng(0)
    tables = [
        Table(generator.normal(size=(8, 2)), (0,)),
        Table(generator.normal(size=(1, 2, 2)), (0, 0)),
        Table(generator.normal(size=(6, 2, 2)), (0, 0)),
        Table(generator.normal(size=8), ()),
    ]
    return Graph(batch, tables, (2,), np.dtype(float), {})


@pytest.mark.parametrize("longest", [1, 2, 8])
def test_search_matches_enumeration(longest):
    check_structure(Segments(longest=longest))


def test_bare_spans_and_costs_match_enumeration():
    graph = random_graph()
    check_structure(Segments(), graphs=[graph, graph.plus(Segments().costs(graph, 0.7))])


def test_the_cost_counts_wrong_spans_and_missed_ones():
    graph = random_graph().instance(0)
    graph.batch.costs = np.full(5, 2.0)
    segments = Segments()
    outputs = segments.outputs(graph)
    assert len(outputs) == 3**3 + 2 * 2 * 3  # With spans of one word, or with one of two.
    costs = Graph(graph.batch, segments.costs(graph, 1.5), (2,), graph.dtype, {})
    differs = outputs != graph.batch.gold
    errors = (differs & (outputs >= 0)).sum((1, 2)) + (differs & (graph.batch.gold >= 0)).sum(
        (1, 2)
    )
    assert scores_of(segments, costs, outputs) == pytest.approx(3 * errors)


@pytest.mark.parametrize("learner", [CRF(margin=1), StructuredSVM()])
def test_residuals_are_the_gradient_of_the_loss(learner):
    graph = random_graph()
    loss, residuals = learner(Segments(), graph)
    assert loss > 0
    for table, residual in zip(graph.tables, residuals, strict=True):
        for cell in np.ndindex(residual.shape):
            table.scores[cell] += 1e-6
            slope = (learner(Segments(), graph)[0] - loss) / 1e-6
            table.scores[cell] -= 1e-6
            assert slope == pytest.approx(residual[cell], abs=1e-4)


@pytest.mark.parametrize("learner", ["perceptron", "svm", "crf"])
@pytest.mark.parametrize("partly_known", [False, True])
def test_each_learner_learns(learner, partly_known):
    X, y = corpus()
    if partly_known:
        y[0] = None
        y[1::3] = [[(0, person[1] + 1, None), place] for person, place in y[1::3]]
        y[2::3] = [[person, (*place[:2], {"LOC", "PER"})] for person, place in y[2::3]]
    model = untrained(learner=learner).fit(X, y)
    assert model.predict([SENTENCE, [], ["today"]]) == [SPANS, [], []]
    assert min(record["loss"] for record in model.history_) > -1e-4
    assert model.predict([]) == []
    assert model.predict([[]]) == [[]]


def test_other_parts_learn_too():
    parts = [Transition(features="sparse"), Arc(features="sparse")]
    assert untrained(*parts, learner="crf").fit(*corpus()).predict([SENTENCE]) == [SPANS]


def test_a_large_batch_has_the_outputs_of_its_sentences(model):
    X, y = corpus()
    assert model.predict(X) == [model.predict([words])[0] for words in X] == y


def test_the_score_is_the_f1_of_spans(model):
    score = model.score([SENTENCE], [[(0, 2, "PER"), (2, 3, "EVENT"), (4, 6, "LOC")]])
    assert (score, score.measure) == (pytest.approx(2 * 1 / (2 + 3)), "F1")


def test_allowed_fixes_some_spans_and_leaves_the_rest_open(model):
    def within(*spans):
        return model.predict([SENTENCE], allowed=[list(spans)])[0]

    assert within() == []
    assert within((0, 5, None), (5, 8, None)) == SPANS
    assert within((0, 2, None), (2, 4, "PER")) == [(0, 2, "PER"), (2, 4, "PER")]
    assert [span[:2] for span in within((2, 3, {"PER", "LOC"}))] == [(2, 3)]
    assert model.predict([SENTENCE], allowed=[None]) == [SPANS]
    with pytest.raises(ValueError, match=r"allowed: sentence 0 has the span \(0, 4\) of 4 words"):
        within((0, 4, "PER"))


def test_marginals_sum_the_probabilities_of_all_outputs(model):
    words = ["Rome", "de", "Ada"]
    for allowed in (None, [[(0, 2, None), (2, 3, {"PER", "LOC"})]]):
        (ranked,) = model.predict_k_best([words], k=100, allowed=allowed)
        assert ranked[0].labels == model.predict([words], allowed=allowed)[0]
        assert sum(output.probability for output in ranked) == pytest.approx(1, abs=1e-5)
        (marginals,) = model.predict_marginals([words], allowed=allowed)
        assert len(marginals) > 3
        for span, probability in marginals.items():
            total = sum(output.probability for output in ranked if span in output.labels)
            assert probability == pytest.approx(total, abs=1e-5)


def test_spans_that_are_too_long_are_left_out_of_training_and_count_as_missed():
    X, y = corpus()
    long = sum(stop - start == 3 for spans in y for start, stop, _ in spans)
    with pytest.warns(UserWarning, match=rf"out {long} of y's .* Segments\(longest=3\)"):
        model = untrained(longest=2).fit(X, iter(y))
    assert model.predict([SENTENCE]) == [SPANS[:1]]
    assert model.score([SENTENCE], iter([SPANS])) == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ([(0, 2, "A"), (1, 3, "B")], r"\(0, 2, 'A'\) and \(1, 3, 'B'\), which overlap"),
        ([(1, 2, "A"), (0, 3, None)], "which overlap"),
        ([(2, 4, "A")], "start < stop ≤ 3"),
        ([(1, 1, "A")], "start < stop ≤ 3"),
        ([(-1, 1, "A")], "start < stop ≤ 3"),
        (["B-A", "O", "O"], "tags_to_spans"),
        ([(0, 1)], r"not a \(start, stop, label\)"),
        ([(0.0, 1, "A")], r"not a \(start, stop, label\)"),
        ([(0, 1, {})], r"not a \(start, stop, label\)"),
        (7, "not a list of spans"),
    ],
)
def test_bad_spans_are_refused_with_their_sentence(spans, message):
    with pytest.raises(ValueError, match=f"sentence 1 has .*{message}"):
        untrained().fit([["a"], ["a", "b", "c"]], [[(0, 1, "A")], spans])


def test_what_cannot_be_searched_is_refused():
    for part in (Transition(order=2), Siblings(), TensorProduct(["label"] * 2, offsets=(-2, 0))):
        with pytest.raises(ValueError, match="parts over one span"):
            untrained(part)
    with pytest.raises(ValueError, match="one label set"):
        untrained(Emission("other"))
    with pytest.raises(ValueError, match="longest must be"):
        Segments(longest=0)
    with pytest.raises(ValueError, match=r"sentence 1 has 50,005,000 spans .* lower longest"):
        Segments(longest=10_000).lay_out(np.array([3, 10_000]))
    with pytest.raises(ValueError, match=r"needs Segments\(longest=2\)"):
        untrained(encoder=SegmentEncoder(longest=2)).fit(*corpus())
    wired = Table(np.zeros((1, 2, 2)), (0, 0), np.array([[0, 2]]))
    with pytest.raises(ValueError, match="parts over one span"):
        Segments().argmax(random_graph().plus([wired]))


def test_constraints_apply_to_spans_that_touch_and_to_the_ends_of_a_sentence():
    rules = [
        Constraint([("LOC", "PER")]),
        Boundary(["LOC"], at="start"),
        Boundary(["PER"], at="end"),
    ]
    model = untrained(*rules).fit(*corpus())
    for spans in ([(0, 2, "LOC")], [(5, 8, "PER")], [(1, 3, "LOC"), (3, 5, "PER")]):
        with pytest.raises(ValueError, match="sentence 0 has no possible output"):
            model.predict([SENTENCE], allowed=[spans])
    apart = [(1, 3, "LOC"), (4, 7, "PER")]
    assert model.predict([SENTENCE], allowed=[apart]) == [apart]


@pytest.mark.parametrize("learner", ["svm", "crf"])
def test_a_linear_constraint_counts_spans(learner):
    X, y = corpus(20)
    twice = SENTENCE + SENTENCE
    free, limited = (
        untrained(*rules, learner=learner).fit(X, y) for rules in ([], [AtMost(["PER"], 1)])
    )
    people = [[span[2] for span in own.predict([twice])[0]].count("PER") for own in (free, limited)]
    assert people == [2, 1]


class NotAcross(Constraint):
    def wire(self, batch):
        lengths = batch["stop"] - batch["start"]
        words = batch["token"]
        spans = [p for p, n in enumerate(lengths) if "," in words[p + 1 - n : p + 1]]
        return Wiring(np.array(spans).reshape(-1, 1))


@pytest.mark.parametrize("allowed", [None, [[(0, 1, "PER"), (1, 5, None)]]])
def test_the_k_best_under_a_constraint_are_those_that_keep_it(allowed):
    rules = [AtMost("PER"), AtMost("LOC", weight=0.5)]
    model = untrained(*rules).fit(*corpus())
    words = [["Ada", "Ada", "Rome", "Ada", "Rome"]]
    (graph,) = model.graphs(model.encode(words))
    outputs = model.search.outputs(graph)
    if allowed:
        outputs = outputs[outputs[:, 0, 0] == model.labels_["label"].ids["PER"]]
    scores = np.sort(scores_of(model.search, graph, outputs))[::-1]
    for k in (4, 10**9):
        with pytest.warns(ApproximationWarning) if k == 4 else nullcontext():
            (ranked,) = model.predict_k_best(words, k=k, allowed=allowed)
        expected = scores[scores > -np.inf][:k]
        assert [each.score for each in ranked] == pytest.approx(expected, abs=1e-4)


@pytest.mark.filterwarnings("ignore::distrolearn.ApproximationWarning")
def test_the_k_best_of_a_long_sentence_take_few_searches(monkeypatch):
    model = untrained(AtMost("PER")).fit(*corpus())
    searches = []
    search = Segments.argmax
    monkeypatch.setattr(Segments, "argmax", lambda *given: searches.append(1) or search(*given))
    words = [SENTENCE + ["Ada", "flew", "to", "Rome"] + ["today"] * 50]
    (ranked,) = model.predict_k_best(words, k=3, allowed=[[(4, 7, "LOC"), (0, 4, None)]])
    assert len(ranked) == 3
    assert len(model.predict_k_best(words, k=3)[0]) == 3
    assert len(searches) < 100


@pytest.mark.parametrize("learner", ["svm", "crf"])
def test_partly_known_spans_that_break_a_constraint_are_refused(learner):
    X, y = corpus(4)
    y[2] = [(0, 1, "PER"), (1, 2, "PER"), (2, 4, None)]
    with pytest.raises(ValueError, match="labels of instance 2 break a hard constraint"):
        untrained(AtMost("PER"), learner=learner).fit(X, y)


def test_a_part_of_your_own_reads_the_words_of_a_span(tmp_path):
    untrained(NotAcross(["PER", "LOC"])).fit(*corpus()).save(tmp_path / "own.distro")
    model = load(tmp_path / "own.distro", parts=[NotAcross])
    words = ["Grace", ",", "Hopper", "flew"]
    _, marginals = model.predict_marginals([SENTENCE, words])
    assert {span[:2] for span in marginals} <= {(0, 1), (2, 3), (2, 4), (3, 4)}
    assert (0, 1, "PER") in marginals


def test_a_model_is_saved_and_pickled(model, tmp_path):
    model.save(tmp_path / "names.distro")
    for copy in (load(tmp_path / "names.distro"), pickle.loads(pickle.dumps(model))):
        assert copy.structure == Segments(longest=3)
        assert copy.predict_marginals([SENTENCE]) == model.predict_marginals([SENTENCE])


def test_a_compact_model_is_saved_and_loaded(tmp_path):
    model = untrained(stages=[Stage(epochs=5)]).fit(*corpus())
    model.compact(most=400).save(tmp_path / "small.distro")
    loaded = load(tmp_path / "small.distro")
    assert 0 < loaded.encoder.widths["sparse"] <= 400 * 4
    assert loaded.predict([SENTENCE]) == [SPANS]
    assert loaded.predict_marginals([SENTENCE]) == model.predict_marginals([SENTENCE])
    assert model.compact(most=0).predict([SENTENCE[:1]]) == [[]]


def test_the_command_line_inspects_a_model_and_does_not_run_it_on_files(model, tmp_path):
    path, text = str(tmp_path / "names.distro"), tmp_path / "text.txt"
    model.save(path)
    text.write_text("Ada B-PER\nflew O\n")
    assert "Segments" in CliRunner().invoke(app, ["inspect", path], catch_exceptions=False).stdout
    for command in ("predict", "evaluate"):
        with pytest.raises(ValueError, match=r"labels each span.*use it from Python"):
            CliRunner().invoke(app, [command, path, str(text)], catch_exceptions=False)
