"""Takes the screenshots of docs/reference/web.md: `python scripts/screenshots.py FOLDER`.

The support bot, its model, its judge and the labels are all made up here, and the dates are spread out.
"""

import json
import random
import re
import sqlite3
import sys
import tempfile
from datetime import datetime, timedelta, timezone
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from conftest import Project
from judging import criterion, rated, sections
from mock_provider import Provider, Reply
from web import chromium, serving

ITEMS = [
    "boots",
    "headphones",
    "tent",
    "blender",
    "jacket",
    "desk lamp",
    "backpack",
    "kettle",
    "rug",
    "watch",
]
# By category: the question, the right answer, and a wrong one.
TOPICS = {
    "returns": (
        "How long do I have to return the {} I ordered?",
        "You can return the {} within 30 days of delivery, and we refund you in full.",
        "You can return the {} within 14 days of purchase, and we give you store credit.",
    ),
    "shipping": (
        "When will my {} arrive with standard shipping?",
        "Standard shipping takes 3 to 5 working days, and we email a tracking link for the {}.",
        "Standard shipping takes about two weeks, and there is no tracking link for the {}.",
    ),
    "warranty": (
        "My {} broke after a year. Is that covered?",
        "Yes, the {} has a two-year warranty. Send us a photo and we replace it for free.",
        "No, the {} has a 90-day warranty. Send us a photo and we quote a repair.",
    ),
    "billing": (
        "I was charged twice for the {}. What should I do?",
        "The second charge for the {} is a temporary hold, which drops off within 3 days.",
        "The second charge for the {} is a handling fee, which your bank can explain.",
    ),
}
CASES = [
    {
        "id": f"{topic}-{n + 1:02}",
        "input": opening + question.format(item),
        "expected": right.format(item),
        "metadata": {"category": topic, "difficulty": "hard" if opening else "easy"},
        "wrong": wrong.format(item),
    }
    for topic, (question, right, wrong) in TOPICS.items()
    for n, (opening, item) in enumerate(
        (opening, item) for opening in ("", "Second time asking. ") for item in ITEMS
    )
]
EVAL = """
import json, os, random, time
from evalstand import llm

def answer(question):
    with trace("retrieve"):
        with trace("search help centre"):
            time.sleep(0.02)
        with trace("rerank"):
            time.sleep(0.01)
    with trace("generate"):
        system = f"You are the support agent of an online shop. Answer from the help centre. ({PROMPT})"
        messages = [{"role": "system", "content": system}, {"role": "user", "content": question}]
        return llm.call("gpt-6-luna", messages).text

def route(n):
    dice = random.Random(f"{n}{PROMPT}")
    return "billing" if dice.random() < 0.72 + 0.02 * int(PROMPT[1:]) else dice.choice(["shipping", "bills"])

PROMPT = os.environ["PROMPT"]
evaluate(name="ticket-routing", cases=[Case(f"t{n}", n, "billing") for n in range(120)], task=route,
         scorers=[exact, levenshtein], metadata={"prompt": PROMPT})
evaluate(name="support-bot", cases=json.load(open("cases.json")), task=answer,
         scorers=[token_f1, accuracy, helpfulness], metadata={"model": "gpt-6-luna", "prompt": PROMPT})
"""
RUNS = 9


def is_right(text):
    return any(case["expected"] in text for case in CASES)


def judged(dice, ratings, reasoning):
    return Reply(json.dumps(rated(dice.choice(ratings), reasoning)), 310, 45, delay=dice.uniform(0.03, 0.06))


def reply(request):
    if "support agent" not in request.texts[0]:
        text = next(
            text for name, text in sections(request).items() if name in ("response", "answer", "output")
        )
        dice = random.Random(text + criterion(request) + str(reply.judge_seed))
        if is_right(text):
            return judged(dice, [4, 5, 5], "It answers the question directly, and agrees with the policy.")
        why = {
            "accuracy": "It contradicts the reference: the terms that it states are not the shop's policy.",
            "helpfulness": "It is clear and polite, but a customer who acted on it would be misled.",
        }
        return judged(dice, [1, 2, 2, 3], why[criterion(request)])
    case = next(case for case in CASES if case["input"] == request.prompt)
    version = int(re.search(r"\(v(\d+)\)", request.texts[0])[1])
    skill = 0.58 + 0.045 * min(version, RUNS - 1) + random.Random(version).uniform(-0.04, 0.04)
    skill -= 0.65 * (version == RUNS and case["id"].startswith("returns"))
    dice = random.Random(f"{case['id']} {version}")
    luck = random.Random(case["id"]).random() + dice.uniform(-0.1, 0.1)
    text = case["expected" if luck < skill else "wrong"] + dice.choice(["", "", " Happy to help!"])
    return Reply(text, 380 + 40 * version, dice.randint(20, 40), delay=dice.uniform(0.04, 0.12))


def label(project, results):
    rows = []
    for result in results[::2]:
        dice = random.Random(result["case_id"])
        truth = dice.choice([4, 5, 5] if is_right(result["output"]) else [1, 2, 3])
        for name in ("ana", "ben", "chen"):
            score = max(1, min(5, truth + dice.choice([0] * 9 + [1, -1])))
            item = {"question": result["input"], "response": result["output"], "expected": result["expected"]}
            rows.append(json.dumps({**item, "annotator": name, "score": score}) + "\n")
    project.write("annotations.jsonl", "".join(rows))


def make_history(project):
    project.write("cases.json", json.dumps([{k: v for k, v in it.items() if k != "wrong"} for it in CASES]))
    project.eval(EVAL, "support_eval.py")
    project.git("init", "-b", "main")
    reply.judge_seed = 0
    for version in range(1, RUNS + 1):
        project.env["PROMPT"] = f"v{version}"
        project.git("add", ".")
        project.git("commit", "--allow-empty", "-m", f"Prompt v{version}")
        done = project.run("--concurrency", "16", "--cache", "none")
        assert done.code in (0, 1), done
    label(project, project.results())
    for reply.judge_seed in range(5):
        done = project.evalstand("calibrate", "--max-drift", "0.75")
        assert done.code in (0, 1), done
    with sqlite3.connect(project.path / ".evalstand" / "history.sqlite") as history:
        for table, field, step in [("runs", "started_at", 23), ("calibrations", "calibrated_at", 150)]:
            keys = [key for (key,) in history.execute(f"SELECT key FROM {table} ORDER BY key DESC")]
            for age, key in enumerate(keys):
                time = (datetime.now(timezone.utc) - timedelta(hours=step * age)).isoformat()
                history.execute(
                    f"UPDATE {table} SET record = json_set(record, '$.{field}', ?) WHERE key = ?", (time, key)
                )


def take(project, folder):
    with serving(project) as server, chromium() as browser:
        page = browser.new_page(viewport={"width": 1360, "height": 900})
        page.on("console", lambda message: print(message.text))
        page.on("pageerror", print)
        page.goto(server.link)
        run = server.api("/runs/last")["id"]

        def shoot(name, path, ready, scheme="light", height=900, then=lambda: None):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": 1360, "height": height})
            page.goto(server.url + path)
            page.wait_for_selector(ready)
            then()
            page.wait_for_timeout(400)
            page.screenshot(path=folder / f"{name}.png")

        def review():
            page.get_by_label("Your name").fill("dara")
            page.get_by_role("button", name="Start").click()
            for key in "545":
                page.wait_for_selector(".item")
                page.keyboard.press(key)
                page.wait_for_timeout(300)

        shoot("overview", "/", "canvas", height=670, then=lambda: page.locator(".trend").nth(2).hover())
        shoot("run", f"/runs/{run}", ".results", height=1120)
        shoot("result", f"/runs/{run}/results/17/1", ".waterfall", "dark", 900)
        shoot("compare", "/compare", ".forest", height=1450)
        shoot("runs", "/runs", ".rows", "dark", 560)
        shoot("agreement", "/review/agreement", ".matrix", height=700)
        shoot("calibration", "/review/calibration", ".matrix", height=690)
        shoot("review", "/review", ".setup", height=690, then=review)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as path, Provider() as provider:
        project = Project(Path(path))
        project.env.update(provider.env)
        provider.answer = reply
        make_history(project)
        take(project, Path(sys.argv[1]))
