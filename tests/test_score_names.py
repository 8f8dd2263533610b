"""Scores that choose their own names."""

import pytest
from faults import write_eval

NAMESAKES = """
    def strict(output):
        assert output or exists("mended")
        return Score("q", 0.0)
    def lax(output):
        return Score("q", 1.0)
    evaluate(name="a", cases=numbers(8), task=int, scorers=[strict, lax])
"""


def means(run):
    return {name: (it["mean"], it["n"], it["errors"]) for name, it in run["scorers"].items()}


def test_an_error_never_moves_a_name_from_one_scorer_to_another(project):
    write_eval(project, NAMESAKES)
    for flags in (["--concurrency", "1"], ["--resume"]):
        assert means(project.run(*flags).run) == {"q": (0, 7, 1), "q_2": (1, 8, 0)}
    project.write("mended", "")
    assert means(project.run("--resume").run) == {"q": (0, 8, 0), "q_2": (1, 8, 0)}
    stored = {(it["name"], it["value"]) for result in project.results() for it in result["scores"]}
    assert stored == {("q", 0), ("q_2", 1)}


@pytest.mark.parametrize("way", ["shards", "xdist"])
def test_processes_that_named_scores_apart_are_not_mixed(project, way):
    write_eval(project, NAMESAKES)
    if way == "xdist":
        project.pytest("-n", "2", "--eval-concurrency", "1", plugins=["xdist"])
    else:
        for shard in ("1/2", "2/2"):
            project.run("--shard", shard, "--concurrency", "1")
        project.evalstand("merge", *project.path.glob("*.jsonl"))
    assert means(project.history()[0]) == {"q": (0, 7, 1), "q_2": (1, 8, 0)}


def test_a_score_that_only_ever_errs_is_reported_and_cannot_pass(project):
    write_eval(
        project,
        """
        def both(output):
            return [Score("a", 1.0)] + [Score("b", None, error="no")] * (output == 0)
        evaluate(name="a", cases=numbers(4), task=int, scorers=[both])
        """,
    )
    done = project.run("--max-error-rate", "0.5", "--threshold", "0.9")
    assert (done.code, means(done.run)) == (2, {"a": (1, 4, 0), "b": (None, 0, 1)})


def test_errors_count_beside_the_mean_of_a_score_with_its_own_name(project):
    project.eval("""
        def rate(output):
            return Score("quality", 1 / output)
        evaluate(name="e", cases=[Case(input=n) for n in (0, 1, 0, 2)], task=int, scorers=[rate])
    """)
    ((name, it),) = project.run().run["scorers"].items()
    assert (name, it["mean"], it["n"], it["errors"]) == ("quality", 0.75, 2, 2)
