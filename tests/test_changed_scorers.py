"""A baseline does not vouch for a scorer whose code or settings have changed."""

import json

import pytest
from conftest import BUILT

CASES = '[Case(str(n), "x" * n) for n in range(1, 9)]'
SHORT = "def short(output):\n    return len(output) < 7"


def write(project, code=SHORT, scorer="short", task="str"):
    code = f"from evalstand.scorers import length, no_leak, not_, ratio, required\n{code}"
    project.eval(f'{code}\nevaluate(name="a", task={task}, scorers=[{scorer}], cases={CASES})')


def save(project):
    done = project.evalstand("baseline", "save", "--to", "b.json")
    assert done.code == 0, done


def gate(project, *flags):
    return project.run("--baseline", "b.json", *flags).code


def assert_refused(done, name):
    text = " ".join(done.text.split())
    assert done.code == 2 and f"of {name} changed" in text and "baseline save" in text, done


@pytest.mark.parametrize("flags", [(), ("--quick",), ("--dask", "local:1")])
def test_a_weakened_function_does_not_hide_a_broken_application(project, flags):
    write(project)
    save(project)
    assert gate(project, *flags) == 0
    write(project, "def short(output):\n    return True", task="lambda it: it * 99")
    assert_refused(project.run("--baseline", "b.json", *flags), "short")


def test_stored_runs_know_their_scorers_too(project):
    write(project)
    first = project.run("--threshold", "0").run["id"]
    write(project, SHORT.replace("7", "99"))
    for baseline in ("last", first):
        assert_refused(done := project.run("--baseline", baseline), "short")
    assert_refused(project.evalstand("compare", first, done.run["id"]), "short")


def test_a_baseline_that_knows_only_names_is_compared(project):
    write(project)
    save(project)
    text = (project.path / "b.json").read_text()
    old = json.loads(text, object_hook=lambda it: {k: v for k, v in it.items() if k != "definition"})
    assert old != json.loads(text)
    project.write("b.json", json.dumps(old))
    write(project, SHORT.replace("7", "99"))
    assert gate(project) == 0


def test_comments_layout_and_place_do_not_count(project):
    write(project)
    save(project)
    moved = (
        'X = 1\ndef short(\n    output,\n):\n    """Is\nit?"""\n    # Seven.\n    return (len(output)<7)\n'
    )
    project.write("checks.py", moved)
    write(project, "from checks import short")
    assert gate(project) == 0


@pytest.mark.parametrize(
    ("before", "same", "weaker"),
    [
        ("lambda it: len(it) < 7", "lambda it: (\nlen(it) < 7)", "lambda it: len(it) < 99"),
        ("under(7)", "under(n=7)", "under(99)"),
        ("length(min=2, max=6)", "length(max=6, min=2)", "length(min=2, max=99)"),
        ("required(half, threshold=0.6)", "required(half, threshold=.60)", "required(half, threshold=0.1)"),
        ("no_leak(texts=['a prompt', 'b'])", "no_leak(texts=['a new prompt', 'b'])", "no_leak(texts=['b'])"),
    ],
)
def test_each_kind_of_scorer_is_known_apart_from_the_task_on_its_line(project, before, same, weaker):
    code = "def under(n): return lambda it: len(it) < n\ndef half(output): return len(output) / 10"
    write(project, code, before, task="lambda it: it")
    save(project)
    write(project, code, same, task="lambda it: it.lower()")
    assert gate(project) == 0
    write(project, code, weaker, task="lambda it: it")
    assert gate(project) == 2


@pytest.mark.parametrize(
    ("before", "same", "weaker"),
    [
        ("close_to", "close_to: {abs_tol: 0, pick: only}", "close_to: {abs_tol: 9}"),
        (
            "regex_match: '^{{ expected }}$'",
            "regex_match: {pattern: '^{{ expected }}$'}",
            "regex_match: '{{ input }}'",
        ),
    ],
)
def test_settings_in_yaml_count_however_they_are_spelled(project, before, same, weaker):
    def run_with(scorer):
        cases = "[{input: '1', expected: '1'}, {input: '2', expected: '3'}]"
        project.write(
            "a_eval.yaml", f"name: a\ntask: {{command: [cat]}}\ncases: {cases}\nscorers: [{scorer}]"
        )
        return gate(project)

    run_with(before)
    save(project)
    assert [run_with(same), run_with(weaker)] == [0, 2]


def test_typescript_functions_are_known_by_their_code(node):
    def run_with(body, helper="const same = (a: string, b: string) => a === b;"):
        node.eval(f"""
            {helper}
            function right({{ output }}: {{ output: string }}) {{ {body} }}
            evaluate({{ name: "a", cases: [{{ input: "x" }}], scorers: [right], task: (it) => it }});
        """)
        return node.run("--baseline", "b.json")

    run_with("return same(output, 'x');")
    save(node)
    node.write("checks.ts", "export const same = (a: string, b: string) => a === b;")
    assert run_with('/* It\'s x. */ return (same(output, "x"))', 'import { same } from "./checks";').code == 0
    assert_refused(run_with("return true"), "right")


WEAKER = SHORT.replace("7", "99")


def test_pytest_knows_its_scorers(project):
    write(project)
    save(project)
    assert project.pytest("--eval-baseline=b.json").code == 0
    write(project, WEAKER)
    assert_refused(project.pytest("--eval-baseline=b.json"), "short")


def test_merged_shards_know_their_scorers(project):
    def merged():
        for shard in "1/2", "2/2":
            assert project.run("--shard", shard).code == 0
        return project.evalstand("merge", *project.path.glob("evalstand-shard-*"), "--baseline", "b.json")

    write(project)
    save(project)
    assert merged().code == 0
    write(project, WEAKER)
    assert_refused(merged(), "short")


def test_a_rescored_run_has_the_scorers_that_scored_it_last(project):
    write(project)
    save(project)
    assert project.evalstand("rescore", "last", "--baseline", "b.json").code == 0
    write(project, WEAKER)
    assert_refused(project.evalstand("rescore", "last", "--baseline", "b.json"), "short")


def test_a_resumed_run_has_the_scorers_that_finished_it(project):
    task = "lambda it: 1 / 0 if it == 'x' and __import__('os').path.exists('down') else it"
    write(project, task=task)
    save(project)
    down = project.write("down", "")
    assert gate(project) == 2
    down.unlink()
    write(project, WEAKER, task=task)
    assert_refused(project.run("--resume"), "short")


def test_a_scored_log_knows_its_scorers(project):
    def scored(most, *flags):
        return project.evalstand("score", "log.jsonl", f"--scorer=length: {{min: 1, max: {most}}}", *flags)

    project.write("log.jsonl", "".join(f'{{"input": {n}, "output": "{"x" * n}"}}\n' for n in range(1, 9)))
    assert scored(6).code == 1
    assert project.evalstand("baseline", "save", "last", "--to", "b.json").code == 0
    assert scored(6, "--baseline", "b.json").code == 0
    assert_refused(scored(99, "--baseline", "b.json"), "length")


def test_built_in_scorers_are_known_by_their_settings_in_rust(project):
    def run_with(most, **env):
        scorers = json.dumps([["length", {"min": 1, "max": most}]])
        return project.call(
            BUILT / "examples/echo", env={"TASK": "echo", "COUNT": "0", "SCORERS": scorers} | env
        )

    project.write("cases.jsonl", "".join(f'{{"input": "{"x" * n}"}}\n' for n in range(1, 9)))
    assert run_with(6).code == 1
    assert project.evalstand("baseline", "save", "last", "--to", "b.json").code == 0
    assert run_with(6, EVALSTAND_BASELINE="b.json").code == 0
    assert_refused(run_with(99, EVALSTAND_BASELINE="b.json"), "length")
