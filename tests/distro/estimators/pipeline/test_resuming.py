import pytest

from distrolearn import Interrupted, Monitor, Pipeline, load
from distrolearn.storage import model_file

STAGES = ["tokenizer", "tagger", "lemmatizer", "parser"]
STEPS = ["tokenizer", "tagger", "lemmatizer", "jackknifing", "parser"]


class Stopping(Monitor):
    """Presses Ctrl-C in one step: after its first epoch, or `early`, as soon as it is under way."""

    def __init__(self, checkpoint, step=None, *, early=False, resume=True):
        super().__init__(checkpoint=checkpoint, resume=resume)
        self.step, self.early = step, early
        self.begun, self.epochs = [], []

    def begin(self, stage):
        self.begun.append(stage)

    def advance(self, done):
        if self.early and self.begun[-1:] == [self.step]:
            raise KeyboardInterrupt

    def report(self, record):
        self.epochs.append((self.begun[-1], record["epoch"]))
        if self.begun[-1] == self.step:
            raise KeyboardInterrupt


def test_stopping_in_every_step_ends_in_the_unbroken_model(annotated, tmp_path):
    gold, dev = annotated(8), annotated(2, seed=1)
    checkpoint = tmp_path / "run" / "checkpoint"
    checkpoint.parent.mkdir()
    earlier = "tokenizer"
    for step in STEPS:
        is_stage = step in STAGES
        monitor = Stopping(checkpoint, step, early=not is_stage)
        stopped = Pipeline()
        with pytest.raises(Interrupted):
            stopped.fit(gold, dev=dev, monitor=monitor)
        assert monitor.begun == STEPS[STEPS.index(earlier) : STEPS.index(step) + 1]
        assert step == earlier or (earlier, 1) not in monitor.epochs
        stopped.save(tmp_path / "model")
        usable = load(tmp_path / "model")
        assert usable.lacking_ == [
            name for name in STEPS[STEPS.index(step) + 1 :] if name in STAGES
        ]
        assert usable.predict(["the owl saw her moons."])[0].words
        earlier = step
    resumed = Pipeline(n_jobs=2).fit(gold, dev=dev, monitor=Stopping(checkpoint))
    unbroken = Pipeline().fit(gold, dev=dev)
    assert model_file.to_bytes(resumed.set_params(n_jobs=None)) == model_file.to_bytes(unbroken)
    assert list(checkpoint.parent.iterdir()) == [checkpoint]


def test_stopping_before_there_is_a_stage_keeps_nothing(annotated):
    pipeline = Pipeline()
    with pytest.raises(KeyboardInterrupt) as stop:
        pipeline.fit(annotated(4), monitor=Stopping(None, "tokenizer", early=True, resume=False))
    assert not isinstance(stop.value, Interrupted)
    assert vars(pipeline) == pipeline.get_params()


def test_a_checkpoint_of_another_run_is_refused(annotated, tmp_path):
    monitor = Stopping(tmp_path / "checkpoint")
    settings = {"tagger": None, "lemmatizer": None, "parser": None}
    gold = annotated(4)
    Pipeline(**settings).fit(gold, monitor=monitor)
    others = [({"seed": 1}, gold, None), ({"tagger": "auto"}, gold, None), ({}, annotated(5), None)]
    for changes, X, dev in [*others, ({}, gold, gold)]:
        with pytest.raises(ValueError, match="no checkpoint of training on this data"):
            Pipeline(**settings | changes).fit(X, dev=dev, monitor=monitor)


def test_a_file_beside_the_checkpoint_is_not_overwritten(annotated, tmp_path):
    (tmp_path / "en.tagger").write_text("mine")
    with pytest.raises(ValueError, match=r"en\.tagger: this is no checkpoint"):
        Pipeline().fit(annotated(4), monitor=Monitor(checkpoint=tmp_path / "en"))
    assert (tmp_path / "en.tagger").read_text() == "mine"
