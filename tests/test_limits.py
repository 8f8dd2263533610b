"""Work without a bound is refused, and the refusal states the limit."""

import pytest


def declare(project, stdin, cases="[{id: a, input: 1}, {id: b, input: 2}]", rest=""):
    task = f"{{command: [cat], stdin: '{{{{ input }}}}{stdin}'}}"
    project.write("a_eval.yaml", f"name: a\ncases: {cases}\ntask: {task}\nscorers: [valid_json]\n{rest}")


@pytest.mark.parametrize(
    "template",
    [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        '{% for a in range(99999) %}{{ "x" * 90000000 }}{% endfor %}',
        '{% set n = namespace(s="x") %}{% for a in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}',
        '{{ "a\\nb" | indent(99999999999) }}',
        "{{ [range(99999)] * 99999 }}",
        "{{ ([range(99999)] * 99999) | tojson }}",
    ],
)
def test_a_template_without_end_is_refused_once_for_all_its_cases(project, template):
    project.write("cases.csv", "input\n" + "".join(f"{n}\n" for n in range(2000)))
    declare(project, template, "cases.csv")
    done = project.run()
    assert (done.code, "line 3" in done.text, "5,000,000 steps" in done.text) == (2, True, True), done


def test_a_loop_that_one_case_makes_huge_costs_only_that_result(project):
    loop = "{% for a in range(input) %}{% for b in range(input) %}{% endfor %}{% endfor %}"
    declare(project, loop, "[{id: a, input: 1}, {id: b, input: 99999}]")
    done = project.run()
    assert (done.code, done.run["passed"], done.run["errors"]) == (2, 1, 1), done


@pytest.mark.parametrize(("repeat", "variants"), [(100_000, 1), (100, 3)])
def test_too_many_results_are_refused(project, repeat, variants):
    project.write("cases.csv", "input\n" + "".join(f"{n}\n" for n in range(100_000)))
    declare(project, "{{ v }}", "cases.csv", f"variants: { {f'v{n}': {'v': n} for n in range(variants)} }")
    done = project.run("--repeat", repeat)
    assert (done.code, "20,000,000" in done.text) == (4, True), done
    done = project.pytest("--eval-repeat", repeat)
    assert (done.code, "20,000,000" in done.text) == (2, True), done
