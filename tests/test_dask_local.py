"""`--dask local:N`, and what is refused."""

import json
import signal
import socket
import sys

import psutil
import pytest
from faults import is_gone, wait_until
from mock_provider import KEY, Reply

LOCAL = ("--dask", "local:2")


def test_every_kind_of_model_call_is_traced_by_the_driver(project, provider):
    provider.answer = lambda request: (
        {"reasoning": "Fine.", "score": 5} if len(request.texts) > 1 else "Paris"
    )
    project.eval("""
        from evalstand import check, llm

        async def task(question):
            import openai

            stream = llm.acall_stream("gpt-4o-mini", question)
            assert "".join([text async for text in stream]) == stream.response.text == "Paris"
            assert len((await llm.aembed("text-embedding-3-small", [question])).vectors) == 1
            messages = [{"role": "user", "content": question}]
            await openai.AsyncOpenAI().chat.completions.create(model="gpt-4o-mini", messages=messages)
            list(openai.OpenAI().chat.completions.create(model="gpt-4o-mini", messages=messages, stream=True))
            print(openai.OpenAI().api_key)
            return (await llm.acall("gpt-4o-mini", question)).text + " is the capital."

        def judged(output, expected, case, trace):
            assert len(trace.calls) == 5
            checked = check(case.input, output, criteria="helpfulness")
            return relevance(threshold=4)(output, expected, case).passed and bool(checked)

        evaluate(name="e", cases=[Case("a", "France?"), Case("b", "Gaul?")], task=task, scorers=[judged])
    """)
    done = project.run(*LOCAL)
    assert (done.code, done.run["usage"]["calls"], len(provider.requests)) == (0, 14, 14), project.results()
    assert KEY not in json.dumps(project.results())
    again = project.run(*LOCAL)
    assert again.run["usage"]["cached_calls"] == 4, again


def test_one_budget_holds_across_processes_and_errors_keep_their_kind(project, provider):
    provider.answer = Reply(input_tokens=1_000_000, output_tokens=0)
    provider.script(Reply("no", status=400))
    project.eval("""
        from evalstand import llm

        def task(n):
            try:
                return llm.call("gpt-4o-mini", str(n)).text
            except llm.ModelError as error:
                return error.status

        evaluate(name="e", cases=[Case(f"c{n}", n, "Paris") for n in range(40)], task=task, scorers=[exact],
                 gate=Gate(allow_failed_calls=True))
    """)
    done = project.run(*LOCAL, "--budget", "0.5")
    assert done.code == 2 and "budget" in done.err and "--dask local:2" in done.err, done
    assert 5 <= len(provider.requests) <= 6
    assert [it["output"] for it in project.results()].count(400) == 1


def test_crashes_hangs_and_unpicklable_values_cost_only_their_results(project):
    project.eval("""
        import os, re, sys, threading, time

        def task(kind):
            if kind == "crash" or (kind == "once" and not os.path.exists("crashed")):
                open("crashed" if kind == "once" else "other", "w").close()
                os._exit(3)
            if kind == "hang":
                re.match("(a+)+$", "a" * 80 + "b")
            if kind == "exit":
                sys.exit(0)
            time.sleep(0.5)
            return threading.Lock() if kind == "lock" else "fine"

        kinds = ["crash", "once", "hang", "exit", "lock", threading.Lock(), *"abcdef"]
        evaluate(name="e", cases=[Case(f"c{n}", it, "fine") for n, it in enumerate(kinds)],
                 task=task, scorers=[exact])
    """)
    done = project.run("--dask", "local:1", "--timeout", "2")
    errors = [it["error"] for it in project.results()]
    assert (done.code, done.run["passed"]) == (2, 7), errors
    expected = [
        "process died (exit status 3)",
        "",
        "timed out",
        "SystemExit",
        "cannot be pickled",
        "cannot be pickled",
    ]
    assert all(text in (error or "") for text, error in zip(expected, errors, strict=False)), errors


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("ending", [None, "SIGINT", "SIGKILL"])
def test_a_local_cluster_takes_no_work_from_a_port_and_leaves_no_process(project, ending):
    project.eval("""
        import os, time

        def task(n):
            open(f"began{n}", "w").close()
            while not os.path.exists("go"):
                time.sleep(0.05)
            return n

        evaluate(name="e", cases=[Case(f"c{n}", n, n) for n in range(2)], task=task, scorers=[exact])
    """)
    running = project.start("run", "-q", *LOCAL)
    wait_until(lambda: len(list(project.path.glob("began*"))) == 2)
    family = psutil.Process(running.pid).children(recursive=True)
    hosts = {it.laddr.ip for process in family for it in process.net_connections()}
    assert (hosts, len(family)) == ({"127.0.0.1"}, 3)
    for port in {it.laddr.port for one in family for it in one.net_connections() if it.status == "LISTEN"}:
        with socket.create_connection(("127.0.0.1", port), timeout=20) as connection:
            connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
            assert connection.recv(12) == b"HTTP/1.1 404"
    running.send_signal(getattr(signal, ending)) if ending else project.write("go", "")
    _, err = running.communicate(timeout=30)
    assert (running.returncode, err) == ({None: 0, "SIGINT": 130, "SIGKILL": -9}[ending], "")
    wait_until(lambda: all(is_gone(it.pid) for it in family), 10)


def test_a_missing_dask_a_bad_address_and_a_silent_scheduler_are_refused(project):
    project.eval("evaluate(name='e', cases=[Case('a', 1, 1)], task=lambda n: n, scorers=[exact])")
    project.write("without/sitecustomize.py", "import sys; sys.modules['distributed'] = None")
    missing = project.run(*LOCAL, env={"PYTHONPATH": "without"})
    assert missing.code == 4 and "evalstand-rs[dask]" in missing.err, missing
    for address in ("local", "local:0", "local:x", ":1"):
        done = project.run("--dask", address)
        assert done.code == 4 and "--dask: expected" in done.err, done
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        done = project.run("--dask", f"tcp://127.0.0.1:{unanswered.getsockname()[1]}")
    assert done.code == 4 and "no scheduler answers" in done.err and "Traceback" not in done.err, done
    assert project.history() == []


@pytest.mark.parametrize(("work", "unseen"), [("os.system('exit 0')", 2), ("0", 0)])
def test_a_task_that_starts_a_program_on_a_worker_has_an_unknown_cost(project, work, unseen):
    project.eval(f"""
        import os
        evaluate(name="e", cases=[Case(f"c{{n}}", n, 0) for n in range(2)], task=lambda n: {work},
                 scorers=[exact])
    """)
    assert project.run(*LOCAL).run["usage"].get("unseen_tasks", 0) == unseen
