"""A host over a pipe. Each case's input says what its task does."""

import json
import os
import queue
import sys
import threading
from collections import defaultdict

CASES, PARAMS = (json.loads(argument) for argument in sys.argv[1:])
IS_BOT = CASES[0] == "talk"
LOCK, MEETING, CANCELLED = threading.Lock(), threading.Barrier(4), threading.Event()
LIVE, RELEASED, ANSWERS = {}, queue.Queue(), defaultdict(queue.Queue)


def send(message):
    with LOCK:
        print(json.dumps(message), flush=True)


def ask_model(ticket):
    def span(**fields):
        send({"span": {"ticket": ticket, "span": fields}})

    span(outside_id="a", name="agent", kind="agent")
    request = {"model": "gpt-4o-mini", "messages": [{"role": "user", "content": "Hi"}], "parent_id": "a"}
    span(outside_id="early", parent_id="a", name="seen first", duration_ms=1, model="m", cost_usd=0.5)
    for name in ("early", "late"):
        send(
            {
                "model_call": {
                    "ticket": ticket,
                    "id": ticket,
                    "request": {**request, "params": {**PARAMS, "user": name}},
                }
            }
        )
        reply = ANSWERS[ticket].get()["reply"]
    span(
        outside_id="late",
        name="seen second",
        duration_ms=1,
        model="m",
        cost_usd=0.5,
        attributes={"by": "app"},
    )
    for _ in range(2):
        span(outside_id="own", parent_id="a", name="speak", duration_ms=1, model="tts", cost_usd=0.25)
    span(outside_id="a", name="agent", kind="agent", duration_ms=2, output="done")
    return reply["text"]


def run_task(ticket, word):
    if word == "ask":
        return ask_model(ticket)
    actions = {
        "meet": MEETING.wait,
        "hang": threading.Event().wait,
        "after cancel": CANCELLED.wait,
        "after release": RELEASED.get,
        "die": lambda: os._exit(3),
        "babble": lambda: print("hello", flush=True),
    }
    actions.get(word, str)()
    return "fine"


def outcome_of(ticket, step):
    if step == "cases" and IS_BOT:
        return {"cases": [{"id": "", "input": {"turns": CASES}}]}
    if IS_BOT and "task" in step:
        turn = step["task"]["turn"]
        return {"output": {"value": f"{len(turn['messages'])} {turn['message']}", "latency_ms": 1}}
    if IS_BOT:
        passed = step["scorer"]["output"]["value"] != "3 rude"
        return {"scores": [{"name": "", "value": int(passed), "passed": passed, "metadata": {}}]}
    if step == "cases":
        return {"cases": [{"id": "", "input": word, "expected": "fine"} for word in CASES]}
    if "set_up" in step:
        LIVE[ticket] = []
        return {"fixture": ticket}
    if "tear_down" in step:
        return (
            "done"
            if LIVE[step["tear_down"]["fixture"]] == ["task", "scorer"]
            else {"failed": {"message": "unused"}}
        )
    ((name, call),) = step.items()
    if "fixture" in call:
        LIVE[call["fixture"]].append(name)
        if name == "scorer" and call["trace"]["tools"] != []:
            return {"failed": {"message": "no trace"}}
        if call["case"]["input"] == "skip fixture":
            LIVE[call["fixture"]].clear()
    if "task" in step:
        word = step["task"]["case"]["input"]
        value, LIVE[ticket] = run_task(ticket, word), {"unsent": word}
        return {"output": {"value": value, "handle": ticket, "latency_ms": 1}}
    word = LIVE[step["scorer"]["output"]["handle"]]["unsent"]
    if word == "confuse":
        return {"output": {"value": "fine", "latency_ms": 1}}
    metadata = {"reason": word, "judge_model": "m", "fingerprint": "f"}
    return {"scores": [{"name": "", "value": 1, "passed": True, "metadata": metadata}]}


def answer(ticket, eval, step):
    send({"reply": {"ticket": ticket, "outcome": outcome_of(ticket, step)}})


scorers = [{"name": "exact", "built_in": {}}, {"name": "live"}]
bot = {"conversation": {}, "scorers": [{"name": "polite", "turns": "each_turn"}]} if IS_BOT else {}
send(
    {"declare": {"name": "piped", "file": __file__, "fixture": "fixture" in CASES, "scorers": scorers, **bot}}
)
send("ready")
for line in sys.stdin:
    ((kind, message),) = json.loads(line).items()
    if kind == "call":
        threading.Thread(target=answer, kwargs=message, daemon=True).start()
    elif kind == "cancel":
        CANCELLED.set()
    elif kind == "release":
        RELEASED.put(LIVE.pop(message["handle"]))
    else:
        ANSWERS[message["id"]].put(message)
