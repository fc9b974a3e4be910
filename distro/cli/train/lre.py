"""`train lre`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from distrolearn.cli import options
from distrolearn.cli.train.running import Fit, train_and_save
from distrolearn.estimators.lre import defaults

if TYPE_CHECKING:
    from distrolearn.learning.callbacks import Monitor

Dim = Annotated[str, Option(metavar="auto|N", help="The length of a concept's vector.")]
Optimiser = Annotated[
    str | None, Option(metavar="lbfgs|cg|adam", help="The first two use the full gradient.")
]
Alpha = Annotated[float | None, Option(help="The floor of annealing; 1 gives the goodness D.")]
VectorDecay = Annotated[float | None, Option(help="Weight decay on the vectors.")]
MatrixDecay = Annotated[float | None, Option(help="Weight decay on the matrices.")]
Balance = Annotated[
    float | None, Option(help="Each of a query's k answers weighs 1/k to this power.")
]
Basis = Annotated[int | None, Option(help="Matrices that all relations share; 0 for one each.")]
Hidden = Annotated[int, Option(help="Non-linear units (NLRE).")]
Inverse = Annotated[bool | None, Option(help="Learn a second matrix, from tail to head.")]
NoSelf = Annotated[
    bool, Option("--no-self/--self", help="Whether a concept may answer its own query.")
]
RelationWeight = Annotated[float | None, Option(help="The weight of predicting the relation.")]
Restarts = Annotated[int | None, Option(help="Runs from different starts.")]
Committee = Annotated[int | None, Option(help="How many of the best runs to average.")]
RuleSteps = Annotated[
    int | None, Option(help="The most steps in a path rule, up to 3; 0 for no rules.")
]
RuleFacts = Annotated[
    str,
    Option(metavar="known|completed", help="Whether rules also use what the embedding infers."),
]
Calibrate = Annotated[
    str | None,
    Option(
        metavar="FILE",
        help='Fit "don\'t know" as published, on held-out facts and on rows that end in ?, '
        "which have no answer.",
    ),
]


def train(
    files: options.TrainFiles,
    output: options.Output = None,
    dev: options.Dev = None,
    calibrate: Calibrate = None,
    header: options.Header = None,
    columns: options.Columns = None,
    skip_bad: options.SkipBad = False,
    dry_run: options.DryRun = False,
    dim: Dim = defaults.DIM,
    learner: options.Learner = defaults.LEARNER,
    optimiser: Optimiser = None,
    epochs: options.Epochs = defaults.EPOCHS,
    alpha: Alpha = None,
    vector_decay: VectorDecay = None,
    matrix_decay: MatrixDecay = None,
    balance: Balance = None,
    basis: Basis = None,
    hidden: Hidden = defaults.HIDDEN,
    inverse: Inverse = None,
    no_self: NoSelf = defaults.NO_SELF,
    relation_weight: RelationWeight = None,
    restarts: Restarts = None,
    committee: Committee = None,
    rule_steps: RuleSteps = None,
    rule_facts: RuleFacts = defaults.RULE_FACTS,
    plugin: options.Plugin = None,
    seed: options.Seed = defaults.SEED,
    checkpoint: options.Checkpoint = None,
    resume: options.Resume = False,
    encoding: options.Encoding = "utf-8",
    format: options.Format = None,
    quiet: options.Quiet = False,
) -> None:
    """Embed a knowledge graph of triplets. Settings that are left out follow its size."""
    from distrolearn.estimators.lre.estimator import LRE
    from distrolearn.files.adapter import ReadOptions
    from distrolearn.files.lre import read_for_calibration, read_for_training
    from distrolearn.files.places import Places, locating

    model = LRE(
        dim=options.number_or_word(dim),
        learner=learner,
        optimiser=optimiser,
        epochs=options.number_or_word(epochs),
        alpha=alpha,
        vector_decay=vector_decay,
        matrix_decay=matrix_decay,
        balance=balance,
        basis=basis,
        hidden=hidden,
        inverse=inverse,
        no_self=no_self,
        relation_weight=relation_weight,
        restarts=restarts,
        committee=committee,
        rule_steps=rule_steps,
        rule_facts=rule_facts,
        seed=seed,
    )

    def read() -> Fit:
        read_options = ReadOptions(
            encoding=encoding, format=format, header=header, columns=columns, skip_bad=skip_bad
        )
        places = Places()
        facts, held_out = read_for_training(model, files, dev, read_options, places)
        validation = []
        if calibrate:
            with locating(places):
                validation = read_for_calibration(model, calibrate, facts, read_options)

        def fit(monitor: "Monitor") -> None:
            with locating(places):
                model.fit(facts, dev=held_out, monitor=monitor)
            model.calibrate(validation)

        return fit

    train_and_save(
        model,
        read,
        output,
        [*files, dev, calibrate],
        dry_run=dry_run,
        plugin=plugin,
        checkpoint=checkpoint,
        resume=resume,
    )
