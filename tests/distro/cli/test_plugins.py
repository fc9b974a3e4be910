"""A user's part, from a file to every command."""

import json
import re
import shlex
import subprocess
import sys
from itertools import cycle, permutations
from pathlib import Path

import pytest

from distrolearn.cli.progress import ProgressMonitor
from distrolearn.datasets import read_tagged
from distrolearn.files.plugins import Plugins

PAGE = Path(__file__).parents[3] / "docs/plugins.md"
PLUGIN = """\
from dataclasses import dataclass
from subprocess import Popen

from distrolearn import Emission, Tagger, TensorProduct, Wiring, WordTemplates, WordTrait

print("loading")

class Skip(TensorProduct):
    def __init__(self):
        super().__init__(["label", "label"])

    def wire(self, batch):
        if "Boom" in batch["token"]:
            raise KeyError("boom")
        pairs = batch.windows((-3, 0))
        return Wiring(pairs[batch["token"][pairs[:, 0]] == batch["token"][pairs[:, 1]]])

@dataclass
class Longer(WordTrait):
    letters: int

    def value(self, word):
        return len(word) > self.letters

class Needy(Emission):
    def __init__(self, size):
        super().__init__()

class Quiet(Tagger):
    pass

long = Emission(features=WordTemplates("long", traits={"long": Longer(4)}))
forgetful = Needy(3)
number = 3
"""
# Only the first mention of a name shows its type.
NAMES = "".join(
    f"{verb} O\n{name} B-{kind}\nand O\nthen O\n{name} B-{kind}\n\n"
    for name, (verb, kind) in zip(
        ("".join(letters).title() for letters in permutations("paris")),
        cycle([("met", "PER"), ("toured", "LOC")]),
    )
)
OWN = "--plugin own.py"
TRAIN = f"train tagger names {OWN} --part Skip --part long --epochs 6"


@pytest.fixture(scope="module")
def folder(tmp_path_factory, splits):
    folder = tmp_path_factory.mktemp("plugins")
    files = {
        "train.conllu": splits["train"],
        "test.conllu": splits["test"],
        "names": NAMES,
        "own.py": PLUGIN,
        "broken.py": "import math\n\nmath.tau()\n",
        "unparsed.py": "\ndef f(:\n",
        "exiting.py": "raise SystemExit(2)\n",
        "other/json.py": "",
        "twin.py": "import distrolearn\nclass Skip(distrolearn.Emission): ...\n",
        "other/own.py": "",
        "other/sibling.py": "from helper import Helped\n",
        "other/helper.py": "import distrolearn\nclass Helped(distrolearn.Emission): ...\n",
        "bundle/__init__.py": "",
        "bundle/base.py": "import distrolearn\nclass Bundled(distrolearn.Emission): ...\n",
        "bundle/parts.py": "from .base import Bundled\n",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    return folder


def test_the_manual_s_commands_run(run):
    text = PAGE.read_text("utf-8")
    for code, name in re.findall(r"```python\n(# (\S+)\n.*?)```", text, re.DOTALL):
        Path(name).write_text(code)
    lines = re.findall(r"(?m)^distrolearn (.*)", text)
    assert len(lines) == 10
    for line in lines:
        run(line + " -j 1" if line.startswith("search") else line)
    assert "Confidence=" in Path("tagged.conllu").read_text("utf-8")


def test_a_part_goes_through_every_command(run):
    run(f"{TRAIN} -o model")
    report = json.loads(run(f"evaluate model names {OWN} --json -j 2").out)
    assert (report["f1"], report["scheme"]) == (1, "IOB2")
    report = json.loads(run(f"inspect model {OWN} --json").out)
    assert (report["structure"], report["parts"][-2:]) == ("FactorGraph", ["Skip", "Emission"])
    assert "Skip: " in run(f"explain model met Paris and then Paris --position 4 {OWN}").out

    words = "toured\nOslo\nand\nthen\nOslo\n"
    rows = run(f"predict model {OWN} --confidence", words).out.splitlines()
    assert [row.split()[1] for row in rows] == ["O", "B-LOC", "O", "O", "B-LOC"]
    assert all(0.5 < float(row.split()[2]) <= 1 for row in rows)
    best, second = json.loads(run(f"predict model {OWN} --k-best 2", words).out)["paths"]
    assert best["tags"][-1] == "B-LOC"
    assert best["probability"] > second["probability"] > 0
    kept = run(f"predict model {OWN} --keep", "saw _\nParis B-PER\nand _\nthen _\nParis _\n").out
    assert kept.endswith("Paris _ B-PER\n")


def test_a_model_says_which_plugin_it_lacks(run):
    run(f"{TRAIN} -o model")
    commands = ["predict model", "evaluate model names", "inspect model", "explain model a"]
    for line in [*commands, "train tagger names --from model -o new"]:
        assert re.search("model: .* class Skip: .* --plugin$", run(line, status=1).error)
    assert "not in bundle" in run("inspect model --plugin bundle", status=1).error
    assert b"own.py" not in Path("model").read_bytes()


def test_training_carries_on_with_the_same_parts(run):
    run(f"{TRAIN} -o model")
    run(f"train tagger names {OWN} --from model -o new")
    run(f"{TRAIN} --from model -o newer")
    assert json.loads(run(f"inspect new {OWN} --json").out)["parts"][-2] == "Skip"
    line = f"train tagger names {OWN} --part long --from model -o new"
    assert "--part cannot change" in run(line, status=1).error


def test_a_stopped_run_resumes_to_the_same_model(run, monkeypatch):
    def advance(self, done):
        if done > 0.5:
            raise KeyboardInterrupt

    run(f"{TRAIN} -o unbroken")
    with monkeypatch.context() as patch:
        patch.setattr(ProgressMonitor, "advance", advance)
        run(f"{TRAIN} -o new --checkpoint state", status=130)
    assert "epoch   1" not in run(f"{TRAIN} -o new --checkpoint state --resume").err
    assert Path("new").read_bytes() == Path("unbroken").read_bytes()


def test_a_subclass_of_an_estimator_keeps_its_commands(run):
    quiet = {kind.__name__: kind for kind in Plugins.load("own.py").classes()}["Quiet"]
    quiet(epochs=3).fit(*read_tagged("names")).save("model")
    run(f"train tagger names {OWN} --from model -o new")
    assert json.loads(run(f"inspect new {OWN} --json").out)["model"] == "Quiet"
    assert run(f"predict new {OWN}", "met\nParis\n").out == "met\tO\nParis\tB-PER\n"


def test_a_model_file_cannot_name_whatever_a_plugin_imports(run):
    names = {kind.__name__ for kind in Plugins.load("own.py").classes()}
    assert names == {"Skip", "Longer", "Needy", "Quiet"}


def test_a_changed_plugin_makes_outputs_stale(run):
    run(f"{TRAIN} -o model")
    line = f"predict model names {OWN} -o out/"
    assert "Wrote" in run(line).err
    assert "Skipped" in run(line).err
    Path("own.py").write_text(PLUGIN.replace("(-3, 0)", "(-2, 0)"))
    assert "Wrote" in run(line).err


@pytest.mark.parametrize(
    "flags",
    [
        "--plugin own --part Skip",
        "--plugin own.py --plugin ./own.py --part Skip",
        "--plugin bundle.parts --part Bundled",
        "--plugin other/helper.py --plugin other/sibling.py --part Helped",
    ],
)
def test_the_ways_to_name_a_plugin(run, flags):
    plugins, _, part = flags.partition(" --part ")
    run(f"train tagger names {flags} --epochs 1 -o model")
    assert json.loads(run(f"inspect model {plugins} --json").out)["parts"][-1] == part


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--part Skip", "--part Skip needs --plugin"),
        ("--plugin missing.py", "missing.py: there is no such file"),
        ("--plugin missing", "missing: there is no such module"),
        ("--plugin bundle.missing", "No module named 'bundle.missing'"),
        ("--plugin broken.py", "broken.py:3: TypeError: 'float' object is not callable"),
        ("--plugin unparsed.py", "unparsed.py:2: SyntaxError"),
        ("--plugin exiting.py", "exiting.py:1: SystemExit: 2"),
        ("--plugin other/json.py", "json.py: this would hide the installed module json"),
        ("--plugin other/sibling.py", "put --plugin other/helper.py before it"),
        (f"{OWN} --plugin other/own.py", "have the same name"),
        (f"{OWN} --plugin twin.py", "two classes are named Skip, in own and in twin"),
        (f"{OWN} --part Skips", "the parts there are: Needy, Skip, forgetful, long"),
        (f"{OWN} --part number", "--part number: this is of type int, and not a Part"),
        (f"{OWN} --part Longer", "--part Longer: this is another kind of class, and not a Part"),
        (f"{OWN} --part Needy", "make an instance in the plugin"),
        (f"{OWN} --part forgetful", "keep its argument size as self.size"),
        (f"{OWN} -o own.py", "also an input"),
    ],
)
def test_a_mistake_gets_one_line_before_any_training(run, monkeypatch, flags, message):
    monkeypatch.delitem(sys.modules, "helper", raising=False)
    result = run(f"train tagger names -o model {flags}", status=1)
    assert message in result.error
    assert "\n" not in result.error
    assert "epoch" not in result.err
    assert not Path("model").exists()


def test_an_error_in_a_method_names_its_line(run):
    run(f"{TRAIN} -o model")
    Path("bad").write_text(NAMES + "Boom O\n")
    searching = f"search tagger bad --dev names {OWN} --part Skip --dim 2,3 -j 2"
    for line in (f"predict model bad {OWN} -j 2", f"evaluate model bad {OWN}", searching):
        assert run(line, status=1).error.endswith("own.py:14: KeyError: 'boom'")


def test_a_search_on_fresh_processes_saves_what_train_would(run):
    code = (
        "import multiprocessing, distrolearn.cli; "
        "multiprocessing.set_start_method('spawn'); distrolearn.cli.main()"
    )
    flags = f"tagger names --dev names {OWN} --part Skip --epochs 2"
    line = shlex.split(f"search {flags} --seed 0,1 -j 2 -o best --json")
    # With -P the current folder, and so the plugin, is not on the path.
    done = subprocess.run(
        [sys.executable, "-P", "-c", code, *line], capture_output=True, check=True
    )
    (best,) = json.loads(done.stdout)["best"]
    run(f"train {flags} --seed {best['seed']} -o alone")
    reports = [run(f"predict {name} names {OWN} --k-best 2").out for name in ("best", "alone")]
    assert reports[0] == reports[1]
