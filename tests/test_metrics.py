"""Metrics of a whole run, through the commands."""

import json
import random

import pytest
from sklearn import metrics as reference

FIGURES = ["accuracy", "macro_f1", "weighted_f1", "mcc"]
EVAL = """
import json, os, pathlib, random
from evalstand.metrics import classification

ROWS = json.loads(pathlib.Path(__file__).with_name("rows.json").read_text())

def task(n):
    output = ROWS[n][1]
    if output == "raise" or (n == 30 and os.path.exists("down")):
        raise RuntimeError("down")
    return random.choice(output) if isinstance(output, list) else output

evaluate(name="triage", cases=[Case(f"c{{n}}", n, row[0]) for n, row in enumerate(ROWS)], task=task, {})
"""
PERFECT = [("ok", "ok")] * 95 + [("fraud", "fraud")] * 5
NEVER_FRAUD = [(label, "ok") for label, _ in PERFECT]


def write(project, rows, options="metrics=[classification]"):
    project.write("rows.json", json.dumps(rows))
    project.eval(EVAL.format(options))


def gated(rules):
    return f"metrics=[classification], gate=Gate({rules})"


def noisy(seed=0):
    rng, labels = random.Random(seed), ["ok", "spam", "fraud"]
    expected = rng.choices(labels, [6, 3, 1], k=60)
    return [(it, it if rng.random() < 0.7 else rng.choice([*labels, "No idea."])) for it in expected]


def whole(run):
    return run["metrics"], run["labels"], run["confusion"]


def save(project):
    done = project.evalstand("baseline", "save", "--to", "baseline.json")
    assert done.code == 0, done


def test_the_figures_are_those_of_scikit_learn_and_repeats_do_not_narrow_them(project):
    write(project, noisy(), "scorers=[length], metrics=[classification]")
    run, both = project.run().run, list(zip(*noisy(), strict=True))
    labels = run["confusion"]["labels"]
    assert labels == ["fraud", "ok", "spam"] and list(run["scorers"]) == ["length"]
    f1 = [reference.f1_score(*both, labels=labels, average=it) for it in ("macro", "weighted")]
    wanted = [reference.accuracy_score(*both), *f1, reference.matthews_corrcoef(*both)]
    assert [run["metrics"][name]["value"] for name in FIGURES] == pytest.approx(wanted, abs=1e-9)
    matrix = reference.confusion_matrix(*both, labels=[*labels, "No idea."])
    assert run["confusion"]["counts"] == matrix[:3].tolist()
    precision, recall, *_ = reference.precision_recall_fscore_support(*both, labels=labels)
    for name, values in [("precision", precision), ("recall", recall)]:
        found = [run["labels"][label][name] for label in labels]
        assert [it["value"] for it in found] == pytest.approx(values.tolist())
        assert all(it["ci95"][0] < it["value"] <= it["ci95"][1] for it in found)
    assert whole(project.run("--repeat", "3").run)[:2] == whole(run)[:2]


def test_a_classifier_that_never_predicts_fraud_fails_the_gate_in_every_report(project):
    write(project, NEVER_FRAUD, "scorers=[exact], " + gated("threshold=0.9, metrics={'macro_f1': 0.8}"))
    done = project.evalstand("run", "--junit", "report.xml")
    assert done.code == 1 and "macro_f1 is 0.487, below the minimum of 0.8" in done.out, done
    markdown = project.evalstand("show", "last", "--output", "markdown")
    for text in (done.out, project.evalstand("show", "last").out, markdown.out):
        assert "weighted_f1" in text and "predicted →" in text and "0.000 (0.00–0.43)" in text
    assert 'name="macro_f1" value="0.487' in (project.path / "report.xml").read_text()
    write(project, [("ok", "fraud"), *PERFECT], gated("metrics={'macro_f1': 0.8}"))
    assert project.run().code == 0
    assert project.run("--threshold", "macro_f1=0.99").code == 1


def test_without_scorers_or_a_gate_a_wrong_label_fails(project):
    write(project, [("1", 1), (2, 2.0), ("a", "<think>b</think> a\n"), (True, True)])
    assert project.run().code == 0
    write(project, [("a", "A"), ("b", None), ("b", "b")])
    done = project.run()
    assert (done.code, done.run["failed"], done.run["confusion"]["counts"]) == (1, 2, [[0, 0, 1], [0, 1, 1]])


def test_errors_are_counted_apart_and_cannot_hide_a_label(project):
    options = gated("metrics={'macro_f1': 0.8}, max_error_rate=0.1")
    write(project, [("ok", "raise"), *PERFECT], options)
    done = project.run()
    assert (done.code, done.run["confusion"]["errors"], done.run["metrics"]["mcc"]["value"]) == (0, 1, 1)
    write(project, PERFECT[:95] + [("fraud", "raise")] * 5, options)
    done = project.run()
    assert done.code == 2 and "leave out the label fraud" in done.out, done
    write(project, [("ok", "raise")], options)
    done = project.run()
    assert (done.code, done.run["metrics"]["macro_f1"]) == (2, {"value": None, "ci95": None})


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (PERFECT, gated("metrics={'macro_fl': 0.8}"), "did you mean `macro_f1`?"),
        (PERFECT, gated("metrics={'mcc': 80}"), "from -1 to 1"),
        (PERFECT, "scorers=[exact], gate=Gate(metrics={'mcc': 0.8})", "add `classification`"),
        (PERFECT, "metrics=classification", "metrics=[classification]"),
        ([("a", "a"), (None, "a")], "metrics=[classification]", "the case `c1` has no label"),
        ([(n, n) for n in range(5000)], "metrics=[classification]", "more than 500 different"),
    ],
)
def test_what_cannot_be_measured_is_refused_before_the_run(project, rows, options, message):
    write(project, rows, options)
    done = project.run()
    assert (done.code, done.json["runs"]) == (2, []) and message in done.out, done


def test_losing_a_rare_label_is_a_regression_though_accuracy_stays_in_the_tolerance(project):
    write(project, PERFECT)
    save(project)
    assert project.run("--baseline", "baseline.json").code == 0
    write(project, NEVER_FRAUD)
    done = project.run("--baseline", "baseline.json")
    (comparison,) = done.json["comparisons"]
    assert done.code == 1 and "macro_f1 fell from 1.00 to 0.49" in comparison["headline"], done
    assert comparison["metrics"]["macro_f1"].keys() == comparison["scorers"]["label"].keys()
    assert [comparison["metrics"][name]["verdict"] for name in FIGURES[:2]] == ["pass", "regression"]
    mcc = comparison["metrics"]["mcc"]
    assert (mcc["diff"], mcc["pairs"]) == (-1, 100) and mcc["p"] == pytest.approx(1 / 16, abs=0.02)
    assert project.evalstand("compare", "baseline.json", "last").code == 1
    write(project, PERFECT[:95])
    done = project.run("--baseline", "baseline.json")
    assert done.code == 2 and "no longer cover the label fraud" in done.out, done


def test_metrics_on_only_one_side_of_a_comparison_are_not_passed_over(project):
    write(project, PERFECT, "scorers=[exact]")
    save(project)
    write(project, NEVER_FRAUD, "scorers=[exact], metrics=[classification]")
    done = project.run("--baseline", "baseline.json")
    assert done.code == 2 and "The baseline has no metrics" in done.out, done
    write(project, PERFECT, "scorers=[exact], " + gated("metrics={'macro_f1': 0.8}"))
    done = project.evalstand("run", "--baseline", "baseline.json")
    assert done.code == 0 and "the metrics have no baseline yet" in done.out, done
    save(project)
    write(project, PERFECT, "scorers=[exact]")
    done = project.run("--baseline", "baseline.json")
    assert done.code == 2 and "this run has none" in done.out, done


def test_every_way_of_making_a_run_gives_the_same_figures(project):
    write(project, noisy(), gated("metrics={'macro_f1': 0.95}"))
    wanted = whole(project.run().run)
    as_json = ("--output", "json")

    def check(done):
        assert done.code == 1 and whole(project.history()[0]) == wanted, done

    check(project.evalstand("rescore", "last"))
    (project.path / "down").touch()
    assert project.run().run["confusion"]["errors"] == 1
    (project.path / "down").unlink()
    check(project.run("--resume"))
    shards = [project.run("--shard", f"{n}/2").json["shard_file"] for n in (1, 2)]
    check(project.evalstand("merge", *shards))
    check(project.pytest("a_eval.py"))
    check(project.pytest("a_eval.py", "-n2", plugins=["xdist"]))
    lines = [json.dumps({"input": "?", "expected": label, "output": output}) for label, output in noisy()]
    project.write("log.jsonl", "\n".join(lines))
    check(project.evalstand("score", "log.jsonl", "--metric", "classification", *as_json))


def test_a_log_with_too_many_labels_or_none_is_not_measured(project):
    for rows in ([{"expected": n} for n in range(3000)], [{"expected": "a"}, {}]):
        project.write("log.jsonl", "\n".join(json.dumps({"input": "?", "output": "a", **it}) for it in rows))
        done = project.evalstand("score", "log.jsonl", "--metric", "classification", "--scorer", "no_refusal")
        assert done.code == 2 and ("more than 500" in done.out or "leave out 1 of 2" in done.out), done


def test_yaml_has_metrics_and_their_gate(project):
    text = """
        name: triage
        cases: [{input: ok, expected: ok}, {input: ok, expected: fraud}]
        task: {command: [cat]}
        metrics: [classification]
        gate: {metrics: {macro_f1: 0.8}}
    """
    project.write("a_eval.yaml", text)
    done = project.run()
    assert (done.code, done.run["confusion"]["counts"]) == (1, [[0, 1], [0, 1]]), done
    project.write("a_eval.yaml", text.replace("classification", "clasification"))
    done = project.run()
    assert done.code == 2 and "a_eval.yaml:5" in done.out and "`classification`" in done.out, done


def test_a_gate_on_metrics_does_not_excuse_a_failed_check(project):
    check = '__import__("evalstand.scorers").scorers.no_leak(["fraud"])'
    write(project, PERFECT, f"scorers=[{check}], " + gated('metrics={"macro_f1": 0.8}'))
    done = project.run()
    assert done.code == 1 and "no_leak failed" in done.out, done


def test_with_no_gate_a_wrong_label_fails_whatever_the_scorers_say(project):
    for rows, code in (PERFECT, 0), (NEVER_FRAUD, 1):
        write(project, rows, "scorers=[bool], metrics=[classification]")
        assert project.run().code == code


def test_a_selection_that_lacks_a_label_passes_no_gate_on_metrics(project):
    write(project, NEVER_FRAUD)
    assert project.run("-k", "c1").code == 0
    done = project.run("-k", "c1", "--threshold", "macro_f1=0.8")
    assert done.code == 2 and "no selected case has the label" in done.out, done


def test_a_boolean_is_the_label_that_a_spreadsheet_writes_for_it(project):
    write(project, [("True", True), ("FALSE", False)])
    assert project.run().run["metrics"]["accuracy"]["value"] == 1


def test_mcc_of_one_label_is_unknown(project):
    write(project, PERFECT[:3], gated('metrics={"mcc": 0.5}'))
    done = project.run()
    assert (done.code, done.run["metrics"]["mcc"]["value"]) == (2, None), done
