"""`dataset generate` and `dataset add --failed`: a golden set grows from documents and from failures."""

import json
import re
import signal
import sys
import threading

import pytest
from mock_provider import Reply


@pytest.fixture
def docs(project, provider):
    """A long document and two short ones, and a model that asks about the passage's first fact."""
    sections = [f"# Part {n}\n\nFact {n} is\nwrapped here. {'Filler follows. ' * 20}" for n in range(10)]
    project.write("docs/long.md", "\n\n".join(sections))
    project.write("docs/short.txt", "Fact 20 is wrapped here.")
    project.write("docs/more/deep.md", "Fact 30 is wrapped here.")
    project.write("docs/logo.svg", "Fact 40 is wrapped here.")
    provider.answer = honest


def honest(request):
    fact, taken = re.search(r"Fact \d+", request.prompt)[0], request.prompt.count("\n- ")
    return {"question": f"Tell {fact.lower()}, way {taken}?", "answer": 7, "quote": f"{fact} is wrapped"}


def generate(project, count, *arguments, to="golden.jsonl"):
    return project.evalstand(
        "dataset", "generate", "docs", "--to", to, "--count", count, "--model", "gpt-6-luna", *arguments
    )


def rows(project, name="golden.jsonl"):
    return [json.loads(line) for line in (project.path / name).read_text().splitlines()]


def summary(project, name):
    return project.evalstand("dataset", "summary", name, "--output", "json").json


def test_cases_are_spread_over_the_documents_and_marked(project, provider, docs):
    done = generate(project, 4)
    assert done.code == 0 and "Added 4 cases from 3 documents" in done.out, done
    assert sorted(it["source"] for it in rows(project)) == ["long.md", "long.md", "more/deep.md", "short.txt"]
    for it in rows(project):
        assert it["passage"] in (project.path / "docs" / it["source"]).read_text()
        assert (it["expected"], it["generated_by"]) == ("7", "gpt-6-luna")
    assert "4 model-written" in project.evalstand("dataset", "summary", "golden.jsonl").out
    assert generate(project, 4, to="again.jsonl").code == 0
    assert rows(project, "again.jsonl") == rows(project) and len(provider.requests) == 4


@pytest.mark.parametrize("name", ["g.csv", "g.yaml", "g.json", "g.xlsx", "g.jsonl"])
def test_a_file_keeps_what_it_held_and_grows_with_new_questions(project, docs, name):
    project.evalstand("dataset", "add", name, "--id", "own", "--input", "Mine?")
    for _ in range(2):
        done = generate(project, 9, "--output", "json", to=name)
        assert (done.code, done.json["dropped"]) == (0, {}), done
    found = summary(project, name)
    assert (found["total"], found["model_written"], found["duplicate_inputs"]) == (19, 18, [])


def test_what_does_not_hold_up_is_dropped_and_counted(project, provider, docs):
    project.write("golden.jsonl", '{"id": "own", "question": "What is known?"}\n')
    good = {"question": "New?", "answer": "Yes", "quote": "wrapped here"}
    provider.script(
        good | {"quote": "never written"},
        good | {"question": "what is KNOWN"},
        "No JSON",
        good | {"quote": " "},
    )
    provider.answer = lambda request: good
    done = generate(project, 2, "--concurrency", 1, "--output", "json")
    assert done.code == 2 and "Only 1 of 2" in done.err
    assert done.json["dropped"] == {"quote_not_found": 1, "duplicate": 2, "unreadable": 2}
    assert [it["question"] for it in rows(project)] == ["What is known?", "New?"]
    provider.answer = honest
    assert generate(project, 2, "--output", "json").json["dropped"].get("unreadable") is None


def test_the_budget_stops_it_and_what_was_made_stays(project, provider, docs):
    provider.answer = lambda request: Reply(json.dumps(honest(request)), input_tokens=10_000_000)
    done = generate(project, 10, "--budget", 0.01, "--concurrency", 1)
    assert done.code == 2 and "budget" in done.err
    assert len(rows(project)) == len(provider.requests) == 1


def test_a_refused_key_stops_it(project, provider, docs):
    provider.answer = lambda request: Reply("Bad key", status=401)
    done = generate(project, 10, "--concurrency", 1)
    assert (done.code, len(provider.requests)) == (2, 1)
    assert not (project.path / "golden.jsonl").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_an_interrupt_keeps_what_was_made(project, provider, docs):
    hangs = threading.Event()

    def answer(request):
        if len(provider.requests) < 3:
            return honest(request)
        hangs.set()
        return Reply(delay=30)

    provider.answer = answer
    process = project.start("dataset", "generate", "docs", "--to", "golden.jsonl", "--concurrency", "1")
    assert hangs.wait(60)
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=60)
    assert (process.returncode, len(rows(project))) == (130, 2)


def test_bad_input_is_refused_before_any_call(project, provider):
    assert "there is nothing at docs" in generate(project, 1).err
    project.write("docs/a.pdf", "x")
    assert "has no text" in generate(project, 1).err
    project.write("docs/a.md", "Some text.")
    project.write("broken.jsonl", "{")
    assert [generate(project, 1, to=it).code for it in ("broken.jsonl", "a.docx")] == [4, 4]
    assert generate(project, 0).code == 4 and not provider.requests


@pytest.mark.parametrize("name", ["golden.csv", "golden.jsonl"])
def test_the_failures_of_a_log_are_added_once(project, name):
    log = [{"id": f"t{n}", "question": f"Q{n % 6}", "response": "{}" if n % 2 else "no"} for n in range(8)]
    log[4]["team"] = "north"
    project.write("traffic.jsonl", "\n".join(map(json.dumps, log)) + "\nnot json")
    project.evalstand("score", "traffic.jsonl", "--scorer", "valid_json")
    project.evalstand("dataset", "add", name, "--id", "t4", "--input", "Q2")
    add = ["dataset", "add", name, "--from", "last", "--failed", "--category", "live", "--output", "json"]
    done = project.evalstand(*add)
    assert done.code == 0, done
    assert (done.json["added"], done.json["skipped"], done.json["errors"]) == (["t0", "t4-2"], 2, 1)
    assert (summary(project, name)["total"], summary(project, name)["categories"]) == (3, {"live": 2})
    before = (project.path / name).read_bytes()
    assert project.evalstand(*add).json["added"] == []
    assert (project.path / name).read_bytes() == before


def test_failures_are_added_all_or_none(project):
    project.eval("""
        cases = [Case(input=it, expected="x") for it in ("text", {"a": 1}, "x")]
        evaluate(name="a", cases=cases, task=str, scorers=[exact], repeat=2)
    """)
    project.run()
    done = project.evalstand("dataset", "add", "a.csv", "--from", "last", "--failed")
    assert done.code == 4 and not (project.path / "a.csv").exists()
    done = project.evalstand("dataset", "add", "golden.jsonl", "--from", "last", "--failed")
    assert "Added 2 cases" in done.out
    assert [(it["input"], it["expected"]) for it in rows(project)] == [("text", "x"), ({"a": 1}, "x")]
    assert "--failed" in project.evalstand("dataset", "add", "a.csv", "--from", "last").err
    assert project.evalstand("dataset", "add", "a.csv", "--failed").code == 4


@pytest.mark.parametrize("name", ["golden.csv", "golden.jsonl"])
def test_failures_that_share_a_question_are_told_apart(project, name):
    lines = ["A costs 1,1,10:01", "B costs 1,1,10:02", "B costs 1,2,10:03", "B costs 1,2,10:04"]
    project.write("c.csv", "question,context,expected,time\n" + "".join(f"Price?,{it}\n" for it in lines))
    project.eval("evaluate(name='a', cases='c.csv', task=str, scorers=[exact])")
    project.run()
    add = ["dataset", "add", name, "--from", "last", "--failed", "--output", "json"]
    assert [project.evalstand(*add).json["skipped"] for _ in range(2)] == [1, 4]


def test_a_text_does_not_join_rows_of_objects_until_its_place_is_named(project, provider, docs):
    project.write("golden.jsonl", '{"inputs": {"question": "Q"}, "outputs": {"answer": "A"}}\n')
    add = ["dataset", "add", "golden.jsonl", "--input", "New", "--expected", "Yes"]
    flags = []
    for flag, path in [("--input-column", "inputs.question"), ("--expected-column", "outputs.answer")]:
        for done in (project.evalstand(*add, *flags), generate(project, 1, *flags)):
            assert done.code == 4 and f'{flag} "{path}"' in done.err, done
        flags += [flag, path]
    assert not provider.requests and project.evalstand(*add, *flags).code == 0
    assert rows(project)[1:] == [{"inputs": {"question": "New"}, "outputs": {"answer": "Yes"}}]


def test_a_sign_makes_another_question(project, provider, docs):
    questions = ["What is C++?", "What is C#?", "Is it 1.5?", "Is it 15?"]
    provider.script(*({"question": it, "answer": "Yes", "quote": "wrapped here"} for it in questions))
    assert generate(project, 4, "--concurrency", 1).code == 0
    assert [it["input"] for it in rows(project)] == questions


def test_advice_fits_the_kind_of_file(project, docs):
    (project.path / "docs/bad.txt").write_bytes(b"caf\xe9 au lait")
    message = generate(project, 1).err
    assert "as UTF-8" in message and "Excel" not in message
    assert "parquet" not in project.evalstand("dataset", "add", "--help").out
