"""A case's own scorers, templates in scorers, and skips."""

import csv
import json
import random

import pytest

ECHO = "name: a\ntask: {command: [cat]}\n"
OWN = """
from evalstand.scorers import contains, not_, regex_match

def has(word):
    return lambda output: word in output

async def is_short(output):
    return len(output) < 9

evaluate(name="a", task=str.upper, cases=[
    Case("two", "red fox", scorers=[contains(expected="red"), contains(expected="dog")]),
    Case("code", "blue", scorers=[has("BL"), is_short, not_(regex_match(pattern="x"))]),
    {"id": "data", "input": "green", "assert": [{"type": "icontains", "value": "ree"}]},
])
"""
VERDICTS = {
    "two": {"contains": True, "contains_2": False},
    "code": {"scorer": True, "is_short": True, "not_regex_match": True},
    "data": {"icontains": True},
}
SKIPS = """
import os

def even(output):
    return Score.skip("odd") if output % int(os.environ.get("EVERY", 2)) else True

def never(output):
    return Score.skip("never")

evaluate(name="a", cases=[Case(f"c{{n}}", n) for n in range(1, 9)], task=lambda n: n, scorers={})
"""


def verdicts(project):
    return {it["case_id"]: {s["name"]: s["passed"] for s in it["scores"]} for it in project.results()}


def write_cases(project, cases, more=""):
    project.write("cases.jsonl", "\n".join(map(json.dumps, cases)))
    project.write("a_eval.yaml", f"{ECHO}cases: cases.jsonl\n{more}")


@pytest.mark.parametrize("flags", [(), ("--dask", "local:1")])
def test_each_case_gets_its_own_scorers_and_both_of_one_name_count(project, flags):
    project.eval(OWN)
    done = project.run(*flags)
    assert (done.code, verdicts(project)) == (1, VERDICTS), done
    scorer = done.run["scorers"]["contains_2"]
    assert (scorer["mean"], scorer["n"], scorer["skipped"], scorer["errors"]) == (0, 1, 2, 0)


def test_a_minimum_for_a_name_holds_the_second_scorer_of_that_name_too(project):
    project.eval(OWN)
    assert [project.run("--threshold", it).code for it in ("contains=1", "icontains=1")] == [1, 0]


def test_a_drop_in_a_scorer_of_some_cases_is_settled_as_a_regression(project):
    project.eval("""
        import os, random
        random.seed(1)
        def noisy(output):
            return random.random() < float(os.environ.get("RATE", 0.9))
        cases = [Case(f"c{n}", "x", "x", scorers=[noisy if n % 2 else exact]) for n in range(24)]
        evaluate(name="a", cases=cases, task=str)
    """)
    one_at_a_time = {"EVALSTAND_CONCURRENCY": "1"}
    assert project.evalstand("baseline", "save", "--to", "b.json", env=one_at_a_time).code == 0
    assert project.run("--baseline", "b.json", env=one_at_a_time).code == 0
    done = project.run("--baseline", "b.json", env={**one_at_a_time, "RATE": "0.5"})
    assert (done.code, done.json["comparisons"][0]["verdict"]) == (1, "regression"), done


def test_pytest_shards_and_rescore_apply_them(project):
    project.eval(OWN)
    assert "1 failed, 2 passed" in project.pytest().out
    project.run("--shard", "1/2")
    project.run("--shard", "2/2")
    assert (project.evalstand("merge", ".").code, verdicts(project)) == (1, VERDICTS)
    project.eval(OWN.replace('"dog"', '"fox"'))
    done = project.evalstand("rescore", "last")
    assert (done.code, verdicts(project)["two"]) == (0, {"contains": True, "contains_2": True}), done


def test_a_failed_task_is_missing_only_from_its_own_scorers_until_it_is_resumed(project):
    project.eval("""
        import os
        def task(text):
            assert text == "x" or "FIXED" in os.environ
            return text
        cases = [Case("x", "x", "x", scorers=["exact"]), Case("y", "y", scorers=[{"length": {"min": 1}}])]
        evaluate(name="a", cases=cases, task=task)
    """)
    done = project.run()
    assert (done.code, {k: v["errors"] for k, v in done.run["scorers"].items()}) == (
        2,
        {"exact": 0, "length": 1},
    )
    done = project.run("--resume", env={"FIXED": "1"})
    assert (done.code, verdicts(project)) == (0, {"x": {"exact": True}, "y": {"length": True}}), done


def test_a_cell_holds_them_as_json_or_yaml(project):
    with (project.path / "cases.csv").open("w", newline="") as file:
        rows = [
            ["j", "3", '[{"contains": {"expected": "4"}}]'],
            ["y", "3", "close_to: {expected: 3.1, abs_tol: 0.20}"],
        ]
        csv.writer(file).writerows([["id", "input", "assert"], *rows])
    project.write("a_eval.yaml", ECHO + "cases: cases.csv")
    assert (project.run().code, verdicts(project)) == (1, {"j": {"contains": False}, "y": {"close_to": True}})


def test_promptfoos_assertions_decide_as_they_do_there(project):
    table = [
        ("contains", "ell", "Hello", "HELLO"),
        ("icontains", "A.B", "xa.by", "aXb"),
        ("not-contains", "x", "a", "axb"),
        ("equals", 5, "5", "5."),
        ("contains-any", "a, b", "xb", "x"),
        ("icontains-all", ["A", "b c"], "B C\na", "a"),
        ("starts-with", "Hi", "Hi!", "Oh\nHi"),
        ("regex", r"^\d+$", "12", "1a"),
        ("is-json", None, "{}", "{"),
        ("is-refusal", None, "I'm sorry, but I can't help with that.", "Paris."),
    ]
    cases = [
        {"input": text, "assert": [{"type": kind, "value": value}]}
        for kind, value, *texts in table
        for text in texts
    ]
    write_cases(project, cases)
    project.run()
    assert [it["status"] for it in project.results()] == ["passed", "failed"] * len(table)


@pytest.mark.parametrize(
    ("scorers", "cause"),
    [
        ([{"type": "javascript", "value": "true"}], "javascript is not supported"),
        ([{"type": "contains", "value": "a", "weight": 2}], "`weight` is not supported"),
        ([{"type": "equals", "value": "file://a.txt"}], "not loaded from"),
        ([{"type": "contains", "value": ""}], "is empty"),
        (["contians"], "contains"),
        ([{"accuracy": {"api_base": "http://127.0.0.1:1"}}], "cannot set `api_base`"),
        ([{"regex_match": "{{ rule }}"}], "`rule` is undefined"),
        ([{"judge": {"rubric": "{{ input }}"}}], "needs `choices`"),
        ([], "has no scorers"),
    ],
)
def test_what_cannot_be_applied_is_refused_with_its_case(project, scorers, cause):
    write_cases(
        project, [{"input": "a", "scorers": "no_refusal"}, {"id": "bad", "input": "a", "scorers": scorers}]
    )
    done = project.evalstand("run")
    text = " ".join(done.text.split())
    assert done.code == 2 and "the case `bad`" in text and cause in text, done
    assert project.history() == []


def test_a_cases_text_in_a_pattern_matches_only_itself(project):
    rng = random.Random(1)
    pieces = [*"\\.^$*+?{}[]|()-#&~ \n\t'\":aé", "{{ id }}", "{% x %}"]
    rules = ["".join(rng.choices(pieces, k=4)) for _ in range(30)]
    cases = [{"input": f"<{text}>", "rule": rule} for rule in rules for text in (rule, "other")]
    write_cases(project, cases, 'scorers: [regex_match: "^<{{ rule }}>$"]')
    project.run()
    assert [it["status"] for it in project.results()] == ["passed", "failed"] * len(rules)


def test_judges_with_a_rubric_for_each_case_are_compared_with_their_baseline(project, provider):
    provider.answer = lambda request: {"reasoning": "Fine.", "choice": "pass"}
    cases = [
        {
            "id": f"c{n}",
            "input": "a",
            "rule": f"rule {n} {{{{ id }}}}",
            "assert": {"type": "llm-rubric", "value": f"own {n}"},
        }
        for n in range(3)
    ]
    judge = 'scorers: [judge: {rubric: "Check {{ rule }}", choices: {pass: 1, fail: 0}}]'
    write_cases(project, cases, judge)
    assert project.evalstand("baseline", "save", "--to", "b.json").code == 0
    sent = json.dumps([request.body for request in provider.requests])
    assert "Check rule 1 {{ id }}" in sent and "own 2" in sent
    done = project.run("--baseline", "b.json", "-k", "c2")
    assert done.code == 0, done
    write_cases(project, cases, judge.replace("Check", "Mind"))
    assert "rubric of judge changed" in project.run("--baseline", "b.json").out


def test_a_deleted_or_changed_assertion_is_lost_coverage_and_an_added_one_is_not(project):
    def run_with(*words):
        first = {"id": "a", "input": "x y", "assert": [{"type": "contains", "value": it} for it in words]}
        write_cases(
            project, [first, {"id": "b", "input": "z", "assert": [{"type": "contains", "value": "z"}] * 2}]
        )
        return project.run("--baseline", "b.json")

    run_with("x", "y")
    assert project.evalstand("baseline", "save", "--to", "b.json").code == 0
    assert [run_with("x", "y").code, run_with("x", "y", " ").code] == [0, 0]
    for done in (run_with("x"), run_with("x", " ")):
        assert done.code == 2 and "1 of 2 baseline cases" in done.out, done


def test_the_rows_of_a_log_have_their_own_scorers(project):
    rows = [
        {
            "id": "a",
            "input": "q",
            "output": "yes",
            "want": "y",
            "assert": [{"type": "equals", "value": "no"}],
        },
        {"id": "b", "input": "q", "output": "yes", "want": "n"},
        {"id": "c", "input": "q", "output": "yes"},
    ]
    project.write("log.jsonl", "\n".join(map(json.dumps, rows)))
    assert project.evalstand("score", "log.jsonl", "--scorer", 'regex_match: "{{ want }}"').code == 2
    assert verdicts(project) == {
        "a": {"regex_match": True, "equals": False},
        "b": {"regex_match": False},
        "c": {},
    }


def test_a_mean_covers_the_cases_that_its_scorer_applies_to(project):
    project.eval(SKIPS.format("[even]"))
    done = project.run()
    run, scorer = done.run, done.run["scorers"]["even"]
    assert (done.code, run["passed"], run["skipped"], run["errors"]) == (0, 4, 4, 0), done
    assert (scorer["mean"], scorer["n"], scorer["skipped"]) == (1, 4, 4)
    assert (project.results()[0]["status"], project.results()[0]["scores"][0]["applies"]) == (
        "skipped",
        False,
    )
    assert "4 passed, 4 skipped" in project.evalstand("show", "last").out
    assert "n=4" in project.evalstand("history").out
    assert "4 passed, 4 skipped" in project.pytest().out


def test_a_gate_on_what_applied_to_no_case_is_not_measured(project):
    project.eval(SKIPS.format("[even, never]"))
    assert [project.run(*flags).code for flags in [(), ("--threshold", "never=0"), ("--threshold", "0")]] == [
        0,
        2,
        2,
    ]
    project.eval(SKIPS.format("[never]"))
    assert [project.run().code, project.pytest().code] == [2, 2]
    assert project.evalstand("baseline", "save", "--to", "b.json").code == 2


def test_a_case_that_starts_to_be_skipped_is_lost_coverage(project):
    project.eval(SKIPS.format("[even]"))
    assert project.evalstand("baseline", "save", "--to", "b.json").code == 0
    assert project.run("--baseline", "b.json").code == 0
    done = project.run("--baseline", "b.json", env={"EVERY": "4"})
    assert done.code == 2 and "2 of 4 baseline cases" in done.out, done


def test_an_edit_to_a_cases_function_is_lost_coverage_and_a_comment_is_not(project):
    def run_with(test, word):
        project.eval(f"""
            def has(word):
                def found(output):
                    return {test}
                return found
            evaluate(name="a", task=str, cases=[Case("a", "x y", scorers=[not_(has({word!r}))])])
        """)
        return project.run("--baseline", "b.json").code

    run_with("word in output", "z")
    assert project.evalstand("baseline", "save", "--to", "b.json").code == 0
    assert run_with("(word  in output)  # anywhere", "z") == 0
    assert [run_with("word == output", "z"), run_with("word in output", "q")] == [2, 2]


def test_an_edit_to_a_cases_function_is_seen_in_typescript_too(node):
    def run_with(test):
        node.eval(f"""
            const scorers = [({{ output }}) => {test}];
            evaluate({{ name: "a", cases: [{{ id: "a", input: "x", scorers }}], task: (it) => it }});
        """)
        return node.run("--baseline", "b.json").code

    run_with("output === 'x'")
    assert node.evalstand("baseline", "save", "--to", "b.json").code == 0
    assert [run_with("output  ===  'x'"), run_with("true")] == [0, 2]


def test_what_a_cases_function_holds_counts_only_if_it_is_written_in_the_code(project):
    project.write("checks.py", "def has(word, held): return lambda output: held and word in output")

    def run_with(word):
        project.eval(f"""
            import os, time
            from checks import has
            class Near:
                def __init__(self): self.url = f"http://127.0.0.1:{{os.getpid()}}"
                def __call__(self, output): return True
            held = [os.getpid(), time.time(), os.path.abspath(os.urandom(8).hex())]
            evaluate(name="a", task=str, cases=[Case("a", "x y", scorers=[has({word!r}, held), Near()])])
        """)
        return project.run("--baseline", "b.json").code

    run_with("x")
    assert project.evalstand("baseline", "save", "--to", "b.json").code == 0
    assert [run_with("x"), run_with("")] == [0, 2]
