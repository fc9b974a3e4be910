"""What is no single model's: --version, --quiet and shrink."""

import os
from importlib.metadata import version

import pytest

import distrolearn


@pytest.fixture(scope="module")
def folder(tmp_path_factory, splits):
    folder = tmp_path_factory.mktemp("program")
    (folder / "train.conllu").write_text(splits["train"], "utf-8")
    (folder / "broken.conllu").write_text(splits["train"] + "1\towls\t_\n", "utf-8")
    return folder


def test_the_version_is_that_of_the_installed_package(run):
    assert distrolearn.__version__ == version("distrolearn")
    assert run("--version").out == f"distrolearn {distrolearn.__version__}\n"


@pytest.mark.parametrize("line", ["{} --quiet", "{} -q", "--quiet {}"])
def test_quiet_leaves_only_results(run, line):
    assert run(line.format("train tagger train.conllu --epochs 1 -o a.distro")).err == ""
    quiet = run(line.format("evaluate a.distro train.conllu"))
    loud = run("evaluate a.distro train.conllu")
    assert quiet.err == ""
    assert "Read train.conllu" in loud.err
    assert quiet.out == loud.out != ""


def test_quiet_may_follow_train(run):
    assert run("train -q tagger train.conllu --epochs 1 -o a.distro").err == ""


def test_quiet_hides_no_warning_and_no_dry_run(run):
    said = run("train tagger broken.conllu --skip-bad --epochs 1 -o a.distro -q").err
    assert said.startswith("warning:")
    assert len(said.splitlines()) == 1
    assert "Read train.conllu" in run("train tagger train.conllu --dry-run -q").err


def test_a_shrunk_model_fits_and_remembers_its_columns(run):
    run("train tagger train.conllu --label feats --epochs 1 -o a.distro")
    cap = os.path.getsize("a.distro") / 2
    assert "Saved b.distro" in run(f"shrink a.distro --max-megabytes {cap / 1e6} -o b.distro").err
    assert os.path.getsize("b.distro") <= cap
    assert "(feats)" in run("evaluate b.distro train.conllu").err

    size = f"{os.path.getsize('b.distro') / 1e6:.3g} MB"
    assert size in run(f"shrink b.distro --max-megabytes 9 -o {os.devnull}").err
    assert "also an input" in run("shrink a.distro --max-megabytes 1 -o a.distro", status=1).error
    assert "cannot shrink" in run("shrink a.distro --max-megabytes 0 -o c.distro", status=1).error
    assert not os.path.exists("c.distro")
