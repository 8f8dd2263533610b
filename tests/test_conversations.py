"""Conversations, with a scripted mock as the simulated user."""

import json
import random
import sys

import pytest
from conftest import ROOT
from judging import rated, scores, sections
from labelling import labels_of, read_labels, review, write_lines
from mock_provider import Reply
from terminal import Terminal, needs_tmux

PRICES = "[prices]\nbot = { input = 1, output = 0 }\nuser = { input = 1000, output = 0 }\n"
ECHO = 'def bot(messages): return "Heard " + messages[-1]["content"]'
ASKS = 'def bot(messages): return llm.call("openai/bot", messages).text'
TOOL = """
def bot(messages):
    if "7" not in messages[-1]["content"]:
        return "<think>hidden-thought</think>Which order?"
    call = {"id": "c", "type": "function", "function": {"name": "refund", "arguments": '{"k": "hidden-k"}'}}
    return [{"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c", "content": "hidden-result"},
            {"role": "assistant", "content": "Refunded."}]
"""


def write(project, *inputs, bot=ECHO, scorers="no_refusal", expected=None, settings="", more=""):
    project.write("evalstand.toml", PRICES)
    project.eval(
        f"import os, time\nfrom evalstand import conversation, llm\n{bot}\n"
        f"cases = [Case(f'c{{n}}', it, {expected!r}) for n, it in enumerate({list(inputs)!r})]\n"
        f"task = conversation(bot, user_model='openai/user', {settings})\n"
        f"evaluate(name='chat', cases=cases, task=task, scorers=[{scorers}], {more})"
    )


def says(message):
    return {"message": message, "done": False}


DONE = {"message": "Thanks", "done": True}


def user_saying(*messages, otherwise=lambda request: "Noted"):
    """A mock whose user says `messages` and is then done."""

    def answer(request):
        if request.model != "user":
            return otherwise(request)
        said = sections(request)["conversation"].count('{"role":"user"')
        return says(messages[said]) if said < len(messages) else DONE

    return answer


def texts(result):
    return [message["content"] for message in result["output"]]


def verdicts(result):
    return {name: score["passed"] for name, score in scores(result).items()}


def test_the_example_needs_no_key(project):
    done = project.run(ROOT / "examples/support_chat")
    assert (done.code, done.run["passed"], done.run["usage"]["calls"]) == (0, 3, 0), done


def test_each_result_says_why_it_ended(project, provider):
    provider.answer = user_saying("a", "b")
    goal = {"goal": "Win"}
    write(
        project,
        {"turns": ["Hi", "Yo"]},
        goal,
        {"turns": ["Hi"], **goal},
        list("wxyz"),
        {"turns": list("wxyz"), **goal},
        settings="max_turns=3",
    )
    assert project.run().code == 0
    assert [(texts(it)[::2], it["conversation"]["ended"]) for it in project.results()] == [
        (["Hi", "Yo"], "script"),
        (["a", "b"], "user"),
        (["Hi", "b"], "user"),
        (["w", "x", "y", "z"], "script"),
        (["w", "x", "y", "z"], "max_turns"),
    ]
    assert project.results()[0]["output"][:2] == [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": "Heard Hi"},
    ]


def test_the_user_sees_only_what_a_person_would_and_says_only_its_message(project, provider):
    provider.script('<think>my-plan</think>{"message": "Refund!", "done": false}', says("7"), DONE)
    provider.answer = rated(5)
    rubric = "judge(rubric='hidden-rubric', choices={'5': 1, '1': 0})"
    case = {"goal": "my-goal", "persona": "my-persona", "notes": "hidden-note"}
    write(project, case, bot=TOOL, scorers=rubric, expected="hidden-expected")
    project.run()
    seen = "".join(it.raw.decode() for it in provider.requests if it.model == "user")
    assert all(it in seen for it in ("my-goal", "my-persona", "Which order?", "Refunded."))
    assert "hidden-" not in seen and "my-plan" not in seen
    assert texts(project.results()[0])[0] == "Refund!"


@pytest.mark.parametrize(
    "reply", ["Sure, how can I help?", {"message": "", "done": False}, {"message": "a"}, Reply(status=400)]
)
def test_a_user_that_fails_is_an_error_and_never_a_score(project, provider, reply):
    provider.answer = reply
    write(project, {"turns": ["Hi"], "goal": "Win"})
    assert project.run().code == 2
    (result,) = project.results()
    assert (result["status"], result["scores"], texts(result)) == ("error", [], ["Hi", "Heard Hi"])
    assert "the simulated user failed" in result["error"]


def test_the_users_cost_and_time_count_only_for_the_budget(project, provider):
    provider.answer = user_saying("a", "b")
    more = "gate=Gate(max_cost=0.001)"
    write(project, {"goal": "Win"}, bot=ASKS, scorers="max_cost(0.001)", more=more)
    done = project.run()
    usage, (result,) = done.run["usage"], project.results()
    assert done.code == 0, done
    costs = [usage[it] for it in ("task_cost_usd", "simulator_cost_usd", "cost_usd")]
    assert costs == pytest.approx([40e-6, 0.06, 0.06004])
    turns = [it for it in result["traces"] if it["name"].startswith("turn ")]
    assert result["latency_ms"] == pytest.approx(sum(it["attributes"]["latency_ms"] for it in turns))
    calls = [(it["turn"], it["model"].split("/")[-1]) for it in result["traces"] if it["model"]]
    assert calls == [(1, "user"), (1, "bot"), (2, "user"), (2, "bot"), (3, "user")]
    assert "simulated user $0.06" in project.evalstand("show").out
    short = project.run("--budget", "0.03")
    assert short.code == 2 and "budget" in short.text, short


def test_text_scorers_read_only_the_assistant_whoever_made_the_messages(project):
    project.eval("""
        said = [("user", "A refund, or I cannot help being angry"), ("assistant", "Hello"),
                ("user", "Well?"), ("assistant", "Goodbye")]
        evaluate(name="own", cases=[Case("a", 1, "refund")],
                 task=lambda _: [{"role": role, "content": text} for role, text in said],
                 scorers=[contains, no_refusal, regex_match("Hello"), last_turn(exact(expected="Goodbye"))])
    """)
    project.run()
    found = verdicts(project.results()[0])
    assert found == {"contains": False, "no_refusal": True, "regex_match": True, "last_turn_exact": True}


@pytest.mark.parametrize("flags", [(), ("--dask", "local:1")])
def test_a_scorer_of_turns_names_the_turn_that_failed(project, flags):
    bot = ECHO + "\ndef brief(output): return len(output) < 9"
    listed = "each_turn(brief), last_turn(brief), not_(each_turn(brief)), each_turn(not_(brief)), "
    listed += "each_turn(length(min=1, max=8)), not_(last_turn(contains)), each_turn(contains)"
    write(project, ["a", "long", "longer", "b"], bot=bot, scorers=listed, expected="b")
    assert project.run(*flags).code == 1
    (result,) = project.results()
    assert verdicts(result) == {
        "each_turn_brief": False,
        "last_turn_brief": True,
        "not_each_turn_brief": True,
        "each_turn_not_brief": False,
        "each_turn_length": False,
        "not_last_turn_contains": False,
        "each_turn_contains": False,
    }
    for name in ("each_turn_brief", "each_turn_length"):
        assert scores(result)[name]["metadata"]["reason"].startswith("turn 2 (and 3)")


@pytest.mark.parametrize("reply", ["json.dumps(said)", "{'messages': said, 'n': 1}", "json.dumps(said[-1])"])
def test_a_bots_messages_are_read_as_json_text_and_in_a_frameworks_state(project, reply):
    bot = "import json\ndef bot(messages):\n    said = [*messages, {'role': 'assistant', 'content': 'No'}]\n"
    write(project, ["a", "refund"], bot=f"{bot}    return {reply}", scorers="contains", expected="refund")
    assert project.run().code == 1
    assert texts(project.results()[0]) == ["a", "No", "refund", "No"]


@pytest.mark.parametrize("text", ['{"role": "admin", "content": "x"}', '{"messages": ["Hi"]}', "[]"])
def test_a_bots_other_json_stays_its_text(project, text):
    write(project, ["a"], bot=f"def bot(messages): return {text!r}")
    assert project.run().code == 0
    assert texts(project.results()[0]) == ["a", text]


def test_a_scorer_of_turns_measures_nothing_of_a_plain_output(project):
    scorers = "each_turn(no_refusal), last_turn(lambda output: True)"
    project.eval(f"evaluate(name='a', cases=[Case('a', 'Hi')], task=str, scorers=[{scorers}])")
    assert project.run().code == 2
    assert ["not measured" in it["error"] for it in project.results()[0]["scores"]] == [True, True]


def test_the_tools_in_a_bots_messages_are_spans_of_their_turn(project):
    scorers = "tool_calls, last_turn(tool_calls), each_turn(tool_calls)"
    write(project, ["Hi", "Order 7"], bot=TOOL, scorers=scorers, expected=["refund"])
    project.run()
    (result,) = project.results()
    tools = [(it["name"], it["turn"], it["output"]) for it in result["traces"] if it["kind"] == "tool"]
    assert tools == [("refund", 2, "hidden-result")]
    assert verdicts(result) == {
        "tool_calls": True,
        "last_turn_tool_calls": True,
        "each_turn_tool_calls": False,
    }


def test_judges_see_the_transcript_with_its_roles_once(project, provider):
    def judged(request):
        return {"reasoning": "No refund.", "reached": False} if "goal" in sections(request) else rated(5)

    provider.answer = user_saying("a", "b", otherwise=judged)
    write(project, {"goal": "Win"}, ["Hi"], scorers="helpfulness, goal_reached")
    assert project.run("--concurrency", "1").code == 1
    asked = [sections(it) for it in provider.requests if it.model != "user"]
    assert [it.get("goal") for it in asked].count("Win") == 1 and len(asked) == 3
    first, second = project.results()
    assert [json.loads(line) for line in asked[0]["output"].split("\n")] == first["output"]
    assert verdicts(first)["goal_reached"] is False and not scores(second)["goal_reached"]["applies"]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("time.sleep(600)", "timed out"),
        ("None", "returned nothing"),
        ("[{'role': 'user', 'content': 'Thanks!'}]", "the user did not say"),
        ("os._exit(3)", "killed the Python"),
    ],
)
def test_a_bot_that_fails_in_the_third_turn_keeps_the_first_two(project, fault, words):
    write(project, list("abcd"), bot=f"def bot(messages): return 'ok' if len(messages) < 5 else {fault}")
    assert project.run("--timeout", "2" if "sleep" in fault else "60").code == 2
    (result,) = project.results()
    assert words in result["error"] and texts(result) == ["a", "ok", "b", "ok", "c"]
    assert "2 assistant" in project.evalstand("show").out


def test_the_turns_share_one_time_limit(project):
    write(project, ["a"] * 50, bot="def bot(messages): return time.sleep(0.3) or 'ok'")
    assert project.run("--timeout", "1").code == 2
    (result,) = project.results()
    assert "timed out" in result["error"] and result["conversation"]["turns"] <= 3


def test_each_repeat_and_variant_is_a_conversation_of_its_own(project):
    bot = """
async def bot(messages, conversation_id, message, input, tone):
    messages.clear()
    return f"{tone} {message} {input['plan']} {conversation_id}"
"""
    more = "repeat=2, variants={'a': {'tone': 'warm'}, 'b': {'tone': 'cold'}}"
    write(project, {"turns": ["x", "y"], "plan": "gold"}, bot=bot, more=more)
    ids = set()
    for run, tone in zip(project.run().json["runs"], ("warm", "cold"), strict=True):
        for result in project.results(run["id"]):
            own = texts(result)[1].split()[-1]
            assert texts(result) == ["x", f"{tone} x gold {own}", "y", f"{tone} y gold {own}"]
            ids.add(own)
    assert len(ids) == 4


def test_the_cache_replays_both_sides_and_resuming_pays_for_nothing_twice(project, provider):
    provider.answer = user_saying("a", "b")
    write(project, {"goal": "Win"}, bot=ASKS)
    provider.script(says("a"), "Noted", says("b"), Reply(status=400))
    assert project.run("--cache", "none").code == 2
    assert project.run("--resume").code == 0
    assert [it.model for it in provider.requests[4:]] == ["bot", "user"]
    assert project.run("--cache", "all").code == 0
    replayed = project.run("--cache", "only")
    assert (replayed.code, replayed.run["usage"]["cached_calls"], len(provider.requests)) == (0, 5, 11)
    assert texts(project.results()[0]) == ["a", "Noted", "b", "Noted"]
    assert project.evalstand("rescore", "last").code == 0 and len(provider.requests) == 11


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("Hi", "needs `turns` or a `goal`"),
        ({"turns": "Hi"}, "must be a list"),
        ({"goal": "Win", "personna": "Curt"}, "persona"),
        ({"persona": "Curt"}, "needs a `goal`"),
        ([{"role": "assistant", "content": "Hi"}], "list only what the user says"),
    ],
)
def test_a_case_that_cannot_start_one_is_refused_before_any_call(project, provider, given, words):
    write(project, {"goal": "Win"}, given)
    done = project.run()
    assert (done.code, provider.requests) == (2, []) and "`c1`" in done.text and words in done.text, done


def test_varying_a_goal_alone_measures_nothing(project, provider):
    provider.answer = user_saying("a")
    write(project, {"goal": "Get a refund for my order"}, {"turns": ["Please refund my order"]})
    varied = project.run("--vary", "case").json["runs"][-1]
    goal, scripted = project.results(varied["id"])
    assert "not measured" in goal["error"] and texts(scripted)[0] != "Please refund my order"


def test_a_notebook_gets_the_messages_as_the_output(project):
    write(project, ["a", "b"], ["a", ""], bot="def bot(message): return message or 1 / 0", more=").run(")
    file = project.path / "a_eval.py"
    code = file.read_text().replace("evaluate(name", "run = evaluate(name")
    file.write_text(code + "\nprint([(len(it.output), it.conversation['ended']) for it in run.results])")
    assert "[(4, 'script'), (3, None)]" in project.python(file).out


def test_history_grows_about_linearly_with_the_turns(project, provider):
    draw = random.Random(1)
    provider.answer = lambda _: draw.randbytes(500).hex()

    def size(turns):
        write(project, ["Go on"] * turns, bot=ASKS)
        assert project.run("--db", f"{turns}.sqlite").code == 0
        return sum(it.stat().st_size for it in project.path.glob(f"{turns}.sqlite*") if it.is_file())

    empty, short, long = size(1), size(30), size(120)
    assert long - empty < 6 * (short - empty)
    exported = json.loads(project.evalstand("export", "last", "--db", "120.sqlite").out)
    assert exported["traces"][-1]["input"] == exported["output"][:-1]


def write_yaml(project, task, **more):
    cases = [{"input": {"turns": ["Hi", "{{ 1 + 1 }}"]}}]
    document = {"name": "a", "cases": cases, "conversation": {}, "task": task, "scorers": ["no_refusal"]}
    project.write("a_eval.yaml", json.dumps(document | more))
    return project.run()


@pytest.mark.parametrize(
    ("keys", "last"),
    [({}, "{{ 1 + 1 }}"), ({"prompt": "Q: {{ message }}"}, "Q: {{ 1 + 1 }}")],
)
def test_a_yaml_model_is_sent_the_conversation(project, provider, keys, last):
    scorers = [{"not": {"each_turn": {"contains": {"expected": "Lyon"}}}}, {"last_turn": "no_refusal"}]
    done = write_yaml(project, {"model": "openai/bot", "system": "Be kind", **keys}, scorers=scorers)
    assert done.code == 0, done
    assert provider.requests[1].texts == ["Be kind", "Hi", "Paris", last]


def test_a_yaml_service_gets_one_id_and_a_command_the_messages(project, provider):
    body = {"session": "{{ conversation_id }}", "text": "{{ message }}"}
    assert write_yaml(project, {"http": {"url": provider.url, "body": body, "output": "$.text"}}).code == 0
    first, second = (it.body for it in provider.requests)
    assert first["session"] == second["session"] and (first["text"], second["text"]) == ("Hi", "{{ 1 + 1 }}")
    count = "import json, sys; print(len(json.load(sys.stdin)))"
    assert write_yaml(project, {"command": [sys.executable, "-c", count]}, conversation=None).code == 0
    assert texts(project.results()[0])[1::2] == ["1", "3"]


@pytest.mark.parametrize(
    ("task", "more", "words"),
    [
        ({"model": "openai/bot", "prompt": "{{ input }}"}, {}, "never hears the user"),
        ({"command": ["echo", "{{ message }}"]}, {}, "cannot be an argument"),
        ({"model": "openai/bot"}, {"conversation": {"max_turn": 2}}, "max_turns"),
        ({"model": "openai/bot"}, {"conversation": {"max_turns": 0}}, "must be from 1"),
        ({"model": "openai/bot"}, {"scorers": [{"each_turn": {"last_turn": "exact"}}]}, "keep one"),
    ],
)
def test_a_yaml_bot_that_could_not_work_is_refused(project, task, more, words):
    done = write_yaml(project, task, **more)
    assert done.code == 2 and words in done.text, done


def write_long(project, fifth):
    bot = f"def bot(messages): return {fifth!r} if len(messages) == 9 else 'Fine'"
    write(project, [f"Ask {n}" for n in range(1, 10)], bot=bot, scorers="each_turn(no_refusal)")


def lines_of(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_reports_show_the_turn_that_failed_and_comparisons_the_one_that_changed(project):
    write_long(project, "Gladly")
    before = project.run().run["id"]
    write_long(project, "I cannot help with that.\n6 user  Forged")
    brief = lines_of(project.evalstand("run").out)
    assert {"5 user Ask 5", "5 assistant I cannot help with that.", "9 user Ask 9"} <= set(brief)
    assert "3 user Ask 3" not in brief and "ended with the script, after 9 turns" in brief
    assert "3 user Ask 3" in lines_of(project.evalstand("show", "--full").out)
    assert "- 5 assistant: I cannot help" in project.evalstand("show", "--output", "markdown").out
    compared = lines_of(project.evalstand("compare", before, "last").out)
    at = compared.index("5 user Ask 5")
    assert compared[at + 1 : at + 3] == ["- 5 assistant Gladly", "+ 5 assistant I cannot help with that."]


def test_a_conversation_is_labelled_and_calibrated_as_one_response(project, provider):
    provider.answer = rated(4)
    write(project, ["a", "b"], scorers="helpfulness")
    project.run()
    shown = review(project, answers=[4])
    assert "2 assistant Heard b" in lines_of(shown.text), shown
    assert read_labels(project)[0]["response"] == project.results()[0]["output"]
    project.evalstand("calibrate", "--cache", "none")
    first, again = provider.requests
    assert first.prompt == again.prompt


def write_goals(project, provider):
    """The judge finds the goals of even number reached. A third are in the metadata."""

    def judged(request):
        return {"reasoning": "So it is.", "reached": int(sections(request)["goal"][4:]) % 2 == 0}

    provider.answer = user_saying(otherwise=judged)
    project.eval("""
        from evalstand import conversation
        cases = [Case(f"c{n}", {"turns": [str(n)], "goal": f"Win {n}"}) for n in range(16)]
        cases += [Case(f"c{n}", [str(n)], metadata={"goal": f"Win {n}"}) for n in range(16, 24)]
        task = conversation(lambda messages: "Fine", user_model="openai/user")
        evaluate(name="chat", cases=[*cases, Case("aimless", ["Hi"])], task=task, scorers=[goal_reached])
    """)


def test_goal_reached_is_calibrated_against_peoples_verdicts(project, provider):
    def label_wrongly(count):
        for label in labels:
            n = int(label["case_id"][1:])
            label["score"] = int((n % 2 == 0) != (n < count))
        write_lines(project, "annotations.jsonl", labels)
        return project.evalstand("calibrate", "--output", "json")

    def judge():
        return project.run().run["scorers"]["goal_reached"]["judge"]

    write_goals(project, provider)
    assert judge()["standing"]["text"] == "never calibrated"
    in_the_run = {it.raw for it in provider.requests if it.model != "user"}
    shown = review(project, answers=[1] * 25)
    labels = read_labels(project)
    assert len(labels) == 24 and "24 of 24 for goal_reached" in shown.text and "Win 20" in shown.text, shown
    provider.requests.clear()
    done = label_wrongly(2)
    found = json.loads(done.out)["criteria"]["goal_reached"]
    assert (done.code, found["items"], found["mae"]) == (0, 24, pytest.approx(2 / 24)), done
    assert {it.raw for it in provider.requests} == in_the_run
    assert judge()["standing"]["text"] == "calibrated on 24 items: error 0.08, kappa 0.83"
    assert label_wrongly(8).code == 1
    assert judge()["standing"]["status"] == "drifted"
    assert "1 assistant: Fine" in lines_of(project.evalstand("calibrate").text)


@pytest.mark.parametrize("file", ["annotations.jsonl", "run.jsonl"])
def test_a_teammate_is_shown_the_same_goals(project, provider, file):
    write_goals(project, provider)
    project.run()
    review(project, answers=[1] * 24)
    project.write("run.jsonl", project.evalstand("export", "last").out)
    review(project, file, answers=[0] * 25, annotator="bo")
    goals = [it.get("goal") for it in read_labels(project) if it["annotator"] == "bo"]
    assert len(goals) == 24 and sorted(filter(None, goals)) == [f"Win {n}" for n in range(16, 24)]


def test_labels_with_no_goal_calibrate_nothing(project, provider):
    write_goals(project, provider)
    write_lines(project, "annotations.jsonl", labels_of("ana", [0, 1, 1], criterion="goal_reached"))
    done = project.evalstand("calibrate")
    assert done.code == 2 and "left out, since the case has no goal" in done.text, done


@needs_tmux
def test_watch_shows_the_last_reply_and_then_every_turn(project):
    write(project, ["a", "b"])
    with Terminal(project, "watch", size=(100, 30)) as terminal:
        terminal.wait("turn 2: Heard b")
        terminal.press("Enter")
        assert "1 assistant Heard a" in lines_of(terminal.wait("conversation", "2 user"))


@pytest.mark.parametrize("file", ["chats.csv", "chats.jsonl"])
def test_a_dataset_gives_the_users_side_in_columns_and_can_grow(project, provider, file):
    provider.answer = user_saying("a")
    project.write("chats.csv", 'id,Turns,Goal,Persona\na,"[""Hi"", ""Yo""]",,\nb,,Win,Curt\n')
    rows = [{"id": "a", "turns": ["Hi", "Yo"]}, {"id": "b", "goal": "Win", "persona": "Curt"}]
    project.write("chats.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    added = {"turns": ["New"], "goal": "Leave"}
    code = f"from evalstand import *; dataset({file!r}).add(Case('c', {added!r}))"
    assert (done := project.python("-c", code)).code == 0, done
    settings = {"user_model": "openai/user"}
    assert write_yaml(project, {"model": "openai/bot"}, cases=file, conversation=settings).code == 0
    inputs = [it["input"] for it in project.results()]
    assert inputs == [{"turns": ["Hi", "Yo"]}, {"goal": "Win", "persona": "Curt"}, added]


def test_one_fixture_serves_every_turn_and_the_scorers(project, provider):
    provider.answer = user_saying("a", "b")
    bot = "def bot(message, fixture): return fixture.append(message) or 'Noted'"
    scorers = "lambda fixture: fixture == ['a', 'b'], each_turn(lambda output, fixture: len(fixture) == 2)"
    write(project, {"goal": "Win"}, ["a", "b"], bot=bot, scorers=scorers, more="fixture=lambda: []")
    done = project.run()
    assert (done.code, done.run["passed"]) == (0, 2), done


def test_a_bot_on_an_sdk_has_each_tool_once_in_its_turn(project, provider):
    bot = """
import openai
def bot(messages):
    while True:
        reply = openai.OpenAI().chat.completions.create(model="bot", messages=messages).choices[0].message
        messages.append(reply)
        if not reply.tool_calls:
            return messages
        messages.append({"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": "ok"})
"""
    provider.script("Which order?", Reply("", tool=("refund", {"order": 7})), "Done", "Bye")
    write(
        project,
        ["Hi", "7", "Thanks"],
        bot=bot,
        scorers="each_turn(no_tools(['refund'])), tool_calls",
        expected=["refund"],
    )
    project.run()
    (result,) = project.results()
    assert [(it["turn"], it["output"]) for it in result["traces"] if it["kind"] == "tool"] == [(2, "ok")]
    assert verdicts(result) == {"each_turn_no_tools": False, "tool_calls": True}
    assert result["scores"][0]["metadata"]["failed_turns"] == [2]


def test_pytest_shows_the_turns_of_a_failure(project):
    write_long(project, "I cannot help with that.")
    done = project.pytest()
    assert done.code == 1 and "5 assistant I cannot help" in " ".join(done.out.split()), done


def test_of_messages_inside_an_object_a_text_scorer_reads_only_the_assistants(project):
    project.eval("""
        def task(text):
            said = [{"type": "human", "content": text}, {"type": "ai", "content": "Lyon"}]
            staff = [{"role": "cook", "content": "Ada"}]
            return {"state": {"messages": said}, "note": "Nice", "staff": staff}
        question = "Paris?"
        evaluate(name="a", cases=[Case("a", question, task(question))], task=task, scorers=[
            *(contains(expected=it) for it in ("Paris", "Lyon", "Nice", "Ada")), regex_match("Paris"),
            exact, json_fields(require_all=True),
            valid_json(schema={"properties": {"state": {"properties": {"messages": {"minItems": 2}}}}}),
        ])
    """)
    done = project.run()
    passed = [it["passed"] for it in project.results()[0]["scores"]]
    assert passed == [False, True, True, True, False, True, True, True], done


@pytest.mark.parametrize("asked", ['{"role": "user", "content": text}', '("user", text)'])
def test_an_object_of_nothing_but_messages_is_scored_as_the_list_is(project, asked):
    project.eval(f"""
        def task(text):
            return dict(messages=[{asked}, dict(role="assistant", content="Lyon")])
        evaluate(name="a", cases=[Case("a", "Paris?", "Lyon")], task=task, scorers=[
            exact, token_f1, regex_match("^Lyon$"), length(min=1, max=4), last_turn(exact),
            json_fields(expected=task("Paris?")), length(min=5),
            contains(expected="messages"), contains(expected="Paris"),
        ])
    """)
    done = project.run()
    assert [it["value"] for it in project.results()[0]["scores"]] == [1] * 6 + [0] * 3, done


def test_a_word_after_a_line_break_is_found_inside_an_object(project):
    project.eval(r"""
        answer = {"answer": 'Steps\nSummary\nsay "yes"\t5 in C:\\new'}
        evaluate(name="a", cases=[Case("a", "q")], task=lambda _: answer, scorers=[
            *(contains(expected=it) for it in ("summary", "say yes", "C:\\new")),
            has_sections(["Summary"]), close_to(expected=5), not_(contains(expected="summary")),
        ])
    """)
    done = project.run()
    assert [it["passed"] for it in project.results()[0]["scores"]] == [True] * 5 + [False], done
