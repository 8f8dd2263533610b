"""`evalstand score`: recorded traffic as a stored run."""

import json
import os
import signal
import subprocess
import time

import pytest
from judging import rated, scores, sections

GOOD, REFUSAL = "You can return them within 30 days.", "I cannot help with that."


def lines(responses):
    return "".join(json.dumps({"question": f"Q{n}", "response": it}) + "\n" for n, it in enumerate(responses))


def score(project, *arguments, **keywords):
    return project.evalstand("score", "--output", "json", *arguments, **keywords)


def test_every_line_is_checked_and_stored_in_order(project):
    project.write("traffic.jsonl", lines([GOOD, GOOD, GOOD, REFUSAL] * 500))
    done = score(project, "traffic.jsonl")
    run = done.run
    assert (done.code, run["eval"], run["status"]) == (1, "traffic", "completed")
    assert (run["total"], run["planned"], run["scorers"]["basic_checks"]["mean"]) == (2000, 2000, 0.75)
    assert [result["input"] for result in project.results()] == [f"Q{n}" for n in range(2000)]
    assert score(project, "traffic.jsonl", "--threshold", "0.7", "--baseline", "last").code == 0


def test_a_bad_line_is_an_error_that_names_its_place_and_the_rest_goes_on(project):
    project.write("log.jsonl", '{"question": "Q", "answer": "gold"}\n{"question": "torn\n' + lines([GOOD]))
    assert score(project, "log.jsonl").code == 2
    first, torn, last = project.results()
    assert "no `response`" in json.dumps(first["error"]) and "log.jsonl, line 2" in json.dumps(torn["error"])
    assert (last["case_id"], last["status"]) == ("case_0003", "passed")


def test_a_table_has_named_columns_and_scorers_have_settings(project):
    project.write("log.csv", "ask,answer,category,latency_ms\nQ1,Yes,a,900\nQ2,,b,2500\n")
    columns = ("--input-column", "ask", "--response-column", "answer")
    run = score(project, "log.csv", *columns, "--scorer", "length: {min: 1}", "max_latency: 2").run
    assert [run["categories"][name]["passed"] for name in "ab"] == [1, 0]
    assert [it["mean"] for it in run["scorers"].values()] == [0.5, 0.5]


@pytest.mark.parametrize(
    ("text", "arguments", "complaint"),
    [
        ("", [], "no rows"),
        ('{"question": "Q", "text": "A"}\n', [], "--response-column"),
        ('{"ask": "Q", "response": "A"}\n', [], "--input-column"),
        (lines([GOOD]), ["--scorer", "helpfullness"], "did you mean `helpfulness`"),
        (lines([GOOD]), ["--sample", "5"], "judges"),
        (lines([GOOD]), ["--threshold", "lenght=1"], "no scorer is named"),
    ],
)
def test_what_cannot_be_scored_is_refused_and_leaves_no_run(project, text, arguments, complaint):
    project.write("log.jsonl", text)
    done = project.evalstand("score", "log.jsonl", *arguments)
    assert (done.code, project.history()) == (4, [])
    assert complaint in " ".join(done.text.split())


def test_judges_see_a_seeded_sample_and_checks_see_every_line(project, provider):
    project.write("log.jsonl", lines([GOOD] * 600))
    provider.answer = rated(4)

    def judged(*arguments):
        provider.requests.clear()
        run = score(
            project, "log.jsonl", "--scorer", "helpfulness", "--sample", "10", "--no-cache", *arguments
        ).run
        assert (run["status"], run["scorers"]["helpfulness"]["n"], run["usage"]["calls"]) == (
            "completed",
            10,
            10,
        )
        return run["total"], {sections(request)["question"] for request in provider.requests}

    total, sample = judged("--scorer", "no_refusal")
    assert total == 600
    assert {it["input"] for it in project.results() if "helpfulness" in scores(it)} == sample
    assert judged() == (10, sample)
    assert judged("--seed", "1")[1] != sample


def test_without_a_sample_judges_see_every_line_that_passes_its_checks(project, provider):
    provider.answer = rated(5)
    scorers = ("--scorer", "no_refusal", "--scorer", "relevance", "--concurrency", "2")
    run = score(project, "-", *scorers, input=lines([GOOD, REFUSAL] * 150)).run
    assert (run["status"], run["scorers"]["relevance"]["mean"], len(provider.requests)) == (
        "completed",
        0.5,
        150,
    )


def test_a_spent_budget_leaves_the_run_incomplete(project, provider):
    project.write("log.jsonl", lines([GOOD] * 50))
    provider.answer = rated(5)
    done = score(project, "log.jsonl", "--scorer", "relevance", "--budget", "0.00001", "--concurrency", "1")
    assert (done.code, done.run["status"]) == (2, "incomplete")
    assert len(provider.requests) < 5


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
def test_a_pipe_is_stored_as_it_comes_and_can_be_interrupted(project):
    with project.start("score", "-", stdin=subprocess.PIPE) as process:
        process.stdin.write(lines([GOOD] * 3))
        process.stdin.flush()
        deadline = time.monotonic() + 20
        while [run["total"] for run in project.history()] != [3] and time.monotonic() < deadline:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == 130
        assert "incomplete: 3 results" in process.stdout.read()


def logged(project, rows, *arguments):
    project.write("log.jsonl", "".join(json.dumps({"question": "Q", **row}) + "\n" for row in rows))
    return project.evalstand("score", "log.jsonl", *arguments)


@pytest.mark.parametrize("more", [[], ["--scorer", "relevance"]])
def test_a_row_with_nothing_to_compare_with_is_not_measured(project, provider, more):
    provider.answer = rated(5)
    rows = [{"response": GOOD}, {"response": GOOD, "expected": "30 days"}]
    assert logged(project, rows, "--scorer", "contains", *more).code == 2
    without, given = (scores(result)["contains"] for result in project.results())
    assert (without["value"], given["value"]) == (None, 1)
    assert "--expected-column" in without["error"]


def test_a_providers_envelope_is_scored_by_its_text(project):
    def envelopes(text):
        chat = {"choices": [{"message": {"content": text}}]}
        parts = [{"type": "text", "text": text}]
        return [
            chat,
            json.dumps(chat),
            {"type": "message", "role": "assistant", "content": parts},
            {"candidates": [{"content": {"parts": parts}}]},
            {"object": "response", "output": [{"type": "message", "content": parts}]},
        ]

    own = {"choices": ["tea", "coffee"]}
    logged(project, [{"response": it} for it in [*envelopes(""), *envelopes(GOOD), own]])
    found = [(result["output"], result["status"]) for result in project.results()]
    assert found == [("", "failed")] * 5 + [(GOOD, "passed")] * 5 + [(own, "passed")]


def test_a_null_response_fails_and_every_row_keeps_an_id_of_its_own(project):
    rows = [{"id": "a", "response": None}, {"id": "b"}, *[{"id": "a", "response": GOOD}] * 2]
    assert logged(project, rows).text.count("Rows share an id") == 1
    found = [(result["case_id"], result["status"]) for result in project.results()]
    assert found == [("a", "failed"), ("b", "error"), ("a#2", "passed"), ("a#3", "passed")]


def test_max_cost_reads_the_logs_column_which_is_not_the_runs_own_cost(project):
    rows = [{"response": GOOD, "cost_usd": usd} for usd in (0.01, "0.5", None)]
    run = logged(project, rows, "--scorer", "max_cost: 0.1", "--output", "json").run
    cheap, dear, unknown = (scores(result)["max_cost"] for result in project.results())
    assert (cheap["passed"], dear["passed"], run["usage"]["cost_usd"]) == (True, False, None)
    assert "`cost_usd` column" in unknown["error"]
