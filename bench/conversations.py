"""Times many conversations at once, and weighs the history of ever longer ones.

Usage: python bench/conversations.py [CONVERSATIONS]
"""

import json
import math
import sys

from support.folder import Folder, print_header, print_row
from support.server import serving

EVAL = """
import random
from evalstand import Case, conversation, evaluate, llm
from evalstand.scorers import each_turn, no_refusal

def words(seed):
    return " ".join(map("{{:x}}".format, random.Random(seed).choices(range(1 << 24), k=20)))

def script(n):
    return {{"goal": words(n)}} if {simulated} else [words(f"{{n}} {{it}}") for it in range({turns})]

async def bot(messages):
    return (await llm.acall("gpt-6-luna", messages)).text

evaluate(name="chats", cases=[Case(str(n), script(n)) for n in range({count})],
         task=conversation(bot, max_turns={turns}), scorers=[each_turn(no_refusal)])
"""
LATENCY, AT_ONCE, TURNS = 0.1, 256, 10


def measured(latency: float, count: int, turns: int, simulated: bool) -> tuple[float, int]:
    """The seconds of a run, and the bytes of its history."""
    files = {"chats_eval.py": EVAL.format(count=count, turns=turns, simulated=simulated)}
    with serving(latency) as env, Folder(files, env) as folder:
        timing = folder.time("evalstand", "run", "--concurrency", AT_ONCE, "--output", "json")
        (run,) = timing.runs
        calls = count * turns * (2 if simulated else 1)
        assert (run["passed"], run["usage"]["calls"]) == (count, calls), json.dumps(run)
        stored = (folder.path / ".evalstand").glob("history.sqlite*")
        return timing.seconds, sum(file.stat().st_size for file in stored)


def main(count: int) -> None:
    print_header(f"{count:,} conversations of {TURNS} turns", "Seconds", "Times the latency floor")
    for simulated in (False, True):
        seconds = min(measured(LATENCY, count, TURNS, simulated)[0] for _ in range(3))
        floor = math.ceil(count / AT_ONCE) * TURNS * LATENCY * (2 if simulated else 1)
        print_row("Simulated" if simulated else "Scripted", seconds, f"{seconds / floor:.2f}")
    few = max(count // 10, 1)
    print_header("Turns", "Bytes of history a turn, scripted", "Simulated")
    for turns in (5, 10, 20, 40, 80):
        sizes = [measured(0, few, turns, simulated)[1] for simulated in (False, True)]
        print_row(turns, *(f"{size // (few * turns):,}" for size in sizes))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
