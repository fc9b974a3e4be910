from matplotlib.figure import Figure

from distrolearn.benchmarks import evidence
from distrolearn.benchmarks.evidence import Result


def test_a_choice_is_trained_scored_on_the_test_set_and_timed(tmp_path):
    (tmp_path / "names").mkdir()
    for split, tag in {"train": "B-PER", "dev": "B-PER", "test": "B-LOC"}.items():
        rows = f"Ada {tag}\nleft O\n\nOslo B-LOC\nslept O\n\n"
        (tmp_path / "names" / f"{split}.conll").write_text(rows * 10)
    task = evidence.Task("Names", "names", "2", "", "")
    result = evidence.measure(
        task, evidence.train(task, task.choices()["Context"], tmp_path), tmp_path
    )
    assert result.score == 0.5
    assert 0 < result.megabytes < 1


def test_the_table_and_the_plot():
    results = {
        "A": {"Plain": Result(0.8, 1e6, 3), "Rich": Result(0.912, 1000, 20)},
        "B": {"Plain": Result(0.5, 4e6, 5), "Rich": Result(0.6, 1234, 10)},
    }
    assert list(evidence.table(results))[2:] == [
        "| A | 80.0 | 91.2 |",
        "| B | 50.0 | 60.0 |",
        "| Words a second | 2,000,000 | 1,100 |",
        "| Largest file, MB | 5 | 20 |",
    ]
    figure = Figure(layout="constrained")
    evidence.draw(figure, results)
    assert [line.get_xydata().tolist() for line in figure.axes[1].lines] == [
        [[4e6, 50]],
        [[1234, 60]],
    ]
