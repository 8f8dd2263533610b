"""Recorded answers with known right figures, through the real command."""

import json
import statistics

import pytest

GSM8K = """
    import json, os
    ROWS = [json.loads(line) for line in open(os.environ["DATA"], encoding="utf-8")]
    evaluate(name="gsm8k", cases=[Case(input=n, expected=row["ground_truth"]) for n, row in enumerate(ROWS)],
             task=lambda n: ROWS[n][os.environ["MODEL"]]["solution"], scorers=[close_to(pick="last")])
"""


@pytest.fixture
def gsm8k(project, public_data):
    project.eval(GSM8K)
    project.env["DATA"] = str(public_data / "gsm8k" / "solutions.jsonl")
    return json.loads((public_data / "gsm8k" / "reference.json").read_text())


@pytest.mark.parametrize(("model", "right"), [("175b_verification", 742), ("175b_finetuning", 458)])
def test_gsm8k_has_the_published_accuracy(project, gsm8k, model, right):
    run = project.run(env={"MODEL": model}).run
    assert (run["passed"], run["total"]) == (right, 1319)
    assert run["scorers"]["close_to"]["ci95"] == pytest.approx(gsm8k["accuracy"][model]["wilson95"], abs=1e-9)
    assert (
        f"{1319 - right} failed, {right} passed" in project.pytest("-q", "--tb=no", env={"MODEL": model}).out
    )


def test_the_gap_between_gsm8ks_models_has_the_reference_p_and_is_called_early(project, gsm8k):
    baseline = project.run(env={"MODEL": "175b_verification"}).run["id"]
    project.env["MODEL"] = "175b_finetuning"
    found = project.run("--baseline", baseline).json["comparisons"][0]["scorers"]["close_to"]
    assert found["p"] == pytest.approx(next(iter(gsm8k["pairs"].values()))["mcnemar_exact"], rel=1e-9)
    one_by_one = "--quick", "--concurrency", 1, "--seed"
    stopped = [project.run("--baseline", baseline, *one_by_one, seed) for seed in range(15)]
    assert {(it.code, it.json["comparisons"][0]["verdict"]) for it in stopped} == {(1, "regression")}
    median = statistics.median(it.run["total"] for it in stopped)
    print("median cases run:", median)
    assert median < 100


def test_quick_passes_gsm8k_early_when_a_twentieth_flips_each_way(project, public_data):
    project.eval(f"""
        import json, os, random
        rows = map(json.loads, open({str(public_data / "gsm8k" / "solutions.jsonl")!r}, encoding="utf-8"))
        RIGHT = [row["175b_verification"]["is_correct"] for row in rows]
        flips = [random.Random(1).sample([n for n, it in enumerate(RIGHT) if it == was], int(os.environ["N"]))
                 for was in (True, False)]
        evaluate(name="gsm8k", cases=[Case(input=n, expected=True) for n in range(1319)], scorers=[exact],
                 task=lambda n: RIGHT[n] != any(n in it for it in flips))
    """)
    baseline = project.run(env={"N": "0"}).run["id"]
    runs = [project.run("--baseline", baseline, "--quick", "--seed", it, env={"N": "66"}) for it in range(9)]
    median = statistics.median(it.run["total"] for it in runs)
    print("median cases run:", median)
    assert {it.code for it in runs} == {0} and median <= 450


def test_taubench_has_the_published_pass_hat_k(project, public_data):
    project.eval(f"""
        import csv
        REWARDS = {{}}
        for row in csv.DictReader(open({str(public_data / "taubench" / "gpt-4o-airline.csv")!r})):
            REWARDS.setdefault(row["task_id"], []).append(float(row["reward"]))
        evaluate(name="tau", cases=[Case(it, it, 1.0) for it in REWARDS], task=lambda it: REWARDS[it].pop(),
                 scorers=[exact], repeat=4)
    """)
    reference, run = json.loads((public_data / "taubench" / "reference.json").read_text()), project.run().run
    for figure in "pass_hat_k", "pass_at_k":
        assert run["repeats"][figure] == pytest.approx(reference[figure], abs=1e-9)
    low, high = run["scorers"]["exact"]["ci95"]
    assert (high - low) / 2 / 2.009575237 == pytest.approx(reference["se_task_means"], abs=1e-9)
