"""What the tests of interrupts, crashes and resuming share."""

import collections
import textwrap
import time

import psutil
from conftest import Finished

# `called(x)` notes a call, and `exists(name)` lets a test change what happens without changing the code.
HELPERS = """
import os, time
from os.path import exists
def called(what, log="calls"):
    with open(log, "a") as file:
        file.write(f"{what}\\n")
def numbers(count):
    return [Case(id=f"c{n}", input=n, expected=n) for n in range(count)]
"""


def write_eval(project, text, name="a_eval.py"):
    return project.eval(HELPERS + textwrap.dedent(text), name)


def calls(project, log="calls"):
    file = project.path / log
    return collections.Counter(file.read_text().split() if file.exists() else [])


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def ended(process):
    process.stdout, process.stderr = process.communicate(timeout=30)
    return Finished(process)


def measured(results):
    """Results without their timings."""
    return [(it["case_id"], it["repeat"], it["status"], it["output"], it["scores"]) for it in results]
