"""A baseline does not vouch for a scorer whose code or settings have changed."""

import json

import pytest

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
