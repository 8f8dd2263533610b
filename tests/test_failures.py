"""From a red run to its causes: `failures`, the summary, one case, and a breakdown."""

import json
import re
import shlex

import pytest
from mock_provider import KEY, Reply
from web import serving

THREE_CAUSES = """
import os, random, uuid
rng = random.Random(7)
KINDS = ["timeout"] * 150 + ["wrong"] * 100 + ["missing"] * 50 + ["fine"] * 200
rng.shuffle(KINDS)

def task(n):
    is_mended = KINDS[n] in os.environ.get("MENDED", "") or n < int(os.environ.get("FROM", 0))
    kind = "fine" if is_mended else KINDS[n]
    if kind == "timeout":
        raise TimeoutError(f"request {uuid.uuid4()} timed out after {rng.random() * 30:.1f} s")
    if kind == "missing":
        return {}[f"sku-{n}"]
    return f"No idea about order #{n}" if kind == "wrong" else f"Order {n} has shipped"

def about(n):
    return {"category": "stock" if KINDS[n] == "missing" else "orders", "shift": n % 3}

cases = [Case(f"c{n}", n, f"Order {n}", metadata=about(n)) for n in range(500)]
evaluate(name="shop", cases=cases, task=task, scorers=[contains])
"""
ANOTHER_MIX = """
import json, random
rng = random.Random(11)
KINDS = ["limit"] * 40 + ["busy"] * 25 + ["json"] * 130 + ["total"] * 70 + ["tool"] * 35 + ["fine"] * 50
rng.shuffle(KINDS)

def call(status, text):
    request = "req_" + "".join(rng.choices("abcdefghijkXYZ0123456789", k=12))
    url = f"https://api.test/v1/users/{rng.randrange(9999)}"
    raise RuntimeError(f"HTTP {status} from {url}: {text} [{request}]")

def task(n):
    if KINDS[n] == "limit":
        call(429, f"rate limit reached for org-{rng.randrange(99)}, retry in {rng.randrange(900)}ms")
    if KINDS[n] == "busy":
        call(503, "the upstream is overloaded")
    if KINDS[n] == "tool":
        with trace("long enough to be stored compressed " * (n % 2 * 200 + 1)):
            pass
        try:
            with trace("charge_card", kind="tool"):
                raise OSError(f"card {n} was declined")
        except OSError:
            pass
    return " " * rng.randrange(9) + "Sure!" if KINDS[n] == "json" else json.dumps({"n": n})

def total(output, input):
    json.loads(output)
    who = rng.choice(["Ada Lovelace", "Bo", "Chen Wei"])
    day, is_fine = f"2026-0{rng.randrange(1, 9)}-11", KINDS[input] == "fine"
    reason = f"the total for {who} is ${rng.random() * 2000:,.2f} on {day}, not '{input} EUR'"
    return Score("total", float(is_fine), passed=is_fine, metadata={"reason": reason})

evaluate(name="bank", cases=[Case(f"c{n}", n) for n in range(350)], task=task, scorers=[total])
"""


def failures(project, *arguments):
    done = project.evalstand("failures", "--output", "json", *arguments)
    assert done.code == 0, done
    return done.json


@pytest.fixture
def shop(project):
    project.eval(THREE_CAUSES)
    return project


def test_three_planted_causes_are_three_groups_wherever_failures_are_shown(shop):
    run = shop.run().run
    groups = failures(shop)["groups"]
    assert [it["count"] for it in groups] == [len(it["cases"]) for it in groups] == [150, 100, 50]
    assert groups[0]["cause"].startswith("TimeoutError: request … timed out after … s, at a_eval.py:")
    assert (groups[1]["scorer"], groups[2]["cause"][:9]) == ("contains", "KeyError:")
    wrong = [it["case_id"] for it in shop.results() if it["status"] == "failed"]
    assert (groups[1]["cases"], [it["case_id"] for it in groups[1]["examples"]]) == (wrong, wrong[:2])
    assert [(it["key"], it["count"], it["cases"]) for it in run["failures"]] == [
        (it["key"], it["count"], it["cases"][:20]) for it in groups
    ]
    for command in (
        ["run"],
        ["run", "-q", "--no-store"],
        ["show"],
        ["show", "--output", "markdown"],
        ["failures"],
    ):
        text = shop.evalstand(*command).out
        assert re.search(r"150 errors.*TimeoutError.*100 failed.*contains.*50 errors.*KeyError", text, re.S)
    assert len(text.splitlines()) < 40
    assert "and 150 results of 2 other causes" in shop.evalstand("failures", "-n", "1").out


def test_another_mix_is_told_apart_too(project):
    project.eval(ANOTHER_MIX)
    project.run()
    groups = failures(project)["groups"]
    assert [it["count"] for it in groups] == [130, 70, 40, 35, 25], [it["cause"] for it in groups]
    assert "JSONDecodeError" in groups[0]["cause"] and "429" in groups[2]["cause"]
    assert groups[3]["tool"] == "charge_card" and "declined" in groups[3]["examples"][0]["tool_error"]


def test_messages_as_services_and_people_write_them_are_grouped_by_what_they_say(project):
    project.eval("""
        import random, uuid
        rng = random.Random(3)
        who = lambda: rng.choice("kim lou max ned oli pam".split())
        body = lambda text: f"Error code: 400 - {dict(error=dict(message=text, param=None))}"
        MESSAGES = {
            "limit": lambda: f"HTTP 429 from https://api.test/{uuid.uuid4()}",
            "down": lambda: f"HTTP 503 from https://api.test/{uuid.uuid4()}",
            "long": lambda: body(f"This model's context is too short for {rng.randrange(9999)} tokens."),
            "flagged": lambda: body("Your prompt was flagged."),
            "plan": lambda: f"user {who()} has no plan",
            "member": lambda: f"{who().title()} is not a member",
            "stream": lambda: f"stream {''.join(rng.choices('ghijklmnop0123', k=7))} was closed",
            "order": lambda: f"订单{rng.randrange(9999)}不存在",
        }

        def task(message):
            raise RuntimeError(message)

        cases = [Case(f"{name}-{n}", say()) for name, say in MESSAGES.items() for n in range(40)]
        evaluate(name="e", cases=cases, task=task, scorers=[exact])
    """)
    project.run()
    groups = failures(project)["groups"]
    assert [(it["count"], len({id.split("-")[0] for id in it["cases"]})) for it in groups] == [(40, 1)] * 8
    assert "HTTP 429 from …" in groups[0]["cause"] and "订单…不存在" in groups[7]["cause"]


def test_the_loop_holds_with_several_evals_a_rerun_and_a_broken_file(project):
    source = (
        'evaluate(name="{0}", cases=[Case("{0}1", 1, "2"), Case("{0}2", 2, "2")], task=str, scorers=[exact])'
    )
    project.eval(source.format("a"))
    project.eval(source.format("b"), name="b_eval.py")
    whole = project.run("--repeat", "3").json["runs"][0]
    assert " --repeat 3 " in whole["failures"][0]["rerun"]
    for name in ("a1", "b1", "a1[repeat=2]"):
        shown = project.evalstand("show", f"last:{name}", "--output", "json").json
        assert [it["case_id"] for it in shown["results"]] == [name[:2]] * 3
    assert project.run("--case", "a2").code == 0
    assert f"evalstand failures {whole['id']}" in project.evalstand("failures").out
    for paths in ([], ["b_eval.py"]):
        project.eval("def (", name="b_eval.py")
        assert project.run(*paths).code == 2 and failures(project)["unloaded"] == ["b_eval.py"]
        assert "could not load b_eval.py" in project.evalstand("failures").out
        project.run("a_eval.py")
        assert failures(project)["unloaded"] == []


def test_only_a_value_in_which_failures_gather_is_pointed_out(shop):
    shop.run()
    found = failures(shop)
    (stock,) = found["groups"][2]["gatherings"]
    assert [stock[it] for it in ("value", "failed", "cases", "other_failed")] == ["stock", 50, 50, 0]
    assert "shift" not in json.dumps(found)
    assert "in category=stock: 50 of 50 cases" in shop.evalstand("failures").out


def test_groups_are_new_or_grew_against_a_baseline(shop):
    before = shop.run(env={"MENDED": "timeout missing", "FROM": "250"}).run
    assert shop.evalstand("baseline", "save", before["id"], "--to", "baseline.json").code == 0
    expected = [("new", 0), ("grew", before["failed"]), ("new", 0)]

    def changes(groups):
        return [(it["baseline"]["change"], it["baseline"]["case_count"]) for it in groups]

    shop.run()
    assert failures(shop)["groups"][0]["baseline"] is None
    for baseline in (before["id"], "last", "baseline.json"):
        assert changes(failures(shop, "--baseline", baseline)["groups"]) == expected
    # As in CI, where only the file is at hand.
    gated = shop.run("--baseline", "baseline.json", "--db", "other.sqlite", "--settle", "1").run
    assert changes(gated["failures"]) == changes(failures(shop, "--db", "other.sqlite")["groups"]) == expected
    assert shop.evalstand("failures", before["id"], "--baseline", "last").code == 4


def test_the_command_of_a_group_reruns_just_its_cases(project):
    project.eval(THREE_CAUSES, name="my evals/a_eval.py")
    project.run("--db", "the runs.sqlite")
    group = failures(project, "--db", "the runs.sqlite")["groups"][2]
    again = project.evalstand(*shlex.split(group["rerun"])[1:], "--output", "json").run
    assert (again["total"], again["picked"], again["failures"][0]["key"]) == (50, True, group["key"])


def test_a_key_filters_the_results_of_the_web_api(shop):
    group = shop.run().run["failures"][2]
    with serving(shop) as server:
        page = server.api(f"/runs/last/results?cause={group['key']}&sort=case&limit=20")
    assert (page["total"], [it["case_id"] for it in page["results"]]) == (50, group["cases"])


def test_every_run_of_the_last_command_is_read_and_a_missed_threshold_is_named(project):
    assert project.evalstand("failures").code == 4
    project.eval("""
        evaluate(name="red", cases=[Case("a\\x1b[2J", "\\x1b[2J", 2)], task=str, scorers=[exact])
        evaluate(name="low", cases=[Case("a", 1)], task=str, scorers=[lambda output: 0.2],
                 gate=Gate(threshold=0.5))
        evaluate(name="green", cases=[Case("a", "x", "x")], task=str, scorers=[exact])
    """)
    assert [len(it["failures"]) for it in project.run().json["runs"]] == [1, 0, 0]
    found = failures(project)
    assert ([it["eval"] for it in found["runs"]], len(found["groups"])) == (["red", "low", "green"], 1)
    text = project.evalstand("failures").out
    assert "has the lowest scores" in text and "0.2" in text and "\x1b" not in text


def themes(request):
    ids = [json.loads(line)["case_id"] for line in request.prompt.splitlines()]
    return {
        "themes": [
            {"name": "Rare \x1b[2J", "cases": [*ids[:2], ids[0], "c-made-up"], "count": 99},
            {"name": "Common", "cases": ids[1:]},
            {"name": "Invented", "cases": ["nobody"]},
        ]
    }


def test_a_model_names_themes_and_its_citations_are_checked_and_counted(shop, provider):
    provider.answer = themes
    shop.run()
    assert "explanation" not in failures(shop)["groups"][0] and provider.requests == []
    for group in failures(shop, "--explain")["groups"]:
        it = group["explanation"]
        assert (it["cases_read"], it["unknown_ids"]) == (min(60, group["count"]), 2)
        assert [theme["count"] for theme in it["themes"]] == [it["cases_read"] - 2, 2]
        assert {id for theme in it["themes"] for id in theme["cases"]} <= set(group["cases"])
    assert "No idea about order" in provider.requests[1].prompt
    text = shop.evalstand("failures", "--explain").out
    assert "in the words of the model gpt-6-luna" in text and "3 from the cache" in text
    assert len(provider.requests) == 3 and [it for it in ("\x1b", "Invented") if it in text] == []


def test_explaining_obeys_the_budget_and_a_useless_reply_is_an_error_that_is_not_kept(shop, provider):
    shop.run()
    provider.answer = "I cannot tell."
    done = shop.evalstand("failures", "--explain")
    assert done.code == 2 and "cited none" in done.err and "150 errors" in done.out
    provider.answer = lambda it: Reply(json.dumps(themes(it)).replace("Common", KEY), input_tokens=10**7)
    done = shop.evalstand("failures", "--explain", "--budget", "0.05", "--output", "json")
    assert (done.code, len(provider.requests), "budget" in done.err) == (2, 4, True), done
    assert [len(it["explanation"]["themes"]) for it in done.json["groups"]] == [2, 0, 0]
    assert KEY not in done.text


def test_one_case_is_shown_with_its_repeats_side_by_side(project):
    project.eval("""
        answers = iter(["yes", "no", "yes"] + ["long " * 5000] * 3)
        evaluate(name="e", cases=[Case("a:b", "Well?", "yes"), Case("a", "Other", "yes")], repeat=3,
                 task=lambda question, **_: next(answers), scorers=[exact], variants={"v:1": {}})
    """)
    run = project.run("--concurrency", "1").run["id"]
    for name in (run, "last", "variant:v:1"):
        shown = project.evalstand("show", f"{name}:a:b", "--output", "json").json
        assert [it["output"] for it in shown["results"]] == ["yes", "no", "yes"]
    text = project.evalstand("show", "last:a:b").out
    assert "passed in repeat 1, 3" in text and "failed in repeat 2" in text and "Other" not in text
    assert len(project.evalstand("show", "last:a").out) < 4000
    assert project.evalstand("show", "last:a", "--full").out.count("long") >= 15_000
    missing = project.evalstand("show", "last:a:c")
    assert missing.code == 4 and "did you mean `a:b`" in missing.err
    assert "no run `nope`" in project.evalstand("show", "nope:a").err


def test_figures_by_a_key_are_those_that_a_category_gets(project):
    project.eval("""
        def about(n):
            return {"category": n % 11, "tags": ["all", f"t{n % 2}"]} if n else {}
        cases = [Case(f"c{n}", n, n if n % 3 else -1, metadata=about(n)) for n in range(40)]
        evaluate(name="e", cases=cases, task=lambda n: n // (n != 7), scorers=[exact], repeat=2)
    """)
    run = project.run().run
    by = project.evalstand("show", "--by", "category", "--output", "json").json
    assert (by["values"], by["without"]["failed"]) == (run["categories"], 2)
    assert list(by["values"]) == [str(n) for n in range(11)]
    rows = re.findall(r"^  (\S+) +(\d+) ", project.evalstand("show", "--by", "tags").out, re.M)
    assert rows == [("all", "78"), ("t0", "38"), ("t1", "40"), ("(none)", "2")]
    wrong = project.evalstand("show", "--by", "tag")
    assert wrong.code == 4 and "did you mean `tags`" in wrong.err
    assert len(project.evalstand("export", "--status", "failed,error").out.splitlines()) == 30
    assert len(project.evalstand("export", "--status", "error", "--format", "csv").out.splitlines()) == 3


def test_the_skills_commands_lead_from_red_to_green(shop):
    (shop.path / ".claude").mkdir()
    assert shop.evalstand("init", "--skill").code == 0
    skill, twin = (shop.path / home / "skills/evalstand/SKILL.md" for home in (".agents", ".claude"))
    text = skill.read_text()
    assert text == twin.read_text() and text.startswith("---\nname: evalstand\n") and "Never weaken" in text
    codes, env = [], {}
    for step in re.findall(r"^\d\. (?:`evalstand (.*?)`)?", text, re.M):
        if not step:
            env = {"MENDED": "timeout wrong missing"}
            continue
        done = shop.evalstand(*step.replace("RUN:CASE", "last:c0").split(), env=env)
        codes.append(done.code)
        assert len(done.out) < 4000, done
    assert codes == [2, 0, 0, 0, 0, 0] and "improve" in done.out.lower(), done
    skill.write_text("mine")
    assert (shop.evalstand("init", "--skill").code, skill.read_text()) == (0, "mine")


def test_the_groups_of_real_trajectories_name_tools(project, public_data):
    changing = ["book_reservation", "cancel_reservation", "send_certificate"]
    changing += [f"update_reservation_{it}" for it in ("baggages", "flights", "passengers")]
    scorer = json.dumps({"tool_calls": {"order": "any", "only": changing, "failed": "^Error"}})
    project.evalstand("score", public_data / "taubench/trajectories.jsonl", "--scorer", scorer)
    groups = failures(project)["groups"]
    assert sum(it["count"] for it in groups) == 69 and len(groups) <= 15
    assert all(it["tool"] in changing and it["tool"] in it["cause"] for it in groups)
    assert "Airline Agent Policy" not in json.dumps(groups)
