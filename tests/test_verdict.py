"""Comparisons, baselines, gates and reports, through the real command."""

import csv
import io
import json
import re
from xml.etree import ElementTree

import pytest
from evalstand import stats
from judging import rated

# Four categories of ten cases. PASSING says how many of each pass.
STORY = """
    import json, os
    PASSING = json.loads(os.environ["PASSING"])

    def task(given):
        category, n = given
        return "yes" if n < PASSING[category] else "no"

    cases = [Case(f"{name}{n}", [name, n], "yes", {"category": name}) for name in PASSING for n in range(10)]
    evaluate(name="support", cases=cases, task=task, scorers=[exact], gate=GATE)
"""


@pytest.fixture
def story(project):
    def run(*flags, gate="None", refunds=10, others=6, command=project.run):
        project.eval(STORY.replace("GATE", gate))
        passing = {"refunds": refunds, "billing": others, "login": others, "shipping": others}
        return command(*flags, env={"PASSING": json.dumps(passing)})

    return run


def test_a_broken_category_is_a_regression_though_the_mean_is_flat(project, story):
    story()
    done = story("--baseline", "last", refunds=1, others=9)
    (comparison,) = done.json["comparisons"]
    assert (done.code, comparison["verdict"], comparison["scorers"]["exact"]["diff"]) == (1, "regression", 0)
    assert comparison["categories"]["refunds"]["verdict"] == "regression"
    assert (
        comparison["headline"]
        == "Regression: refunds fell from 100% to 10% (10 cases, p = 0.004); overall unchanged."
    )
    assert project.evalstand("compare", "--output", "json").json["comparisons"] == [comparison]
    shown = project.evalstand("compare")
    assert shown.code == 1 and re.search(r"- before +yes\n +\+ after +no", shown.out)


@pytest.mark.parametrize(
    ("after", "flags", "verdict", "code"),
    [
        ({}, "", "pass", 0),
        ({}, "--require-improvement", "pass", 1),
        ({"refunds": 8}, "", "pass", 0),
        ({"refunds": 7}, "", "regression", 1),
        ({"refunds": 7}, "--settle 1", "inconclusive", 3),
        ({"refunds": 7}, "--settle 1 --allow-inconclusive", "inconclusive", 0),
        ({"refunds": 7}, "--tolerance 0.075", "pass", 0),
        ({"others": 10}, "--require-improvement", "improvement", 0),
        ({"others": 0}, "--threshold 0.1", "regression", 1),
    ],
)
def test_each_verdict_has_its_exit_code(story, after, flags, verdict, code):
    story()
    done = story("--baseline", "last", *flags.split(), **after)
    assert (done.json["comparisons"][0]["verdict"], done.code) == (verdict, code)


def test_a_fresh_clone_gates_against_a_baseline_file_under_the_command_and_pytest(project, story):
    story()
    assert story("baseline", "save", "--to", "evals/baseline.json", command=project.evalstand).code == 0
    fresh = ["--db", "fresh.sqlite", "--baseline", "evals/baseline.json"]
    assert (story(*fresh).code, story(*fresh, others=0).code) == (0, 1)
    gate = "Gate(baseline='evals/baseline.json')"
    codes = [story("--eval-no-store", gate=gate, command=project.pytest, refunds=n).code for n in (10, 7, 0)]
    assert codes == [0, 1, 1]


def test_a_baseline_is_never_an_incomplete_run_and_never_replaces_another_file(project, story):
    whole = story().run["id"]
    story("-x")
    assert project.evalstand("baseline", "save", "last", "--to", "b.json").code == 4
    assert project.evalstand("compare", whole, project.history()[0]["id"]).code == 2
    story("-k", "refunds1")
    assert story("--baseline", "last").json["comparisons"][0]["before_run"] == whole
    golden = project.write("golden.json", "[1]")
    assert project.evalstand("baseline", "save", "--to", "golden.json").code == 4
    assert golden.read_text() == "[1]" and not (project.path / "b.json").exists()


def test_edited_added_removed_and_erroring_cases_are_listed_apart(project):
    template = "evaluate(name='e', cases=[Case(*it) for it in {}], task=lambda n: 1 // n, scorers={})"
    project.eval(template.format([("same", 1, 1), ("edited", 1, 1), ("removed", 1, 1)], "[exact, close_to]"))
    project.run()
    project.evalstand("baseline", "save", "--to", "b.json")
    project.eval(template.format([("same", 1, 1), ("edited", 2, 1), ("added", 2, 1)], "[exact, close_to]"))
    (found,) = project.run("--baseline", "b.json").json["comparisons"]
    assert [found[key] for key in ("pairs", "edited", "added", "removed")] == [
        1,
        ["edited"],
        ["added"],
        ["removed"],
    ]
    assert found["flips"]["worse"] == 0
    for cases, scorers in ([("same", 1, 1)], "[exact]"), ([("other", 1, 1)], "[exact, close_to]"):
        project.eval(template.format(cases, scorers))
        done = project.run("--baseline", "b.json")
        assert (done.code, done.json["comparisons"][0]["verdict"]) == (2, None)


def write_rows(project, numbers, broken="None"):
    rows = "".join(f"{n},{n},{'ship' if n % 4 == 0 else 'other'}\n" for n in numbers)
    project.write("rows.csv", "input,expected,category\n" + rows)
    task = f"lambda n: 'wrong' if int(n) % 4 == {broken} else n"
    project.eval(f"evaluate(name='e', cases='rows.csv', task={task}, scorers=[exact])")


@pytest.mark.parametrize(
    ("numbers", "flags", "apart"),
    [
        ([101, *range(40)], [], (40, ["case_0001"], [])),
        (range(2, 40), [], (38, [], ["case_0001", "case_0002"])),
        (range(39, -1, -1), [], (40, [], [])),
        (range(39, -1, -1), ["-k", "not case_0001"], (39, [], [])),
    ],
)
def test_cases_without_ids_stay_paired_when_rows_move(project, numbers, flags, apart):
    write_rows(project, range(40))
    project.run()
    project.evalstand("baseline", "save", "--to", "b.json")
    write_rows(project, numbers, broken=0)
    done = project.run("--baseline", "b.json", *flags)
    (found,) = done.json["comparisons"]
    assert (done.code, found["edited"], (found["pairs"], found["added"], found["removed"])) == (1, [], apart)
    assert found["headline"].count("; in ship it fell from 100% to 0%") == 1
    assert all(it["before"] == it["input"] and it["after"] == "wrong" for it in found["flip_outputs"])


def test_the_edited_cases_of_a_sample_are_judged_alone(project):
    write_rows(project, range(40))
    project.run()
    write_rows(project, [n if n < 8 else n + 100 for n in range(40)], broken=0)
    done = project.run("--baseline", "last", "-k", "case_0008 or case_0009 or case_0010")
    (found,) = done.json["comparisons"]
    assert (done.code, found["pairs"], found["unvouched_failures"]) == (1, 1, ["case_0009"])


@pytest.mark.parametrize("column", ["category", "language"])
def test_twin_rows_keep_their_partners_when_a_row_is_inserted(project, column):
    project.eval("""
        evaluate(name="e", cases="rows.csv", task=str,
                 scorers=[lambda output, expected, case: "en" in case.metadata.values()])
    """)
    twins = "".join(f"q{n},en\nq{n},de\n" for n in range(30))
    project.write("rows.csv", f"input,{column}\n{twins}")
    project.run()
    project.write("rows.csv", f"input,{column}\nnew,en\n{twins}")
    (found,) = project.run("--baseline", "last").json["comparisons"]
    assert (found["pairs"], found["flips"]["worse"], found["flips"]["better"]) == (60, 0, 0)


def test_junit_names_a_regression_beside_failed_cases(project):
    write_rows(project, range(40))
    project.run()
    project.evalstand("baseline", "save", "--to", "b.json")
    write_rows(project, range(40), broken=0)
    project.evalstand("run", "--baseline", "b.json", "--junit", "run.xml")
    project.pytest("--eval-baseline", "b.json", "--junitxml", "pytest.xml")
    for name in "run.xml", "pytest.xml":
        assert "in ship it fell from 100% to 0%" in (project.path / name).read_text("utf-8")


@pytest.mark.parametrize(
    ("gate", "code"),
    [
        ("threshold=0.7", 0), ("scorers={'exact': 0.71}", 1), ("scorers={'exakt': 0.1}", 2),
        ("categories={'refunds': 1}", 0), ("categories={'*': 0.7}", 1), ("categories={'refund': 0}", 2),
        ("pass_rate=0.7", 0), ("pass_rate=0.8", 1), ("max_p95_latency=60", 1),
        ("max_p95_latency=60, threshold=0.7", 0), ("max_cost=1", 2),
        ("threshold=70", 2), ("", 1),
    ],
)  # fmt: skip
def test_a_gate_sets_policy_and_what_it_cannot_measure_is_no_pass(story, gate, code):
    assert story(gate=f"Gate({gate})").code == code


def test_the_reference_ratings_give_the_reference_test(project):
    before, after = ([int(it) for it in text] for text in ("34354344354343453443", "44455345454444554454"))
    project.eval(f"""
        evaluate(name="e", cases=[Case(input=n) for n in range(20)], task=lambda n, ratings: ratings[n],
                 scorers=[lambda rating: (rating - 1) / 4],
                 variants={{"a": {{"ratings": {before}}}, "b": {{"ratings": {after}}}}})
    """)
    found = project.run("--baseline", "variant:a").json["comparisons"][0]["scorers"]["scorer"]
    interval = [0.31111712307711625, 0.7888828769228838]
    assert (found["test"], found["p"]) == ("paired_t", pytest.approx(0.0001192753771977957, rel=1e-9))
    assert [end * 4 for end in found["ci95"]] == pytest.approx(interval, abs=1e-9)
    direct = stats.paired_test(before, after)
    assert (direct.diff, *direct.ci95, direct.p) == pytest.approx((0.55, *interval, found["p"]), abs=1e-9)


def test_agreement_has_the_reference_values_and_is_none_where_undefined():
    a, b = [5, 4, 3, 4, 5, 2, 3, 4, 5, 4], [5, 4, 4, 4, 5, 3, 3, 4, 5, 3]
    assert [stats.cohen_kappa(a, b, it) for it in (None, "quadratic")] == pytest.approx([13 / 23, 0.8])
    assert stats.cohen_kappa([1, 2, 5, 5, 2, 1], [2, 5, 5, 2, 2, 1], "quadratic", (1, 5)) == pytest.approx(
        0.41237113402
    )
    assert stats.cohen_kappa([3, 3], [3, 3]) is stats.krippendorff_alpha([[3, 3], [3, None]]) is None


def test_users_text_stays_text_in_every_report_and_the_exit_code_is_the_same(project):
    project.eval(r"""
        TEXT = "=1+1 \x1b[2J\x00 <img src=x> @octocat [a](http://b.example) | ]]> `x`"
        cases = [Case(TEXT + str(n), TEXT * 500, "x", {"category": f"{TEXT}{n}"}) for n in range(300)]
        evaluate(name=TEXT, cases=cases, task=str, scorers=[exact])
    """)
    shown = {
        it: project.evalstand("run", "--output", it, "--junit", "out.xml")
        for it in ("terminal", "markdown", "json")
    }
    assert [it.code for it in shown.values()] == [1, 1, 1]
    assert not any(letter in it.text for it in shown.values() for letter in "\x1b\x00")
    markdown = shown["markdown"].out
    assert not any(it in markdown for it in ("<img", "@octocat", "](", "http://", "`x`"))
    assert len(markdown) < 65_536 and len(markdown.split("<details>")[0].splitlines()) <= 20
    assert len(ElementTree.parse(project.path / "out.xml").findall("*/testcase/failure")) == 301
    table = project.evalstand("export", "last", "--format", "csv").out.replace("\x00", "")
    rows = list(csv.reader(io.StringIO(table)))
    assert len(rows) == 301 and not any(cell.startswith("=") for row in rows for cell in row)


def test_the_demo_ends_in_a_verdict_between_two_variants(project, request):
    done = project.evalstand("run", request.config.rootpath / "examples" / "faq_bot")
    assert done.code == 0 and "Improvement: contains rose" in done.out


def test_a_baseline_is_saved_from_a_named_variant_and_gates_every_variant(project):
    project.eval("""
        evaluate(name="e", cases=[Case(f"c{n}", 1, 1) for n in range(20)], scorers=[exact],
                 task=lambda n, by: n * by, variants={"sound": {"by": 1}, "broken": {"by": 2}})
    """)
    project.run()
    saved = project.evalstand("baseline", "save", "variant:sound", "--to", "baseline.json")
    assert "e (sound)" in saved.out and "-k" in saved.err
    both = project.evalstand("run", "--baseline", "baseline.json", "--output", "markdown")
    assert both.code == 1 and "**e (broken)**: Regression" in both.out and "**e (sound)**: Pass" in both.out
    assert project.run("--baseline", "baseline.json", "-k", "sound").code == 0


def test_a_warm_cache_is_no_change_in_cost(project, provider):
    project.eval("""
        from evalstand import llm
        evaluate(name="e", cases=[Case("a", "hi", "hi")], scorers=[exact],
                 task=lambda text: llm.call("gpt-4o-mini", text).text)
    """)
    paid = project.run("--cache", "all").run["usage"]["cost_usd"]
    warm = project.run("--cache", "all", "--baseline", "last")
    cost = warm.json["comparisons"][0]["cost_usd"]
    assert paid > warm.run["usage"]["cost_usd"] == 0
    assert cost["before"] == cost["after"] > 0


def test_a_category_that_is_lost_to_errors_is_not_measured(project):
    project.eval("""
        import os
        cases = [Case(name, name, name, {"category": name[0]}) for name in ("a1", "a2", "b1")]
        evaluate(name="e", cases=cases,
                 task=lambda name: 1 / 0 if name == os.getenv("BAD") else name, scorers=[exact])
    """)
    project.run()
    for bad, code in ("b1", 2), ("a1", 0):
        done = project.run("--baseline", "last", "--max-error-rate", "0.5", env={"BAD": bad})
        assert (done.code, done.json["comparisons"][0]["now_errors"]) == (code, [bad])


def test_a_wide_table_is_drawn_in_parts_that_fit(project):
    project.eval("""
        cases = [Case(name, 1, 1, {"category": name}) for name in "ab"]
        evaluate(name="e", cases=cases, task=int, scorers=[exact] * 12)
    """)
    lines = project.evalstand("run").out.splitlines()
    assert max(map(len, lines)) <= 120 and sum(line.count("1.000 (") for line in lines) == 24


@pytest.mark.parametrize("flag", ["--junit", "--html"])
def test_a_report_never_replaces_an_eval_file(project, flag):
    file = project.eval("evaluate(name='e', cases=[Case('a', 1, 1)], task=int, scorers=[exact])")
    assert project.evalstand("run", flag, file).code == 4 and "evaluate" in file.read_text()


@pytest.mark.parametrize("flags", [[], ["--stop-early"], ["-k", "caf"]])
def test_ids_that_differ_only_in_how_accents_are_encoded_are_one_case(project, flags):
    def declare(accents, task):
        project.eval(f"""
            cases = [Case(f"caf{{accent}}{{n}}", n, n) for accent in {accents!a} for n in range(60)]
            evaluate(name="a", cases=[*cases, Case("z", 0, 0)], task={task}, scorers=[exact])
        """)

    declare(["e\u0301"], "int")
    first = project.run().run["id"]
    declare(["\xe9"], "str")
    assert project.evalstand("rescore", first, "--output", "json").run["total"] == 61
    done = project.run("--baseline", first, *flags)
    (comparison,) = done.json["comparisons"]
    assert (done.code, comparison["added"], comparison["removed"]) == (1, [], []), done
    assert (done.run["total"] < 60) == (flags == ["--stop-early"])
    declare(["\xe9", "e\u0301"], "int")
    assert "duplicate case id" in project.run().out


def test_a_required_improvement_is_not_dropped_because_another_eval_has_a_baseline(project):
    declare = (
        "evaluate(name={!r}, cases=[Case('x', 1, 1)], task=int, scorers=[exact], gate=Gate({}))\n".format
    )
    project.eval(declare("a", ""))
    project.run()
    project.eval(declare("a", "baseline='last'") + declare("b", "require_improvement=True"))
    done = project.run()
    assert done.code == 4 and "the gate of `b` requires an improvement" in done.err, done


@pytest.mark.parametrize(("model", "code"), [("openai/gpt-6-luna", 0), ("gpt-6-sol", 2)])
@pytest.mark.parametrize("runner", ["command", "pytest"])
def test_another_judge_needs_a_new_baseline_but_another_spelling_does_not(
    project, provider, runner, model, code
):
    provider.answer = rated(5)
    project.eval("evaluate(name='e', cases=[Case('a', 'Hi', 'Hi')], task=str, scorers=[exact, accuracy])")
    project.run()
    if runner == "command":
        done = project.run("--baseline", "last", "--judge-model", model)
    else:
        done = project.pytest("--eval-baseline", "last", "--eval-judge-model", model)
    assert (done.code, "save a new baseline" in done.out) == (code, code == 2), done


def test_a_list_of_one_category_is_that_category(project):
    project.eval("""
        cases = [Case("a", 1, 1, {"category": "refunds"}), Case("b", 1, 2, {"category": ["refunds"]})]
        evaluate(name="e", cases=cases, task=int, scorers=[exact], gate=Gate(categories={"refunds": 0.9}))
    """)
    done = project.run()
    assert (done.code, list(done.run["categories"])) == (1, ["refunds"])
