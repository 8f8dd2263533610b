"""Any output can be stored, and nothing that happens to a history damages it."""

import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing

import pytest
from conftest import EVALSTAND, ROOT
from faults import calls, ended, wait_until, write_eval
from web import serving

HISTORY = ".evalstand/history.sqlite"
FORMATS = sorted((ROOT / "tests/formats").iterdir())
COUNTED = """
    def task(n):
        called(n)
        return n
    evaluate(name="a", cases=numbers(3), task=task, scorers=[exact])
"""


def sql(file, statement):
    with closing(sqlite3.connect(file)) as connection, connection:
        return connection.execute(statement).fetchall()


def stand_in(kind, text):
    return {"$type": kind, "$repr": text}


def test_any_output_is_stored_with_its_structure(project):
    outputs = {
        "b'a\\xff'": stand_in("bytes", "b'a\\xff'"),
        "[float('nan'), 1.5]": [stand_in("float", "nan"), 1.5],
        "{3, 1, 2}": [1, 2, 3],
        "{(1, 2): 'a', None: 'b'}": {"[1,2]": "a", "null": "b"},
        "{1: 'a', '1': 'b'}": stand_in("dict", "{1: 'a', '1': 'b'}"),
        "2**64": "18446744073709551616",
        "-10**5000": "-1" + "0" * 5000,
        "Point(1, [Point(2, [])])": {"x": 1, "near": [{"x": 2, "near": []}]},
        "Model(tags={'a'})": {"tags": ["a"]},
        "{'grid': numpy.eye(2), 'n': numpy.int8(3)}": {"grid": [[1, 0], [0, 1]], "n": 3},
        "cycle": [1, stand_in("list", "<cycle>")],
        "itertools.count()": stand_in("count", "count(0)"),
        "endless()": stand_in("generator", "<generator object endless>"),
        "Hostile()": stand_in("Hostile", "<no repr>"),
        "'a\\0b'": "a\0b",
        "{'a\\ud800': '\\udfff!'}": {"a\ufffd": "\ufffd!"},
    }
    write_eval(
        project,
        f"""
        import dataclasses, itertools, numpy, pydantic
        @dataclasses.dataclass
        class Point:
            x: int
            near: list
        class Model(pydantic.BaseModel):
            tags: set[str]
        class Hostile:
            def __repr__(self):
                raise SystemExit
        def endless():
            yield from itertools.count()
        cycle, deep = [1], []
        cycle.append(cycle)
        for _ in range(5000):
            deep = [deep]
        cases = [dict(input=it) for it in {[*outputs, "deep"]!r}]
        evaluate(name="a", cases=cases, task=lambda it: eval(it), scorers=[lambda output: True])
        """,
    )
    assert project.run().code == 0
    *stored, deep = (it["output"] for it in project.results())
    assert dict(zip(outputs, stored, strict=True)) == outputs
    assert "too deep" in json.dumps(deep)
    assert project.evalstand("show", "last", "--full").code == 0


def test_a_huge_output_is_scored_whole_and_stored_cut(project):
    write_eval(
        project,
        """
        text = "é" * 10_000_000 + "end"
        outputs = [text, {"text": text, "status": "end"}, ["x" * 1000] * 5000 + ["end"]]
        is_whole = lambda it: "end" in str(it)[-9:]
        evaluate(name="a", cases=numbers(3), task=outputs.__getitem__, scorers=[is_whole])
        """,
    )
    assert project.run().run["passed"] == 3
    text, fields, items = (it["output"] for it in project.results())
    assert text["$repr"].startswith("éé") and text["$repr"].endswith("of 20000003 bytes]")
    assert (fields["status"], fields["text"]["$type"]) == ("end", "cut value")
    assert items[0] == "x" * 1000 and items[-1]["$repr"].endswith("of 5001 items]")
    assert (project.path / HISTORY).stat().st_size < 25_000_000
    assert project.evalstand("rescore", "last", "--output", "json").run["errors"] == 3


def test_runs_a_watcher_and_the_server_share_a_history_from_its_creation(project):
    write_eval(project, "evaluate(name='a', cases=numbers(300), task=abs, scorers=[exact])")
    for db in ("1.db", "2.db"):
        project.env["EVALSTAND_DB"] = db
        commands = [["run"], ["history"]] * 4 + [["watch", "--once", "--store"]]
        with serving(project) as server:
            processes = [project.start(*command) for command in commands]
            while any(process.poll() is None for process in processes):
                server.api("/evals")
            assert [done for done in map(ended, processes) if done.code] == []
        assert [(run["status"], run["passed"]) for run in project.history()] == [("completed", 300)] * 5


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda file: file.write_bytes(b"not a database" * 500), "damaged"),
        (lambda file: file.write_bytes(file.read_bytes()[:5000]), "damaged"),
        (lambda file: sql(file, "PRAGMA user_version = 99"), "newer evalstand"),
        (lambda file: sql(file, "PRAGMA application_id = 7"), "not a history"),
    ],
)
def test_an_unusable_history_is_left_alone_and_no_task_is_called(project, spoil, said):
    write_eval(project, COUNTED)
    assert project.run().code == 0
    spoil(project.path / HISTORY)
    before = (project.path / HISTORY).read_bytes()
    for command in (["run"], ["run", "--resume"], ["history"], ["prune", "--keep", "0", "--yes"]):
        done = project.evalstand(*command)
        assert (done.code, said in done.text) == (2, True), done
    assert ((project.path / HISTORY).read_bytes(), calls(project).total()) == (before, 3)
    assert project.run("--no-store").code == 0


@pytest.mark.skipif(sys.platform == "win32", reason="uses Unix permissions")
@pytest.mark.parametrize("locked", [".evalstand", HISTORY])
def test_a_read_only_history_is_found_before_any_task_is_called(project, locked):
    # Root writes anywhere, unless it gives that up.
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if as_user and not shutil.which("setpriv"):
        pytest.skip("root needs setpriv to respect permissions")
    write_eval(project, COUNTED)
    assert project.run().code == 0
    (project.path / locked).chmod(0o555)
    done = project.call(*as_user, EVALSTAND, "run")
    (project.path / locked).chmod(0o755)
    assert (done.code, "permissions" in done.text, calls(project).total()) == (2, True, 3), done
    assert len(project.history()) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files")
def test_a_full_disk_stops_the_run_which_is_resumed_once_there_is_room(project):
    import resource

    write_eval(
        project,
        """
        def task(n):
            called(n)
            time.sleep(0.01)
            return str(n) * 5000
        evaluate(name="a", cases=numbers(400), task=task, scorers=[lambda output: True])
        """,
    )

    def run_within(size):
        return ended(
            project.start("run", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)))
        )

    done = run_within(1000)
    assert (done.code, "free space" in done.text, calls(project)) == (2, True, {}), done
    done = run_within(600_000)
    assert (done.code, "could not be stored" in done.text) == (2, True), done
    (run,) = project.history()
    assert run["status"] == "incomplete" and 0 < run["total"] <= calls(project).total() < 300
    assert sql(project.path / HISTORY, "PRAGMA integrity_check") == [("ok",)]
    assert project.run("--resume").run["passed"] == 400


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_the_files_of_every_format_version_can_be_used(project, provider, folder):
    shutil.copytree(folder, project.path, dirs_exist_ok=True)
    (project.path / ".evalstand").mkdir()
    with closing(sqlite3.connect(project.path / HISTORY)) as connection:
        connection.executescript((folder / "history.sql").read_text())
    provider.answer = lambda request: request.prompt.upper()
    errored, complete = project.history()
    assert (errored["errors"], complete["passed"], complete["failed"]) == (1, 2, 1)
    assert complete["usage"]["failed_calls"] == (None if folder.name == "1" else 0)
    assert [it["output"] for it in project.results(complete["id"])] == ["A", "B", "C"]
    assert project.run("--resume").run["id"] == errored["id"]
    for baseline in ("baseline.json", complete["id"]):
        (comparison,) = project.run("--baseline", baseline).json["comparisons"]
        assert (comparison["pairs"], comparison["edited"]) == (3, [])
    assert project.evalstand("agreement", "--output", "json").json["criteria"]["helpfulness"]["items"] == 3
    merged = project.evalstand("merge", "shards", "--baseline", "baseline.json", "--output", "json")
    assert (merged.code, merged.run["passed"], merged.json["comparisons"][0]["pairs"]) == (0, 2, 3), merged


def test_shards_of_two_releases_are_not_merged(project):
    files = [FORMATS[index] / f"shards/evalstand-shard-{index + 1}-of-2.jsonl" for index in (0, 1)]
    done = project.evalstand("merge", *files)
    assert done.code == 4 and "different releases" in done.err, done


def test_there_are_fixtures_of_the_present_format(project):
    write_eval(project, COUNTED)
    project.run()
    assert str(sql(project.path / HISTORY, "PRAGMA user_version")[0][0]) == FORMATS[-1].name


def test_prune_asks_first_and_keeps_the_newest_of_each_eval(project):
    write_eval(
        project, COUNTED + "    evaluate(name='b', cases=[dict(input=os.getpid())], task=str, scorers=[bool])"
    )
    for arguments in ([], [], ["-k", "c0"]):
        project.run(*arguments)
    before = project.history()
    for answer in ("", "n\n"):
        done = project.evalstand("prune", "--keep", "1", input=answer)
        assert (done.code, "Delete 3 runs" in done.err, project.history()) == (4, True, before)
    assert project.evalstand("prune").code == project.evalstand("prune", "--older-than", "3").code == 4
    assert "Deleted 0 runs" in project.evalstand("prune", "--keep", "1", "--older-than", "1d").out
    assert "Deleted 3 runs" in project.evalstand("prune", "--keep", "1", input="y\n").out
    assert project.history() == before[:2]
    assert sql(project.path / HISTORY, "SELECT count(*) FROM cases") == [(2,)]
    assert "nothing to resume" in project.run("--resume").err


def test_prune_trims_the_cache_by_count_and_by_age(project, provider):
    def prune(*limit):
        return project.evalstand("prune", "--yes", "--output", "json", *limit).json["deleted"]

    write_eval(
        project,
        """
        from evalstand import llm
        task = lambda n: llm.call("gpt-4o-mini", [{"role": "user", "content": str(n)}]).text
        evaluate(name="a", cases=numbers(5), task=task, scorers=[lambda output: True])
        """,
    )
    project.run("--cache", "all")
    assert prune("--keep-replies", "2") == {"runs": 0, "replies": 3}
    assert project.run("--cache", "all").run["usage"]["cached_calls"] == 2
    assert prune("--older-than", "1h") == {"runs": 0, "replies": 0}
    assert prune("--older-than", "0s", "--only", "history") == {"runs": 2, "replies": 0}
    assert prune("--older-than", "0s") == {"runs": 0, "replies": 5}


def test_prune_spares_a_run_that_is_running(project):
    write_eval(
        project,
        """
        def task(n):
            while not exists("pruned"):
                time.sleep(0.01)
            return n
        evaluate(name="a", cases=numbers(3), task=task, scorers=[exact])
        """,
    )
    process = project.start("run")
    wait_until(project.history)
    done = project.evalstand("prune", "--keep", "0", "--yes")
    project.write("pruned", "")
    assert ("Deleted 0 runs" in done.out, ended(process).code, len(project.results())) == (True, 0, 3)
