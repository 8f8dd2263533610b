"""The gateway, through which the model calls of any other program are seen."""

import json
import re
import sys
import textwrap
import threading

import pytest
from mock_provider import KEY, Provider, Reply
from seeing import NOVA, assert_seen, assert_signed_for, calls_of, sign_with_aws_keys

PRELUDE = """
import http.client, json, os, sys, urllib.parse

BASE = urllib.parse.urlsplit(os.environ["OPENAI_BASE_URL"])

def send(path, text="Hi", method="POST", headers={}, **more):
    connection = http.client.HTTPConnection(BASE.netloc)
    body = {"model": "gpt-4o-mini", "messages": [{"role": "user", "content": text}], **more}
    key = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    connection.request(method, path, json.dumps(body), key | headers)
    return connection.getresponse()

def ask(text="Hi", **more):
    return send(BASE.path + "/chat/completions", text, **more)
"""
ANSWER = 'print(json.load(ask(sys.stdin.read()))["choices"][0]["message"]["content"])'


def command(project, program, cases=("ant",), more=""):
    project.write("bot.py", PRELUDE + textwrap.dedent(program))
    project.write(
        "a_eval.yaml",
        f"""
        name: a
        cases: {json.dumps([{"id": it, "input": it, "expected": "Paris"} for it in cases])}
        task: {{command: [{json.dumps(sys.executable)}, bot.py]{more}}}
        scorers: [exact]
        """,
    )


def output(project, *flags, **keywords):
    project.run(*flags, **keywords)
    (result,) = project.results()
    assert result["output"] is not None, result
    return json.loads(result["output"])


def test_a_commands_calls_are_seen(project, provider):
    command(project, ANSWER, ["ant", "bee", "cow"])
    assert_seen(project, provider, 3)
    assert {it.headers["authorization"] for it in provider.requests} == {f"Bearer {KEY}"}


@pytest.mark.parametrize("run", ["subprocess.run", "in_a_loop"])
def test_a_subprocesss_calls_are_seen(project, provider, run):
    project.write("bot.py", PRELUDE + ANSWER)
    project.eval(f"""
        import asyncio, subprocess, sys

        def in_a_loop(words, input, **pipes):
            async def run():
                process = await asyncio.create_subprocess_exec(*words, stdin=subprocess.PIPE, **pipes)
                return subprocess.CompletedProcess(words, 0, (await process.communicate(input))[0])
            return asyncio.run(run())

        def task(text):
            done = {run}([sys.executable, "bot.py"], input=text.encode(), stdout=subprocess.PIPE)
            return done.stdout.decode().strip()

        evaluate(name="a", cases=[Case(it, it, "Paris") for it in ("ant", "bee")], task=task, scorers=[exact])
    """)
    assert_seen(project, provider, 2)


def test_a_program_that_outlives_its_result_calls_for_none(project, provider):
    project.write(
        "bot.py", PRELUDE + "for line in sys.stdin: print(ask(line).read().count(b'Paris'), flush=True)"
    )
    project.eval("""
        import functools, subprocess, sys

        @functools.cache
        def bot():
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            return subprocess.Popen([sys.executable, "bot.py"], text=True, **pipes)

        def task(text):
            print(text, file=bot().stdin, flush=True)
            return int(bot().stdout.readline())

        evaluate(name="a", cases=[Case(it, it, 1) for it in ("ant", "bee")], task=task, scorers=[exact])
    """)
    for mode in ("all", "only"):
        done = project.run("--concurrency", "1", "--cache", mode)
        assert (done.run["passed"], len(provider.requests)) == (2, 2), done
        assert [len(calls_of(it)) for it in project.results()] == [1, 0]


def test_a_stream_arrives_before_the_server_has_ended_it(project, provider):
    provider.answer = Reply("one two three", pause=90)
    command(project, "print(json.dumps(ask(stream=True).readline().decode()), file=sys.stderr)")
    assert project.run("--timeout", "60").run["total"] == 1
    assert project.results()[0]["printed"].startswith('"data: {')


def test_a_stream_that_is_left_at_its_last_event_is_whole(project, provider):
    provider.answer = Reply(pause=0.05)
    program = """
        for line in ask(stream=True, stream_options={"include_usage": True}):
            if b"[DONE]" in line:
                print("Paris", flush=True)
                os._exit(0)
    """
    command(project, program)
    done = project.run()
    assert (done.code, done.run["usage"]["output_tokens"]) == (0, 5), done


def test_failures_reach_the_program_and_the_result(project, provider):
    provider.script(Reply("Slow down", status=429, headers={"retry-after": "0"}), "Paris")
    provider.script(Reply(cut="before"), Reply(cut="during"))
    program = """
        first = ask()
        assert (first.status, first.getheader("retry-after")) == (429, "0") and b"Slow down" in first.read()
        assert b"Paris" in ask().read() and ask("b").status == 502
        try:
            ask("c").read()
        except (http.client.IncompleteRead, ConnectionError):
            print("Paris")
    """
    command(project, program)
    done = project.run()
    assert (done.code, done.run["usage"]["calls"], done.run["usage"]["failed_calls"]) == (2, 3, 2), done
    assert "cut during the reply" in str(project.results()[0]["error"])


def test_only_a_request_with_its_token_goes_on_and_only_under_the_base_url(project, provider):
    with Provider() as other:
        program = f"""
            _, secret, token, number = BASE.path.split("/")
            wrong = ["", "/v1", f"/{{secret}}", f"/{{secret}}/{{secret}}/0", f"/{{token}}/{{token}}/0",
                     f"/{{secret[:-1]}}/{{token}}/0", f"//{{token}}/0", f"/{{secret}}/{{token}}/99",
                     BASE.path + "/..", BASE.path + "/%2e%2e"]
            refused = [send(it + "/chat/completions").status for it in wrong]
            elsewhere = "{other.url.removeprefix("http://")}"
            sent = [ask(headers={{"host": elsewhere, "x-forwarded-host": elsewhere}}),
                    send(f"http://{{elsewhere}}{{BASE.path}}/chat/completions"),
                    send(f"{{BASE.path}}//{{elsewhere}}/models?a=b", method="GET")]
            print(json.dumps([BASE.hostname, refused, [it.read() and it.status for it in sent]]))
        """
        command(project, program)
        assert output(project) == ["127.0.0.1", [403] * 8 + [400] * 2, [200] * 3]
        assert other.requests == []
    assert [it.path[:4] for it in provider.requests] == ["/v1/"] * 3
    assert provider.requests[2].path.endswith("/models?a=b")
    assert len(calls_of(project.results()[0])) == 2


def test_a_commands_own_base_url_is_the_one_that_is_called_and_past_no_proxy(project, provider):
    with Provider() as own:
        env = f"OPENAI_BASE_URL: '{own.url}/team', http_proxy: '{provider.url}', no_proxy: a.test"
        command(
            project,
            "assert os.environ['no_proxy'] == 'a.test,127.0.0.1'\n" + ANSWER,
            more=f", env: {{{env}}}",
        )
        done = project.run()
        assert (done.code, done.run["usage"]["calls"], provider.requests) == (0, 1, []), done
        assert [it.path for it in own.requests] == ["/team/chat/completions"]


def test_cache_only_keeps_in_what_is_no_model_call(project, provider):
    command(project, "print(send(BASE.path + '/images/generations').read(), file=sys.stderr)")
    assert (project.run("--cache", "only").code, provider.requests) == (2, [])
    assert "never calls out" in project.results()[0]["printed"]


def test_neither_the_token_nor_a_key_is_stored_or_shown(project, provider):
    program = """
        open("secret", "w").write(BASE.path.split("/")[1])
        told = BASE.geturl() + " " + os.environ["OPENAI_API_KEY"]
        ask(told).read()
        print(told, file=sys.stderr)
        print(told)
    """
    command(project, program)
    shown = project.evalstand("run", "--cache", "all").text + project.evalstand("show", "last", "--full").text
    stored = b"".join(it.read_bytes() for it in (project.path / ".evalstand").rglob("*") if it.is_file())
    assert "[redacted]" in project.results()[0]["output"]
    for secret in ((project.path / "secret").read_text(), KEY):
        assert secret not in shown and secret.encode() not in stored


def test_it_listens_only_on_loopback_and_only_once_a_program_may_need_it(project, provider):
    project.eval("""
        import psutil, subprocess, sys

        def listening_after(**env):
            subprocess.run([sys.executable, "-c", ""], env=env)
            return [it.laddr.ip for it in psutil.Process().net_connections() if it.status == "LISTEN"]

        task = lambda url: [listening_after(), listening_after(OPENAI_BASE_URL=url)]
        cases = [Case("a", __import__("os").environ["OPENAI_BASE_URL"], [[], ["127.0.0.1"]])]
        evaluate(name="a", cases=cases, task=task, scorers=[exact])
    """)
    done = project.run()
    assert done.code == 0, done


def test_the_setting_turns_it_off(project, provider):
    command(project, "print(json.dumps(BASE.geturl()))")
    assert output(project, env={"EVALSTAND_TRACE_SDKS": "false"}) == provider.url + "/v1"


def test_a_websocket_is_carried_both_ways(project):
    from websockets.sync.server import serve

    with serve(lambda socket: socket.send(socket.recv() + socket.request.path), "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        program = """
            from websockets.sync.client import connect
            with connect(f"ws://{BASE.netloc}{BASE.path}/realtime") as socket:
                socket.send("at ")
                print(json.dumps(socket.recv()))
        """
        command(project, program)
        url = f"http://127.0.0.1:{server.socket.getsockname()[1]}/v1"
        assert output(project, env={"OPENAI_BASE_URL": url}) == "at /v1/realtime"


def test_a_signed_request_is_valid_at_the_server_and_never_under_another_identity(project, provider):
    sign_with_aws_keys(project)
    program = f"""
        import boto3, botocore.config
        turn = {{"modelId": "{NOVA}", "messages": [{{"role": "user", "content": [{{"text": "Hé"}}]}}]}}
        list(boto3.client("bedrock-runtime").converse_stream(**turn)["stream"])
        once = botocore.config.Config(retries={{"total_max_attempts": 1}})
        other = boto3.Session("OTHER", "secret")
        other.client("bedrock-runtime", config=once).converse(**turn)
    """
    command(project, program)
    assert project.run().code == 2
    (sent,), (result,) = provider.requests, project.results()
    assert_signed_for(provider, sent)
    assert calls_of(result)[0]["output"] == "Paris"
    assert re.search("other credentials.*AWS_ACCESS_KEY_ID", result["printed"])


def test_a_programs_request_for_an_image_keeps_a_budget_from_passing(project, provider):
    command(project, "send(BASE.path + '/images/generations').read()")
    done = project.run("--budget", "1")
    assert done.code == 2 and "the budget cannot be held" in done.out, done
