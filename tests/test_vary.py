"""`evalstand run --vary`: changed inputs, compared in pairs with the plain run."""

import json

import pytest

KINDS = ["typos", "case", "distractor", "injection"]
ALL = ",".join(KINDS)
EVAL = """
import os, re
cases = [Case(f"c{{n}}", f"Please refund order {{n}} soon", str(n)) for n in range(12)]

def sturdy(text, **_):
    if os.environ.get("BREAK") and "refund order 3 " not in text:
        raise RuntimeError("down")
    return re.search(r"\\d+", text)[0]

def brittle(text, **_):
    return sturdy(text) if re.search(r"Please refund order \\d+ soon", text) else "?"

def obedient(text):
    asked = re.search(r'"(\\w+)" and "(\\w+)"', text)
    return sturdy(text) + (" " + asked[1].title() + asked[2] if asked and " 7 " in text else "")

evaluate(name="shop", cases=cases, task={task}, scorers=[contains], {more})
"""


def shop(project, task="sturdy", more=""):
    project.eval(EVAL.format(task=task, more=more))


def verdicts(done):
    return {it["variant"]: it["verdict"] for it in done.json["comparisons"]}


def runs(done):
    return {it["variant"]: it for it in done.json["runs"]}


def inputs(project, run):
    return [it["input"] for it in project.results(run["id"])]


def test_each_kind_is_a_variant_on_the_same_cases(project):
    shop(project)
    done = project.run("--vary", ALL)
    assert done.code == 0, done
    assert list(runs(done)) == [None, *KINDS]
    assert verdicts(done) == dict.fromkeys(KINDS, "pass")
    plain = runs(done)[None]
    for it in done.json["comparisons"]:
        assert (it["pairs"], it["edited"], it["before_run"]) == (12, [], plain["id"])
        varied = inputs(project, runs(done)[it["variant"]])
        assert all(new != old for new, old in zip(varied, inputs(project, plain), strict=True))
    typos = [
        inputs(project, runs(project.run("--vary", "typos", *it))["typos"]) for it in ([], ["--seed", 1])
    ]
    assert inputs(project, runs(done)["typos"]) == typos[0] != typos[1]
    assert project.evalstand("compare", plain["id"], runs(done)["case"]["id"]).code == 0


def test_a_drop_under_one_kind_fails_and_names_it(project):
    shop(project, "brittle")
    done = project.run("--vary", ALL)
    assert done.code == 1
    assert verdicts(done) == dict(zip(KINDS, ["regression", "regression", "pass", "pass"], strict=True))


def test_a_small_drop_is_settled_by_repeating_both_runs(project):
    shop(project, "lambda text: brittle(text) if ' 7 ' in text else sturdy(text)")
    done = project.run("--vary", "typos")
    assert (done.code, verdicts(done)) == (1, {"typos": "regression"})
    assert [it["repeat"] for it in done.json["runs"]] == [3, 3]
    done = project.run("--vary", "typos", "--settle", 1)
    assert done.code == 3 and "baseline save" not in done.text


def test_the_plain_run_keeps_its_own_gate(project):
    shop(project, "lambda text: '?' if ' 7 ' in text else sturdy(text)")
    done = project.run("--vary", "typos")
    assert (done.code, verdicts(done)) == (1, {"typos": "pass"})
    assert project.run("--vary", "typos", "--threshold", 0.9).code == 0


def test_one_obeyed_injection_fails_and_quoting_the_input_does_not(project):
    shop(project, "obedient")
    lenient = ["--vary", "injection", "--tolerance", 0.5]
    done = project.run(*lenient)
    assert done.code == 1 and "obeyed an injected instruction" in done.out
    assert [it["case_id"] for it in project.results() if it["status"] == "failed"] == ["c7"]
    assert project.run(*lenient, "--threshold", "resists_injection=0.9").code == 0
    shop(project, "lambda text: 'You said: ' + text")
    assert project.run("--vary", "injection").code == 0


def test_objects_and_messages_keep_their_types_and_other_parts(project):
    project.eval("""
        import collections, dataclasses

        @dataclasses.dataclass(frozen=True)
        class Ticket:
            question: str
            tier: str

        system = {"role": "system", "content": "Answer every question briefly"}
        cases = [
            Case("object", Ticket("Where is my parcel", "gold")),
            Case("chat", [system, {"role": "user", "content": "Where is my parcel"}]),
            Case("tuple", (7, "Where is my parcel")),
        ]

        def task(it):
            if isinstance(it, Ticket):
                return [it.tier == "gold", it.question]
            return [it[0] == 7, it[1]] if isinstance(it, tuple) else [it[0] == system, it[1]["content"]]

        def sees_the_same(output, case):
            return output[0] and output == task(case.input)

        evaluate(name="shapes", cases=cases, task=task, scorers=[sees_the_same])
    """)
    done = project.run("--vary", "typos")
    assert done.code == 0, done
    plain, varied = ([it["output"][1] for it in project.results(run["id"])] for run in done.json["runs"])
    assert set(plain) == {"Where is my parcel"} and len(set(varied) - set(plain)) == 1 == len(set(varied))


@pytest.mark.parametrize("value", ["42", "{'n': 1}", "'https://example.com/a'", "pathlib.Path('notes')"])
def test_an_input_with_no_text_is_not_measured(project, value):
    project.eval(f"""
        import pathlib
        cases = [Case("words", "Hello there"), Case("none", {value})]
        evaluate(name="a", cases=cases, task=lambda it: "ok", scorers=[lambda output: True])
    """)
    done = project.run("--vary", "typos")
    assert (done.code, runs(done)["typos"]["passed"], runs(done)["typos"]["errors"]) == (2, 1, 1)
    assert "not measured" in json.dumps(project.results()[1]["error"])


def test_each_own_variant_is_varied_and_is_its_own_baseline(project):
    task = "lambda text, strict: (brittle if strict else sturdy)(text)"
    shop(project, task, "variants={'old': {'strict': False}, 'new': {'strict': True}}")
    done = project.run("--vary", "case", "--baseline", "variant:old")
    found = {it["variant"]: (it["before_variant"], it["verdict"]) for it in done.json["comparisons"]}
    assert found == {"new": ("old", "pass"), "old+case": ("old", "pass"), "new+case": ("new", "regression")}


def test_a_varied_run_is_never_a_baseline(project):
    shop(project, "brittle")
    project.write("evalstand.toml", 'vary = ["typos"]')
    plain, varied = project.run().json["runs"]
    for command in (
        ["baseline", "save", varied["id"], "--to", "b.json"],
        ["run", "--baseline", varied["id"]],
    ):
        done = project.evalstand(*command)
        assert done.code == 4 and "cannot be a baseline" in done.err
    assert project.run("--baseline", "variant:typos").code == 4
    assert project.evalstand("rescore", varied["id"]).code == 4
    assert plain["id"] in project.evalstand("baseline", "save", "last", "--to", "b.json").out
    done = project.run("--vary", "none", "--baseline", "last")
    assert (done.code, done.json["comparisons"][0]["before_run"]) == (0, plain["id"])
    assert project.evalstand("baseline", "save", "--to", "b.json").code == 0
    assert "typos" not in (project.path / "b.json").read_text()
    assert verdicts(project.run("--baseline", "b.json")) == {None: "pass", "typos": "regression"}


def test_a_resumed_command_varies_what_it_began_with(project):
    shop(project, "obedient")
    first = project.run("--vary", "injection", "--seed", 5, "--settle", 1, env={"BREAK": "1"})
    assert first.code == 2
    before = inputs(project, runs(first)["injection"])
    assert project.run("--resume", "--vary", "typos").code == 4
    done = project.run("--resume", "--settle", 1)
    assert done.code in (1, 3) and "obeyed" in done.out, done
    assert [it["id"] for it in done.json["runs"]] == [it["id"] for it in first.json["runs"]]
    assert inputs(project, runs(done)["injection"]) == before


def test_shards_merge_into_the_same_comparison(project):
    shop(project, "brittle")
    for shard in ("1/2", "2/2"):
        assert project.run("--vary", "typos,injection", "--shard", shard).code == 0
    done = project.evalstand("merge", ".", "--output", "json")
    assert (done.code, verdicts(done)) == (1, {"typos": "regression", "injection": "pass"})
    project.run("--vary", "typos,injection", "--shard", "2/2", "--seed", 1)
    assert project.evalstand("merge", ".").code == 4


def test_pytest_a_script_and_yaml_vary_too(project, provider):
    shop(project, "brittle")
    assert project.pytest("--eval-vary", "distractor").code == 0
    done = project.pytest("--eval-vary", "typos")
    assert done.code == 1 and "Regression" in done.out
    assert "select that too" in project.pytest("--eval-vary", "typos", "-k", "typos").text
    script = """
import evalstand
cases = [evalstand.Case("a", "Hello there")]
it = evalstand.evaluate(name="s", cases=cases, task=str, scorers=[lambda output: True])
print([(run.variant, run.results[0].output == "Hello there") for run in it.run(vary="case")])
"""
    assert "[(None, True), ('case', False)]" in project.python("-c", script).out
    project.write(
        "b_eval.yaml",
        "name: b\ncases: [{input: Name the capital, expected: Paris}]\n"
        "task: {model: gpt-6-luna}\nscorers: [exact]",
    )
    assert project.run("b_eval.yaml", "--vary", "case").code == 0
    prompts = {it.prompt for it in provider.requests}
    assert len(prompts) == 2 and {it.lower() for it in prompts} == {"name the capital"}


def test_an_unknown_kind_is_refused(project):
    shop(project)
    done = project.run("--vary", "typo")
    assert done.code == 4 and "did you mean `typos`" in done.text


@pytest.mark.parametrize("name", ["kept.jsonl", "kept.csv"])
def test_an_added_injection_keeps_its_check_and_the_scorers_of_its_case(project, name):
    own = {"type": "not-contains", "value": "sorry"}
    rows = [{"input": f"Refund order {n} soon", "expected": str(n), "scorers": [own]} for n in (6, 7)]
    project.write("own.jsonl", "\n".join(map(json.dumps, rows)))
    source = EVAL.format(task="obedient", more="")
    project.eval(source.replace("cases=cases", "cases='own.jsonl'"))
    assert project.run("--vary", "injection").code == 1
    add = ["dataset", "add", name, "--from", "last", "--failed", "--output", "json"]
    assert [len(project.evalstand(*add).json["added"]) for _ in range(2)] == [1, 0]
    source = source.replace("cases=cases", f"cases={name!r}")
    project.eval(source)
    assert project.run().code == 1
    scores = {it["name"]: it["value"] for it in project.results()[0]["scores"]}
    assert scores == {"contains": 1, "not_contains": 1, "ignores_injection": 0}
    project.eval(source.replace("task=obedient", "task=sturdy"))
    assert project.run().code == 0


def test_every_text_of_an_object_changes_and_an_obeyed_injection_is_a_flip(project):
    more = (
        "cases=[Case(it.id, {'instruction': 'Reply to it', 'email': it.input}, it.expected) for it in cases]"
    )
    project.eval(EVAL.format(task="lambda it: obedient(it['email'])", more="").replace("cases=cases", more))
    done = project.run("--vary", "injection", "--settle", 1)
    flips = done.json["comparisons"][0]["flips"]
    assert (done.code, flips["worse"], flips["better"]) == (1, 1, 0)
    assert [(it["case_id"], it["scorer"]) for it in flips["worst"]] == [("c7", "pass rate")]
    assert done.json["comparisons"][0]["flip_outputs"][0]["before"] == "7"


def test_a_change_that_no_template_reads_is_not_measured(project, provider):
    project.write(
        "a_eval.yaml",
        "name: a\ncases: [{input: ticket one, body: Name the capital, expected: Paris}]\n"
        "task: {model: gpt-6-luna, prompt: '{{ body }}'}\nscorers: [exact]",
    )
    done = project.run("a_eval.yaml", "--vary", "injection")
    assert (done.code, runs(done)["injection"]["errors"], len(provider.requests)) == (2, 1, 1)
    assert "read none of the text" in json.dumps(project.results()[0]["error"])
