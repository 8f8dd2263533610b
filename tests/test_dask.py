"""`--dask`, on a real scheduler and its workers."""

import json
import os
import subprocess
import sys

import psutil
import pytest
from conftest import Project
from faults import is_gone, wait_until


class Cluster:
    """A scheduler and its workers, in a folder from which the project cannot be imported."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []
        routes = {f"DASK_DISTRIBUTED__{node}__HTTP__ROUTES": "[]" for node in ("SCHEDULER", "WORKER")}
        self.env = {**Project(folder).env, **routes, "DASK_TEMPORARY_DIRECTORY": str(folder)}
        file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.flags = ("--dask", self.address)

    def _start(self, kind, *arguments):
        quiet = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        log = self.folder / f"{len(self.processes)}.log"
        with log.open("w") as out:
            command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", *quiet, *map(str, arguments)]
            self.processes.append(
                subprocess.Popen(command, cwd=self.folder, env=self.env, stdout=out, stderr=out)
            )
        return self.processes[-1]

    def add_workers(self, count, threads=1):
        first = len(self.processes)
        workers = [
            self._start("worker", self.address, "--no-nanny", "--nthreads", threads) for _ in range(count)
        ]
        for number in range(first, first + count):
            wait_until(lambda log=self.folder / f"{number}.log": "Registered to" in log.read_text())
        return workers


@pytest.fixture
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    for process in cluster.processes:
        process.kill()
        process.wait()


def test_workers_run_a_project_that_is_not_installed_there_and_keep_nothing_of_it(project, cluster):
    workers = cluster.add_workers(2)
    project.write(".env", "MARK=!")
    project.write("prompts/greeting.txt", "hello")
    project.write("app/__init__.py", "")
    shapes = """
        import dataclasses, os, threading

        LOCK = threading.Lock()

        @dataclasses.dataclass
        class Answer:
            text: str
            worker: int
            file: str

        def greet(name):
            with LOCK, open("prompts/greeting.txt") as prompt:
                return Answer(f"{prompt.read()} {name}{os.environ['MARK']}", os.getppid(), __file__)
    """
    project.write("app/shapes.py", shapes)
    project.eval(
        """
        import asyncio, os
        from app.shapes import Answer, greet

        async def task(name, pause):
            print("greeting", name)
            with trace("outer", input=name), trace("inner") as span:
                await asyncio.sleep(pause)
                span.output = {"tags": {1}}
            return greet(name) if name != "n3" else 1 / 0

        def is_greeting(output, expected):
            is_right = isinstance(output, Answer) and output.text == expected
            return Score("greets", is_right, metadata={"on": os.getppid()})

        evaluate(name="e", cases=[Case(f"n{n}", f"n{n}", f"hello n{n}!") for n in range(8)], task=task,
                 scorers=[is_greeting], variants={"slow": {"pause": 0.2}},
                 columns={"text": lambda it: it.output.text})
        """,
        "evals/a_eval.py",
    )
    done = project.run(*cluster.flags)
    assert (done.code, done.run["errors"], done.run["scorers"]["greets"]["mean"]) == (2, 1, 1), done
    results = project.results()
    broken = results.pop(3)
    assert broken["error"].startswith("ZeroDivisionError") and "a_eval.py:11" in broken["error_frames"][0]
    pids = {it.pid for it in workers}
    assert (
        {it["output"]["worker"] for it in results}
        == pids
        >= {it["scores"][0]["metadata"]["on"] for it in results}
    )
    first = results[0]
    outer, inner = first["traces"]
    assert (first["printed"], first["columns"]) == ("greeting n0\n", {"text": "hello n0!"})
    assert (outer["input"], inner["parent_id"], inner["output"]) == ("n0", outer["id"], {"tags": [1]})
    assert 0 < inner["duration_ms"] <= outer["duration_ms"] <= first["latency_ms"]
    copy = first["output"]["file"]
    assert copy.startswith(str(cluster.folder.resolve())) and not os.path.exists(copy)
    assert [psutil.Process(pid).children() for pid in pids] == [[], []]

    project.write("app/shapes.py", shapes.replace("{name}", "dear {name}"))
    project.run(*cluster.flags, "-k", "n0")
    assert project.results()[0]["output"]["text"] == "hello dear n0!"


def test_a_worker_that_is_killed_part_way_loses_no_result(project, cluster, provider):
    victim, _ = cluster.add_workers(2)
    project.eval(f"""
        import os, pathlib, time
        from evalstand import llm

        def task(n):
            llm.call("gpt-4o-mini", "hi")
            if os.getppid() == {victim.pid}:
                pathlib.Path({str(project.path / "held")!r}).write_text(str(os.getpid()))
                time.sleep(60)
            return n

        evaluate(name="e", cases=[Case(f"c{{n}}", n, n) for n in range(10)], task=task,
                 scorers=[exact, max_cost(1e-5)])
    """)
    running = project.start("run", "--output", "json", *cluster.flags)
    wait_until(lambda: (project.path / "held").exists() and (project.path / "held").read_text())
    held = int((project.path / "held").read_text())
    victim.kill()
    out, err = running.communicate(timeout=60)
    (run,) = json.loads(out)["runs"]
    assert (running.returncode, run["passed"]) == (0, 10), out + err
    assert run["usage"]["calls"] == len(provider.requests) == 11
    wait_until(lambda: is_gone(held))


def test_a_task_that_kills_every_worker_it_meets_costs_only_its_result(project, cluster):
    cluster.add_workers(4, threads=2)
    project.eval("""
        import os, time, psutil

        def task(n):
            time.sleep(0.2)
            if n == 2:
                psutil.Process(os.getppid()).kill()
                time.sleep(60)
            return n

        evaluate(name="e", cases=[Case(f"c{n}", n, n) for n in range(24)], task=task, scorers=[exact])
    """)
    done = project.run(*cluster.flags)
    assert (done.code, done.run["passed"], done.run["errors"]) == (2, 23, 1), done
    assert "tried 3 times" in project.results()[2]["error"]


def test_the_default_concurrency_fills_a_cluster_and_a_given_one_holds(project, cluster):
    cluster.add_workers(2, threads=5)
    project.eval(f"""
        import os, time

        def task(n):
            folder = {str(project.write("here/first", "").parent)!r}
            open(os.path.join(folder, str(n)), "w").close()
            while len(os.listdir(folder)) <= 10:
                time.sleep(0.05)
            return n

        evaluate(name="e", cases=[Case(f"c{{n}}", n, n) for n in range(10)], task=task, scorers=[exact])
    """)
    limited = project.run(*cluster.flags, "--concurrency", "1", "--timeout", "0.3", "-k", "c1 or c2")
    assert limited.run["errors"] == 2, limited
    for name in "12":
        (project.path / "here" / name).unlink()
    assert project.run(*cluster.flags, "--timeout", "30").run["passed"] == 10


def test_a_lost_scheduler_ends_the_run_with_2(project, cluster):
    cluster.add_workers(1)
    project.eval(f"""
        import time, psutil

        def task(n):
            if n == 3:
                psutil.Process({cluster.scheduler.pid}).kill()
                time.sleep(60)
            return n

        evaluate(name="e", cases=[Case(f"c{{n}}", n, n) for n in range(40)], task=task, scorers=[exact])
    """)
    done = project.run(*cluster.flags)
    assert (done.code, done.run["status"]) == (2, "incomplete") and "scheduler" in done.err, done
    assert "Traceback" not in done.err
