"""`evalstand.llm`, inside and outside a run."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from mock_provider import NEVER, Reply

MODELS = {
    "gpt-4o-mini": "chat",
    "openai/responses/gpt-4o-mini": "responses",
    "claude-haiku-4-5": "anthropic",
    "gemini-2.5-flash": "gemini",
    "azure/gpt-4o-mini": "chat",
    "ollama/qwen-max": "chat",
}


def asking(count=1, model="gpt-4o-mini", params="", more=""):
    return f"""
from evalstand import llm

async def task(question):
    with trace("generate"):
        return (await llm.acall("{model}", [{{"role": "user", "content": question}}], {params})).text

cases = [Case(f"c{{n}}", f"question {{n}}", "Paris") for n in range({count})]
evaluate(name="ask", cases=cases, task=task, scorers=[exact], {more})
"""


def script(project, text):
    done = project.python(project.write("script.py", text))
    assert (done.code, done.err) == (0, ""), done
    return done


def test_every_format_gives_the_same_reply_plain_and_streamed(project, provider):
    provider.answer = Reply("It is Paris", tool=("weather", {"city": "Oslo"}))
    project.eval(f"""
        from evalstand import llm

        async def task(model):
            stream = llm.acall_stream(model, "Capital?", flavour="mint")
            assert stream.response is None
            assert len([text async for text in stream]) >= 1
            replies = [llm.call(model, "Capital?"), await llm.acall(model, "Capital?"), stream.response]
            return [[it.text, it.total_tokens, it.tool_calls[0]["arguments"], it.model] for it in replies]

        cases = [Case(it, it, [["It is Paris", 25, {{"city": "Oslo"}}, it]] * 3) for it in {list(MODELS)}]
        evaluate(name="formats", cases=cases, task=task, scorers=[exact])
    """)
    done = project.run("--concurrency", "1")
    assert (done.code, done.run["usage"]["calls"]) == (0, 18), done
    assert [it.format for it in provider.requests[::3]] == list(MODELS.values())
    assert all("mint" in str(it.body) for it in provider.requests[::3])
    assert provider.requests[-1].model == "qwen-max"
    assert done.run["usage"]["unpriced_calls"] == 3


def test_calls_work_outside_a_run_with_dotenv_and_leave_no_files(project, provider):
    project.write(".env", f"OPENAI_API_KEY={project.env.pop('OPENAI_API_KEY')}\n")
    provider.script('{"city": "Paris"}', Reply("no such model", status=404))
    script(
        project,
        """
        import pickle, sys
        from evalstand import llm
        assert not {"asyncio", "typing", "json"} & set(sys.modules)
        import pydantic

        class Answer(pydantic.BaseModel):
            city: str

        reply = llm.call("gpt-4o-mini", "Capital?", response_format=Answer)
        assert Answer.model_validate_json(reply.text).city == "Paris" and reply.cost_usd > 0
        assert pickle.loads(pickle.dumps(reply)).raw["id"] == "chatcmpl-1"
        try:
            llm.call("gpt-4o-mini", [reply.message])
        except llm.ModelError as error:
            copy = pickle.loads(pickle.dumps(error))
        assert (copy.kind, copy.status) == ("rejected", 404)
        for model in ("text-embedding-3-small", "gemini/gemini-embedding-001"):
            assert [sum(it) for it in llm.embed(model, ["a b", "c"]).vectors] == [2, 1]
        try:
            llm.call("gpt-4o-mini", "Capital?", tools=[object()])
        except TypeError as error:
            assert "`tools` holds" in str(error)
        """,
    )
    assert len(provider.requests) == 4
    assert provider.requests[0].headers["authorization"] == f"Bearer {provider.key}"
    assert provider.requests[0].body["response_format"]["json_schema"]["name"] == "Answer"
    assert not (project.path / ".evalstand").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="forks")
def test_calls_work_on_any_loop_after_a_fork_and_at_exit(project, provider):
    provider.answer = lambda request: Reply(request.prompt, delay=30 * (request.prompt == "slow"))
    done = script(
        project,
        """
        import asyncio, atexit, os, threading, warnings
        from evalstand import llm
        warnings.simplefilter("ignore", DeprecationWarning)

        async def many():
            replies = await asyncio.gather(*(llm.acall("gpt-4o-mini", str(n)) for n in range(20)))
            assert [it.text for it in replies] == [str(n) for n in range(20)]
            try:
                await asyncio.wait_for(llm.acall("gpt-4o-mini", "slow"), 0.05)
            except asyncio.TimeoutError:
                os.write(1, b"cancelled ")

        threads = [threading.Thread(target=asyncio.run, args=(many(),)) for _ in range(2)]
        [it.start() for it in threads], [it.join() for it in threads]
        if os.fork() == 0:
            asyncio.run(many())
            os.write(1, llm.call("gpt-4o-mini", "child ").text.encode())
            os._exit(0)
        os.wait()
        threading.Thread(target=llm.call, args=("gpt-4o-mini", "slow"), daemon=True).start()
        atexit.register(lambda: print(asyncio.run(llm.acall("gpt-4o-mini", "last")).text))
        """,
    )
    assert done.out == "cancelled cancelled cancelled child last\n"


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_ctrl_c_ends_a_blocking_call(project, provider):
    provider.answer = Reply(delay=30)
    code = "from evalstand import llm; llm.call('gpt-4o-mini', 'Capital?')"
    options = {"cwd": project.path, "env": project.env, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], **options) as process:
        while not provider.requests and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate(timeout=10)[1]


@pytest.mark.parametrize(
    "fault",
    [Reply(status=429), Reply(status=529), Reply(cut="before"), Reply(cut="during"), Reply(body=b"")],
    ids=["429", "529", "no reply", "cut", "empty"],
)
def test_a_passing_fault_is_retried_within_one_call(project, provider, fault):
    provider.script(fault)
    project.eval(asking())
    done = project.run()
    assert (done.code, done.run["usage"]["calls"], len(provider.requests)) == (0, 1, 2), done


def test_a_cut_stream_is_an_error_and_a_stream_left_early_keeps_its_text(project, provider):
    provider.script(Reply("a b c d e f", cut="during"), Reply("a b c d e f", hold=(b'"f"', NEVER)))
    project.eval("""
        from evalstand import llm

        async def task(leave):
            async for text in llm.acall_stream("gpt-4o-mini", "Count"):
                if leave:
                    return text

        evaluate(name="a", cases=[Case("cut", False), Case("left", True, "a ")], task=task, scorers=[exact])
    """)
    assert project.run("--concurrency", "1").run["usage"]["unpriced_calls"] == 2
    cut, left = project.results()
    assert "cut during the reply" in str(cut["error"])
    assert (left["status"], left["traces"][0]["output"]) == ("passed", "a ")


@pytest.mark.parametrize("runner", ["command", "pytest"])
@pytest.mark.parametrize(
    ("answer", "key", "advice"),
    [
        (Reply("Incorrect API key", status=401), "sk-wrong-1234", "Check OPENAI_API_KEY"),
        (Reply("No credit", status=429, code="insufficient_quota"), "sk-poor-1234", "Add credit"),
        (Reply("No key", status=401), "", "ollama/"),
    ],
    ids=["refused", "billing", "missing"],
)
def test_a_key_that_cannot_work_stops_the_run_with_one_message(
    project, provider, runner, answer, key, advice
):
    provider.answer = answer
    project.eval(asking(50))
    project.env["OPENAI_API_KEY"] = key
    done = project.evalstand("run") if runner == "command" else project.pytest()
    assert done.code == 2 and len(provider.requests) <= 8, done
    # pytest has it in the first item that failed, besides the summary.
    assert " ".join(done.text.split()).count(advice) == (1 if runner == "command" else 2), done


@pytest.mark.parametrize("output", ["terminal", "markdown"])
def test_a_judges_missing_key_is_said_once(project, provider, output):
    project.eval('evaluate(name="a", cases=[Case(it, it, it) for it in "abc"], task=str, scorers=[accuracy])')
    done = project.evalstand("run", "--output", output, env={"OPENAI_API_KEY": ""})
    assert (done.code, provider.requests) == (2, []), done
    assert " ".join(done.out.split()).count("is not set") == 1, done


def test_the_cache_keeps_repeats_apart_and_by_default_leaves_the_task_alone(project, provider):
    provider.answer = lambda request: f"answer {len(provider.requests)}"
    project.eval(asking(more="repeat=2"))
    project.run("--cache", "all", "--concurrency", "1")
    replayed = project.evalstand("run", "--cache", "only", env={"OPENAI_API_KEY": ""})
    assert [it["output"] for it in project.results()] == ["answer 1", "answer 2"]
    assert "saved" in replayed.text and len(provider.requests) == 2, replayed
    assert project.run().run["usage"]["cached_calls"] == 0
    project.eval(asking(params="bypass_cache=True"))
    assert project.run("--cache", "all").run["usage"]["cached_calls"] == 0
    assert "bypass_cache" not in provider.requests[-1].body


def test_a_cache_miss_is_an_error_even_if_the_task_catches_it(project, provider):
    project.eval("""
        from evalstand import llm

        def task(question):
            try:
                return llm.call("gpt-4o-mini", question).text
            except Exception:
                return "Paris"

        evaluate(name="a", cases=[Case("a", "Capital?", "Paris")], task=task, scorers=[exact])
    """)
    done = project.run("--cache", "only")
    assert (done.code, done.run["errors"], provider.requests) == (2, 1, []), done
    assert "went on without" not in done.text


def test_a_spent_budget_stops_the_run_and_an_unpriced_model_spends_nothing(project, provider):
    provider.answer = Reply(input_tokens=1_000_000, output_tokens=0)
    project.eval(asking(10))
    done = project.evalstand("run", "--budget", "0.4", "--concurrency", "1")
    assert (done.code, len(provider.requests)) == (2, 3) and "--resume" in done.text, done
    project.eval(asking(10, model="openai/home-made"))
    done = project.evalstand("run", "--budget", "0.4")
    assert (done.code, len(provider.requests)) == (2, 3) and "no known price" in done.text, done
    project.write("evalstand.toml", "[prices]\nhome-made = { input = 0.01, output = 0 }\n")
    assert project.run("--budget", "0.4").run["usage"]["cost_usd"] == pytest.approx(0.1)


def test_show_draws_each_call_under_its_span(project, provider):
    project.eval(asking())
    project.run()
    lines = project.evalstand("show", "last", "--full").out.splitlines()
    span, call = (next(it for it in lines if name in it) for name in ("generate", "llm.call"))
    assert call.index("llm.call") > span.index("generate")
    assert "gpt-4o-mini" in call and "$" in call


@pytest.mark.parametrize("runner", ["command", "pytest"])
def test_no_key_reaches_a_file_or_the_screen(project, provider, runner):
    passed, assigned, unused = (
        "pass-7c1e9b3a5d2f4e60",
        "env-3b8d1f6a9c4e2d70",
        "sk-proj-Zq81LmN4vB7xC2aS9dF3gH6j",
    )
    provider.answer = lambda it: Reply(f"you sent {it.headers['authorization']}", status=int(it.prompt))
    project.eval(f"""
        import os
        from evalstand import llm

        os.environ["GROQ_API_KEY"] = "{assigned}"
        print("at import", os.environ["OPENAI_API_KEY"], os.environ["GROQ_API_KEY"], "{unused}")

        def task(status):
            print(os.environ["GROQ_API_KEY"])
            if status == "raise":
                raise ValueError(dict(api_key="{unused}"))
            return [llm.call("gpt-4o-mini", status, api_key=key).raw for key in ("{passed}", None)]

        cases = [Case(it, it, "") for it in ("200", "400", "raise")]
        evaluate(name="a", cases=cases, task=task, scorers=[exact])
    """)
    if runner == "command":
        ran = project.evalstand("run", "--cache", "all", "--junit", "report.xml")
    else:
        ran = project.pytest("--eval-cache", "all", "-s", "--junitxml", "report.xml")
    assert "at import [redacted] [redacted] [redacted]" in ran.text, ran
    shown = [ran, project.evalstand("show", "last", "--full"), project.evalstand("export", "last")]
    files = [project.path / "report.xml", *filter(Path.is_file, (project.path / ".evalstand").rglob("*"))]
    assert "you sent Bearer [redacted]" in shown[2].out
    for text in [*(it.text for it in shown), *(it.read_bytes().decode("latin-1") for it in files)]:
        assert not [key for key in (provider.key, passed, assigned, unused) if key in text], text


@pytest.mark.skipif(sys.platform == "win32", reason="forks")
def test_a_task_may_fork_workers_that_call_a_model_and_print(project, provider):
    project.eval("""
        import multiprocessing, openai
        from evalstand import llm
        def ask(text):
            print("asked", text, flush=True)
            messages = [{"role": "user", "content": text}]
            if text == "ours":
                return llm.call("gpt-4o-mini", messages).text
            return openai.OpenAI().chat.completions.create(model="gpt-4o-mini", messages=messages).id
        def task(_):
            with multiprocessing.get_context("fork").Pool(2) as pool:
                return pool.map(ask, ["ours", "sdk"] * 2)
        evaluate(name="a", cases=[Case("a", 1)], task=task, scorers=[lambda output: all(output)])
    """)
    done = project.run("--timeout", "30")
    assert (done.code, len(provider.requests), done.err.count("asked")) == (0, 4, 4), done
