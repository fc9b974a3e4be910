"""LRE's default settings and tuned numbers, all chosen on dev sets and on held-out facts.

The command line reads them for its help, so this module imports nothing heavy.
"""

import math
from dataclasses import dataclass, replace
from typing import Final

DIM: Final = "auto"
LEARNER: Final = "crf"
EPOCHS: Final = "auto"
HIDDEN: Final = 0
NO_SELF: Final = True
RULE_FACTS: Final = "known"
SEED: Final = 0
CONFIDENCE: Final = 0.5  # The least of a rule that is listed.

# Where one recipe ends and the next begins.
MOST_FACTS_FOR_AN_EXACT_FIT = 1000
MOST_CELLS_IN_A_DENSE_GRAPH = 1 << 22  # Concepts × matrices × concepts, all scored at each step.
MOST_FACTS_A_CONCEPT_IN_A_SPARSE_GRAPH = 4
# Of the facts. The identity is a poor start for a relation that maps many concepts to one hub.
MOST_SHARE_OF_A_CONCEPT_IN_A_SPARSE_GRAPH = 0.01

EPOCHS_ON_THE_FULL_GRADIENT = 10  # Each is many iterations.
MOST_DEV_FACTS = 3000  # More would cost as much as the epoch that they judge.

# Adam in `add`. So few queries make few steps an epoch, so it takes more and longer ones.
EPOCHS_OF_ADDING = 100
RATE_OF_ADDING = 0.05
BATCH_SIZE_OF_ADDING = 4096

# A wide squared radius is REACH times that of the farthest known answer, plus LEEWAY.
# With one of two answers unseen, R·a lies near the other, and the first is well beyond it.
REACH = 2.5
LEEWAY = 0.04
# The least `r²/2σ²`. With a narrow radius and a wide Gaussian, a perfect answer would barely win.
LEAST_LOG_ODDS_OF_A_PERFECT_ANSWER = 5
# Within a fixed radius, a name that is this much less probable than the best is no answer.
NEGLIGIBLE_SHARE = 0.001

# The cutoffs of "don't know". The image of a query that has no answer tends to be near no concept.
WEIGHT_OF_THE_NEAREST = 0.5
LOG_ODDS_OF_A_KNOWN_FACT = 3  # The least, against "don't know": 20 to 1.
# A cutoff's prior: its centre, from the remotest known answer, and the spread of its logarithm.
CUTOFF_REACH = 2.0
CUTOFF_LEEWAY = 0.3
CUTOFF_SPREAD = 0.7
# The number of facts that some questions lack is negative binomial.
CERTAINTY_OF_THE_COUNT = 8  # Its shape: a large count is known to within 1/√8 of itself.
LEAST_MISSING = 0.1  # Added to its mean, so that any question may lack one.
# Missing facts for each known one. Training draws the known ones in, so only some of the missing
# are seen among them, and with a close fit none are.
QUANTILE_OF_THE_KNOWN = 0.9
MISSING_FOR_ONE_SEEN = 1.25
LEAST_SHARE_MISSING = 0.2
MOST_SHARE_MISSING = 1.0
DEV_FACTS_FOR_HALF_THE_SAY = 30  # Against the estimate from the training facts.

# Path rules index every query in 8 bytes. With more than this, they are off by default.
MOST_QUERIES_FOR_RULES = 1 << 26
MOST_TRIPLETS_TO_COMPLETE = 10**11
SHARE_OF_TIME_FOR_RULES = 0.1
# Proposing them. The first three bound the work on a graph that is large or has hubs.
FACTS_THAT_PROPOSE = 10_000  # Of one relation.
WALKS_OF_A_FACT = 50_000
WALKS_OF_A_RELATION = 1_000_000
PROPOSALS_A_RELATION = 1000
HANDICAP_OF_A_STEP = 10  # A path must join so many times the facts of one that is a step shorter.
# Judging them.
LEAST_SUPPORT = 2
BUDGET_OF_A_QUESTION = 20_000  # The concepts that all its rules meet, on average.
SUPPORT_FOR_HALF_THE_TRUST = 2
RULES_A_STEP = 100  # Three times as many gain 0.001 in MRR, and slow every question.
# Their weights, from the training facts.
ODDS_OF_A_SURE_RULE = 0.2  # Before training, against all the concepts that it does not reach.
TRUST_IN_A_STEP = 0.5  # Each after the first multiplies those odds.
QUESTIONS_FOR_RULES = 64_000  # Shared among the steps.
FEWEST_QUESTIONS_A_STEP = 100
RULE_L2 = 0.3
# Their gains, from dev.
DEV_FACTS_FOR_RULES = 6000
SHORTLIST_OF_AN_EXPERT = 50
GAIN_L2 = 1.0
SCALE_OF_A_STEP = 0.2  # Of its own features, so that it takes many facts to move its own weights.
STANDARD_ERRORS_OF_A_CLEAR_GAIN = 2

_ALL_QUERIES = 1 << 30  # A batch size that no graph reaches.


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The settings of `LRE` with nothing left open, and then some that it does not offer.

    Attributes:
        relation_decay: The decay of the relations' vectors, with a basis.
        annealing: The share of the epochs over which α falls to its floor.
        rate, batch_size, average: Adam's.
        negatives: The concepts that a step of Adam samples, or None for all.
        most_answers: Those of one query that a minibatch takes together, or None for all.
        starts_at_identity: Whether each square matrix does, and not at random.
        rule_epochs: Those that train the rules' weights.
        rule_gain: How much the rules count, unless dev clearly shows better.
    """

    dim: int
    optimiser: str
    epochs: int
    alpha: float
    vector_decay: float
    matrix_decay: float
    learner: str = LEARNER
    balance: float = 0.0
    basis: int = 0
    hidden: int = HIDDEN
    inverse: bool = True
    relation_weight: float = 0.0
    restarts: int = 1
    committee: int = 1
    rule_steps: int = 3
    rule_facts: str = RULE_FACTS
    seed: int = SEED

    relation_decay: float
    annealing: float = 1.0
    rate: float = 0.02
    batch_size: int = _ALL_QUERIES
    average: float = 0.0
    negatives: int | None = None
    most_answers: int | None = None
    starts_at_identity: bool = False
    rule_epochs: int = 1
    rule_gain: float = 0.0


def recipe(concepts: int, relations: int, facts: int) -> Recipe:
    """Few facts can be fitted exactly. More are taken to be noisy, and need strong decay."""
    if _is_large(concepts, relations, facts):
        return _for_a_large_graph(concepts, _matrices(relations), facts)
    if facts <= MOST_FACTS_FOR_AN_EXACT_FIT:
        return _for_few_facts(concepts)
    return _for_a_dense_graph(concepts, facts)


def is_sparse(concepts: int, relations: int, facts: int, *, most_mentions: int) -> bool:
    """Whether the graph is large, its concepts have few facts on average, and none is a hub."""
    has_few_facts = facts <= MOST_FACTS_A_CONCEPT_IN_A_SPARSE_GRAPH * concepts
    has_a_hub = most_mentions > MOST_SHARE_OF_A_CONCEPT_IN_A_SPARSE_GRAPH * facts
    return has_few_facts and not has_a_hub and _is_large(concepts, relations, facts)


def for_a_sparse_graph(large: Recipe) -> Recipe:
    """A concept has too few facts to place it, unless it also stays near its neighbours."""
    return replace(large, starts_at_identity=True, alpha=0.5, epochs=40)


def for_a_hinge(recipe: Recipe) -> Recipe:
    """A hinge has no α, and under strong decay it lets all vectors collapse."""
    return replace(
        recipe,
        dim=max(recipe.dim, 16),
        optimiser="adam",
        alpha=1.0,
        vector_decay=0.0,
        matrix_decay=0.005,
        relation_decay=0.005,
        relation_weight=0.0,
        most_answers=None,  # In a piece of a query, its other answers would count as rivals.
    )


def effort_of_a_path(steps: int) -> int:
    """How many concepts a path may meet while it is judged, in a graph of so many steps."""
    return min(max(10_000_000 // steps, 20_000), 300_000)


def _matrices(relations: int) -> int:
    return 2 * relations  # With their inverses.


def _is_large(concepts: int, relations: int, facts: int) -> bool:
    cells = concepts**2 * _matrices(relations)
    return facts > MOST_FACTS_FOR_AN_EXACT_FIT and cells > MOST_CELLS_IN_A_DENSE_GRAPH


def _for_few_facts(concepts: int) -> Recipe:
    """Few dimensions force the facts into rules. They also make local minima, hence restarts."""
    return Recipe(
        dim=min(max(round(1.25 * math.sqrt(concepts)), 3), 16),
        optimiser="lbfgs",
        epochs=200,  # If the optimiser is changed to Adam.
        alpha=0.5,
        vector_decay=0.01,
        matrix_decay=0.3,
        relation_decay=0.3,
        balance=1.0,
        inverse=False,
        restarts=12,
        committee=6,
        rule_epochs=10,
        rule_gain=0.4,
    )


def _for_a_dense_graph(concepts: int, facts: int) -> Recipe:
    """Every query against every concept is affordable, and so is predicting the relation."""
    # Decay that a few facts cannot outweigh would hold everything at zero. So it reaches its full
    # strength only at 40 facts a concept, and 5,000 in all.
    density = min(facts / concepts / 40, 1)
    strength = density * min(facts / 5000, 1)
    return Recipe(
        dim=64,
        optimiser="adam",
        epochs=100,
        alpha=0.9,
        annealing=0.3,
        vector_decay=5 * density * math.sqrt(strength),
        matrix_decay=30 * strength,
        relation_decay=5 * strength,
        basis=32,
        relation_weight=1.0,
        restarts=3,
        committee=3,
    )


def _for_a_large_graph(concepts: int, matrices: int, facts: int) -> Recipe:
    """One run of sampled minibatches, whose noise a moving average of the weights takes out."""
    strength = min(facts / 50_000, 1)
    return Recipe(
        dim=128,
        optimiser="adam",
        epochs=20,
        alpha=0.9,
        annealing=0.0,
        vector_decay=0.07 * math.sqrt(facts / concepts),
        matrix_decay=10 * strength,
        relation_decay=strength,
        basis=32 if matrices > 64 else 0,  # A basis must be well smaller than what it spans.
        rate=0.01,
        batch_size=min(facts // 32, 1024),  # So that a smaller graph still gets enough steps.
        average=2,
        negatives=1024,
        most_answers=32,  # A hub's would outweigh the rest of their step, and make the loss leap.
        rule_gain=0.5,
    )
