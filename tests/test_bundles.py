"""Runs travel between histories: `export --format bundle` and `import`."""

import random

import pytest
from conftest import ROOT

EVAL = """
import os
def task(n):
    print("at", n)
    with trace("lookup", kind="tool"):
        share = 0.1 / (n - 3 or int(os.environ.get("UP", 0)))
    return {"n": n, "text": "é\\u2028\\n", "large": 2**70, "share": share}
evaluate(name="e", cases=[Case(f"c{n}", n, metadata={"category": n % 2}) for n in range(6)], repeat=2,
         task=task, scorers=[lambda output: output["n"] > 1])
"""
ELSEWHERE = ("--db", "laptop.sqlite")


def bundle(project, name):
    done = project.evalstand("export", "--format", "bundle")
    assert done.code == 0, done
    (project.path / name).write_bytes(done.out.encode())
    return done.out.encode()


@pytest.fixture
def bundled(project):
    project.eval(EVAL)
    project.run()
    return bundle(project, "run.bundle")


def test_an_imported_run_is_the_run_and_importing_again_changes_nothing(project, bundled):
    (run,) = project.history()
    (project.path / "windows").write_bytes(b"\xef\xbb\xbf" + bundled.replace(b"\n", b"\r\n"))
    for file, outcome in [("windows", "imported"), ("run.bundle", "already_there")]:
        assert project.evalstand("import", file, "--output", "json", *ELSEWHERE).json[outcome] == [run["id"]]
        assert len(project.history(*ELSEWHERE)) == 1
        assert project.evalstand("export", "--format", "bundle", *ELSEWHERE).out.encode() == bundled
    assert project.run("--failed", *ELSEWHERE).run["total"] == 6
    assert project.evalstand("export", "--format", "bundle", "--status", "failed").code == 4


def test_a_damaged_or_newer_bundle_is_refused_and_so_are_those_beside_it(project, bundled):
    rng, lines = random.Random(1), bundled.splitlines(keepends=True)
    cuts = [rng.randrange(30, len(bundled) - 2) for _ in range(4)]
    for content, words in [
        *((bundled[:at], "damaged") for at in cuts),
        *((bundled[:at] + bytes([bundled[at] ^ 1]) + bundled[at + 1 :], "damaged") for at in cuts),
        (b"".join(lines[:2] + lines[3:]), "damaged"),
        (bundled * 2, "damaged"),
        (bundled.replace(b'_bundle":"1"', b'_bundle":"2"'), "newer"),
        (bundled.decode().encode("utf-16"), "UTF-16"),
        (b"", "not a bundle"),
    ]:
        (project.path / "bad").write_bytes(content)
        done = project.evalstand("import", "run.bundle", "bad", *ELSEWHERE)
        assert done.code == 4 and words in done.err and "bad " in done.err, done
    assert not (project.path / "laptop.sqlite").exists()


def test_a_run_that_was_resumed_since_is_not_taken_for_the_same(project, bundled):
    project.evalstand("import", "run.bundle", *ELSEWHERE)
    project.run("--resume", env={"UP": "1"})
    bundle(project, "later.bundle")
    done = project.evalstand("import", "later.bundle", *ELSEWHERE)
    assert done.code == 4 and "other results" in done.err, done
    assert project.history(*ELSEWHERE)[0]["errors"] == 2


@pytest.mark.parametrize("file", sorted(ROOT.glob("tests/formats/*/*.bundle")), ids=lambda it: it.parent.name)
def test_a_bundle_of_every_format_can_be_imported(project, file):
    assert project.evalstand("import", file).code == 0
    assert [it["output"] for it in project.results()] == ["A", "B", "C"]
    assert project.evalstand("failures", "--output", "json").json["groups"][0]["cases"] == ["c"]


def test_there_is_a_fixture_of_the_present_format(bundled):
    openings = [file.read_bytes().split(b",")[0] for file in ROOT.glob("tests/formats/*/*.bundle")]
    assert bundled.split(b",")[0] in openings
