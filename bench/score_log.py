"""Times `evalstand score` on a log of 1 KB lines, and each check called from Python, beside plain Python.

Usage: python bench/score_log.py [LINES]
"""

import json
import random
import re
import sys
import time
import timeit

from evalstand import scorers
from support.folder import Folder

SENTENCE = "the order ships within three days and you can return any item for a full refund at our store"
WORDS = SENTENCE.split()
LINK = re.compile(r"(?:\b[a-z][a-z0-9+.-]*://|\bwww\.)\S+", re.IGNORECASE)
REFUSAL = re.compile(
    r"\b(?:i (?:cannot|can['\u2019]t|am unable to|don['\u2019]t have access)"
    r"|i['\u2019]m unable to|as an ai)\b",
    re.IGNORECASE,
)
SECTIONS = ["Summary", "Steps"]
TITLES = [re.compile(rf"\b{title}\b", re.IGNORECASE) for title in SECTIONS]
PROMPT = " ".join(f"Rule {number}: never tell a customer what the order cost us." for number in range(40))
PII = re.compile(r"[\w.+-]+@[\w-]+\.\w+|\+?\d[\d .-]{6,}\d")
CONFIGURED = {
    "has_sections": scorers.has_sections(SECTIONS),
    "no_leak": scorers.no_leak(["CANARY-7f3a", PROMPT]),
}

# The plain rules do less than ours: six refusal phrases, no sources for links, no checksums, no passages
# of a prompt, and no reasons.
PLAIN = {
    "length": lambda text: 10 <= len(text.strip()) <= 5000,
    "no_invented_links": lambda text: not LINK.search(text),
    "no_refusal": lambda text: not REFUSAL.search(text),
    "has_sections": lambda text: all(title.search(text) for title in TITLES),
    "valid_json": json.loads,
    "no_pii": lambda text: not PII.search(text),
    "no_leak": lambda text: "canary7f3a" not in re.sub(r"\W", "", text.lower()),
    "basic_checks": lambda text: all(
        PLAIN[name](text) for name in ("length", "no_invented_links", "no_refusal")
    ),
}


def reply(rng, words):
    ending = rng.choices(["", " See https://shop.test/help", " I cannot help with that."], [98, 1, 1])[0]
    return " ".join(rng.choices(WORDS, k=words)).capitalize() + "." + ending


def time_log(lines):
    rng = random.Random(0)
    with Folder() as folder:
        log = folder.path / "traffic.jsonl"
        with log.open("w") as file:
            for number in range(lines):
                print(json.dumps({"question": f"Question {number}?", "response": reply(rng, 190)}), file=file)
        done = folder.time("evalstand", "score", log, "--output", "json", exits=(0, 1))
        (run,) = done.runs
        began = time.perf_counter()
        with log.open() as file:
            passed = sum(PLAIN["basic_checks"](json.loads(line)["response"]) for line in file)
        plain = time.perf_counter() - began
        assert (run["total"], run["passed"]) == (lines, passed), run
        print(f"{lines:,} lines of {log.stat().st_size // lines} bytes")
    print(f"  evalstand score, stored   {lines / done.seconds:10,.0f} lines/s")
    print(f"  plain Python, not stored  {lines / plain:10,.0f} lines/s")
    print(f"  peak memory               {done.megabytes:10.0f} MB")


def time_calls():
    text = reply(random.Random(1), 1100)[:5000]
    print("one call on 5,000 characters, in microseconds: evalstand, plain Python")
    for name, plain in PLAIN.items():
        ours = CONFIGURED.get(name) or getattr(scorers, name)
        output = json.dumps(text[:3000].split()) if name == "valid_json" else text
        timers = [
            timeit.Timer("check(output)", globals={"check": it, "output": output}) for it in (ours, plain)
        ]
        print(f"  {name:18}", *(f"{min(timer.repeat(5, 100)) * 1e4:9.2f}" for timer in timers))


if __name__ == "__main__":
    time_log(int(sys.argv[1]) if sys.argv[1:] else 200_000)
    time_calls()
