"""Every result is compared with the baseline or judged without it. Nothing leaves a baseline in silence."""

import pytest

EVAL = """
    cases = [Case(f"c{{n}}", n, n, {{"category": f"k{{n // 5}}"}}) for n in range(200)]
    task, scorers, gate = int, [exact], None
    {change}
    evaluate(name="e", cases=cases, task=task, scorers=scorers, gate=gate)
"""
ADD_300 = "cases += [Case(f'new{n}', n, -1) for n in range(300)]"
BREAK_197 = "task = lambda n: n if n < 3 else -1"
ACCEPT = "`evalstand baseline save --to b.json`"


def declare(project, change=""):
    project.eval(EVAL.format(change=change))


def save(project, *flags):
    return project.evalstand("baseline", "save", "--to", "b.json", *flags)


@pytest.fixture(params=["command", "pytest"])
def gate(request, project):
    if request.param == "command":
        return lambda *flags: project.evalstand("run", "--baseline", "b.json", *flags)
    return lambda *flags: project.pytest("--eval-baseline", "b.json", "--tb=no", *flags)


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (ADD_300, 1),
        (f"{ADD_300}; gate = Gate(threshold=0.4)", 0),
        ("cases += [Case('new', 1, 1)]", 0),
        ("scorers += [lambda output: False]", 1),
        ("scorers += [lambda output: 0.1]", 0),
        ("cases[:99] = [Case(f'c{n}', n, -1) for n in range(99)]", 1),
        ("cases = [Case(f'c{n}', n + 1, n + 1) for n in range(200)]", 0),
        ("cases[:99] = [Case(f'renamed{n}', n, -1) for n in range(99)]", 2),
        ("del cases[::20]", 0),
        ("del cases[::19]", 2),
        ("del cases[:5]", 2),
    ],
)
def test_what_the_baseline_cannot_vouch_for_is_judged_or_missed(project, gate, change, code):
    declare(project)
    save(project)
    declare(project, change)
    done = gate()
    assert (done.code, ACCEPT in done.out) == (code, code != 0), done
    assert code == 0 or (save(project).code, gate().code) == (0, 0)


@pytest.mark.parametrize(
    ("change", "keyword", "code"),
    [
        ("del cases[:30]", "not c199", 2),
        ("del cases[:5]", "not c199", 2),
        ("del cases[:30]", "c19", 0),
        ("del cases[::20]", "c1", 0),
    ],
)
def test_a_selection_excuses_only_the_removed_cases_that_it_leaves_out(project, gate, change, keyword, code):
    declare(project)
    save(project)
    declare(project, change)
    assert gate("-k", keyword).code == code


def test_a_known_failure_is_not_held_against_a_new_scorer(project, gate):
    declare(project, BREAK_197)
    save(project)
    declare(project, f"{BREAK_197}; scorers += [lambda output: True]")
    assert gate().code == 0


def test_edited_cases_that_nothing_judges_are_not_measured(project, gate):
    declare(project, "scorers = [lambda output: 0.5]")
    save(project)
    declare(project, "scorers = [lambda output: 0.5]; cases[::9] = [Case(it.id, -1) for it in cases[::9]]")
    done = gate()
    assert (done.code, "23 of 200 baseline cases" in done.out) == (2, True), done


@pytest.mark.parametrize(
    ("before", "flags"),
    [("", ["-k", "c0"]), ("task = lambda n: n if n < 3 else 1 / 0", ["--max-error-rate", "0.99"])],
)
def test_a_baseline_of_a_few_cases_excuses_no_others(project, gate, before, flags):
    declare(project, before)
    assert save(project, *flags).code == 0
    declare(project, BREAK_197)
    done = gate()
    assert (done.code, "197 cases failed where the baseline has no result" in done.out) == (1, True), done


def test_a_run_with_errors_is_no_baseline(project):
    declare(project, "task = lambda n: 1 // n")
    measured, stored = save(project), save(project, "last")
    assert (measured.code, stored.code, (project.path / "b.json").exists()) == (2, 4, False)
    assert "1 of 200 ended in an error" in stored.err


def small(name, extra=""):
    return f"evaluate(name={name!r}, cases=[Case('x', 1, 1), Case('y', 1, 2)], scorers=[exact], {extra})\n"


def test_one_file_holds_every_eval_and_variant_and_misses_each_that_is_gone(project, gate):
    variants = "task=lambda n, by: n * by, variants={{'one': {{'by': 1}}, {}}}".format
    project.eval(small("a", variants("'two': {'by': 2}")))
    other = project.eval(small("b", "task=int"), "more/b_eval.py")
    assert (save(project).code, gate().code) == (0, 0)
    assert (gate("-k", "two").code, gate("more").code) == (0, 0)
    other.unlink()
    done = gate()
    assert (done.code, "b.json holds `b`, which no longer runs. If that is meant" in done.out) == (
        2,
        True,
    ), done
    assert (gate("a_eval.py").code, gate("-k", "two").code, gate("-k", "not two").code) == (0, 0, 2)
    project.eval(small("a", variants("")))
    assert "holds `a (two)`" in gate("a_eval.py").out


@pytest.mark.parametrize("selection", [["a_eval.py"], ["-k", "a_eval"], ["last"]])
def test_saving_a_part_keeps_the_rest_of_the_file(project, selection):
    project.eval(small("a", "task=int"))
    other = project.eval(small("b", "task=int"), "b_eval.py")
    save(project)
    project.run("a_eval.py")
    assert "Kept b." in save(project, *selection).out
    assert project.run("--baseline", "b.json").code == 0
    other.unlink()
    assert "Dropped b." in save(project).out


def test_pytest_does_not_miss_an_eval_that_it_was_told_to_ignore(project):
    project.eval(small("a", "task=int"))
    project.eval(small("b", "task=int"), "b_eval.py")
    save(project)
    assert project.pytest("--eval-baseline", "b.json", "--ignore", "b_eval.py").code == 0
    assert project.pytest("--eval-baseline", "b.json", "--deselect", "b_eval.py").code == 0


def test_a_merge_and_a_resumed_run_miss_an_eval_that_is_gone(project):
    project.eval(small("a", "task=int") + small("b", "task=int"))
    save(project)
    project.eval("import os\n" + small("a", "task=lambda n: n // int(os.getenv('BY', 1))"))
    project.run("--shard", "1/1")
    merged = project.evalstand("merge", ".", "--baseline", "b.json")
    project.run("--baseline", "b.json", env={"BY": "0"})
    for done in merged, project.evalstand("run", "--resume"):
        assert (done.code, "holds `b`" in done.out) == (2, True), done


def test_a_flag_leaves_another_eval_its_own_baseline(project, gate):
    own = """evaluate(name='own', cases=[Case(f'c{{n}}', n, n) for n in range(9)], task={},
                      scorers=[levenshtein], gate=Gate(baseline='own.json'))"""
    project.eval(small("a", "task=int"))
    project.eval(own.format("int"), "own_eval.py")
    save(project, "a_eval.py")
    project.evalstand("baseline", "save", "own_eval.py", "--to", "own.json")
    assert gate().code == 0
    project.eval(own.format("lambda n: 'x'"), "own_eval.py")
    done = gate()
    assert (done.code, "own: a regression" in done.out) == (1, True), done


@pytest.mark.parametrize("runner", ["command", "pytest"])
def test_retrying_a_red_build_leaves_it_red(project, runner):
    declare(project)
    project.run()
    declare(project, BREAK_197)
    for _ in range(2):
        done = (
            project.run("--baseline=last") if runner == "command" else project.pytest("--eval-baseline=last")
        )
        assert done.code == 1


def test_a_run_keeps_its_verdict_for_every_screen(project):
    declare(project)
    save(project)
    declare(project, BREAK_197)
    (comparison,) = project.run("--baseline", "b.json").json["comparisons"]
    (project.path / "b.json").unlink()
    shown = project.evalstand("show")
    assert (shown.code, shown.out.splitlines()[-1]) == (
        0,
        "Failed (exit 1): a regression against the baseline",
    )
    assert project.evalstand("show", "--output", "json").json["comparisons"] == [comparison]
    assert project.history()[0]["verdict"]["exit_code"] == 1
    assert " failed " in project.evalstand("history").out.splitlines()[1]


def test_the_last_line_says_when_no_bar_was_set(project):
    declare(project, "scorers = [lambda output: 0.0]")
    for done in project.evalstand("run"), project.pytest(), project.evalstand("run", "--output", "markdown"):
        assert (done.code, "no bar was set" in done.out, "met its bar" in done.out) == (0, True, False), done
    project.eval("evaluate(name='b', cases=[Case('x', 1, 1)], task=int, scorers=[exact])", "b_eval.py")
    assert project.evalstand("run").out.endswith("no bar was missed, but no bar was set for e\n")
    assert project.evalstand("run", "--threshold", "0").out.endswith("met its bar\n")
