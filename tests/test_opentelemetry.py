"""Applications that use OpenTelemetry's own SDK: in the eval's process, as a command, and as a service."""

import gzip
import json
import re
import socket
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import otlp
import pytest
from conftest import ROOT
from mock_provider import Reply
from otlp import ANSWER, as_json, as_protobuf, assert_the_exchange, exchange, steps_of

APP = f"""
import json, os, urllib.request
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider

AGENT, FIRST, TOOL, SECOND = {otlp.genai()!r}
provider = TracerProvider()
tracer = provider.get_tracer("app")

def agent(question, context=None):
    with tracer.start_as_current_span("agent", context, attributes=AGENT):
        for name, attributes in ("chat", FIRST), ("weather", TOOL), ("chat", SECOND):
            with tracer.start_as_current_span(name, attributes=attributes | {{"asked": question}}):
                if name == "chat" and os.environ.get("REALLY_CALLS"):
                    call(question)
    return {ANSWER!r}

def call(question):
    body = json.dumps({{"model": "gpt-4o-mini", "messages": [{{"role": "user", "content": question}}]}})
    urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body.encode()).read()

def export():
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace.export import BatchSpanProcessor
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
"""
SERVICE = """
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from opentelemetry.propagate import extract
from app import agent, export, json

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        question = json.loads(self.rfile.read(int(self.headers["content-length"])))["question"]
        answer = agent(question, extract(self.headers))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(answer.encode())

export()
server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
"""
CASES = ["ant", "bee", "cow"]


@pytest.fixture
def app(project):
    project.env = {name: it for name, it in project.env.items() if not name.startswith("OTEL_")}
    project.write("app.py", APP)
    project.write("bot.py", "import app\napp.export()\nprint(app.agent(input()))")


def in_python(project, task="app.agent", before=""):
    project.eval(f"""
        import app
        {before}
        evaluate(name="a", cases=[Case(it, it) for it in {CASES}], task={task}, scorers=[max_cost(1)])
    """)


def in_yaml(project, task, cases=CASES, **more):
    cases = [{"id": it, "input": it} for it in cases]
    scorers = [{"max_cost": 1}]
    project.write(
        "a_eval.yaml", json.dumps({"name": "a", "cases": cases, "task": task, "scorers": scorers} | more)
    )


def assert_each_has_its_own(project):
    results = project.results()
    assert len(results) == len(CASES)
    for result in results:
        assert_the_exchange(result)
        assert {it["attributes"]["asked"] for it in steps_of(result, "model")} == {result["input"]}
        (agent,) = steps_of(result, "agent")
        assert {it["parent_id"] for it in result["traces"] if it is not agent} == {agent["id"]}


def test_a_python_app_is_heard_and_keeps_its_provider_and_its_spans(project, app):
    project.write(
        "main.py",
        """
        import app, evalstand
        from opentelemetry import trace
        from opentelemetry.sdk.trace import Span, export
        from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

        own, end = InMemorySpanExporter(), Span.end
        app.provider.add_span_processor(export.SimpleSpanProcessor(own))
        trace.set_tracer_provider(app.provider)
        cases = [evalstand.Case(it, it) for it in ("ant", "bee", "cow")]
        with app.tracer.start_as_current_span("outside"):
            evalstand.evaluate(name="a", cases=cases, task=app.agent, scorers=[lambda output: True]).run()
        assert trace.get_tracer_provider() is app.provider and Span.end is end
        assert len(own.get_finished_spans()) == 13
        """,
    )
    done = project.python("main.py")
    assert done.code == 0, done
    assert_each_has_its_own(project)


def test_an_sdk_that_a_task_imports_is_heard_also_in_a_child_process(project, app):
    project.eval(f"""
        import multiprocessing
        def task(question):
            import app
            if question != "ant":
                return app.agent(question)
            child = multiprocessing.get_context("spawn").Process(target=app.agent, args=[question])
            child.start()
            child.join()
        evaluate(name="a", cases=[Case(it, it) for it in {CASES}], task=task, scorers=[max_cost(1)])
    """)
    assert project.run().code == 0
    assert_each_has_its_own(project)


def test_an_app_with_no_provider_loads_nothing_for_it(project):
    project.eval("""
        import sys
        def task(_):
            return [name for name in sys.modules if "opentelemetry" in name or "_otel" in name]
        evaluate(name="a", cases=[Case("a", "a", [])], task=task, scorers=[exact])
    """)
    assert project.run().code == 0


@pytest.mark.parametrize("way", ["python", "command"])
def test_a_call_that_is_both_seen_and_reported_counts_once(project, app, provider, way):
    provider.answer = Reply(ANSWER, input_tokens=100, output_tokens=20)
    project.env["REALLY_CALLS"] = "1"
    in_python(project) if way == "python" else in_yaml(project, {"command": [sys.executable, "bot.py"]})
    for cached in 0, 6:
        done = project.run("--cache", "all")
        usage = done.run["usage"]
        assert (done.code, usage["calls"], usage["cached_calls"], len(provider.requests)) == (
            0,
            6,
            cached,
            6,
        ), done
        for result in project.results():
            (agent,) = steps_of(result, "agent")
            assert [it["parent_id"] for it in steps_of(result, "model")] == [agent["id"]] * 2
            assert len(result["traces"]) == 4
    assert usage["cost_usd"] == 0


def test_tools_that_have_only_their_names_are_measured_by_those_alone(project, app):
    project.eval("""
        import app
        def task(_):
            for _ in range(3):
                app.tracer.start_span("tool", attributes={"gen_ai.tool.name": "weather"}).end()
        calls = [{"name": "weather", "arguments": {"city": "Lyon"}}] * 3
        evaluate(name="a", cases=[Case("a", "a", calls)], task=task,
                 scorers=[tool_calls(arguments=False), tool_calls(), no_loops])
    """)
    project.run()
    scores = project.results()[0]["scores"]
    assert [it["passed"] or it["error"][:12] for it in scores] == [True, "not measured", "not measured"]


def test_each_turn_of_a_conversation_has_its_own_spans(project, app):
    project.eval("""
        import app
        from evalstand import conversation
        evaluate(name="a", cases=[Case("a", {"turns": ["ant", "bee"]})], scorers=[max_cost(1)],
                 task=conversation(lambda messages: app.agent(messages[-1]["content"])))
    """)
    assert project.run().code == 0
    calls = steps_of(project.results()[0], "model")
    assert [(it["turn"], it["attributes"]["asked"]) for it in calls] == [(1, "ant")] * 2 + [(2, "bee")] * 2


def test_reported_calls_count_against_the_budget(project, app):
    in_python(project)
    done = project.run("--budget", otlp.CALL_COST, "--concurrency", 1)
    assert (done.code, done.run["usage"]["calls"]) == (2, 2), done
    in_python(project, before='app.FIRST["gen_ai.request.model"] = "nobodys"')
    done = project.run("--budget", 100, "--concurrency", 1)
    assert (done.code, done.run["usage"]["calls"]) == (2, 2) and "nobodys" in done.text, done


def test_a_command_is_heard_with_no_setting(project, app):
    in_yaml(project, {"command": [sys.executable, "bot.py"]})
    done = project.run()
    assert (done.code, done.run["usage"].get("unseen_tasks")) == (0, None), done
    assert_each_has_its_own(project)


@pytest.mark.parametrize(
    ("traces", "own", "is_ours"), [(None, True, False), (True, True, True), (False, False, False)]
)
def test_a_command_keeps_an_endpoint_of_its_own_unless_traces_are_asked_for(
    project, app, traces, own, is_ours
):
    task = {"command": [sys.executable, "-c", "import os; print(os.getenv('OTEL_EXPORTER_OTLP_ENDPOINT'))"]}
    task |= {"env": {"OTEL_EXPORTER_OTLP_ENDPOINT": "own"}} if own else {}
    in_yaml(project, task | ({} if traces is None else {"traces": traces}), ["ant"])
    project.run()
    (result,) = project.results()
    assert result["output"].startswith("http://127.0.0.1:") is is_ours
    assert ("sent no spans" in result["scores"][0]["error"]) is is_ours


@pytest.mark.parametrize("way", ["python", "command"])
def test_each_turns_calls_count_once_though_both_seen_and_reported(project, app, provider, way):
    provider.answer = Reply(ANSWER, input_tokens=100, output_tokens=20)
    project.env["REALLY_CALLS"] = "1"
    if way == "python":
        project.eval("""
            import app
            from evalstand import conversation
            evaluate(name="a", cases=[Case("a", ["ant", "bee"])], scorers=[each_turn(max_steps(3))],
                     task=conversation(lambda message: app.agent(message)))
        """)
    else:
        task = {"command": [sys.executable, "bot.py"], "stdin": "{{ message }}"}
        cases = [{"input": ["ant", "bee"]}]
        more = {"conversation": {}, "scorers": [{"each_turn": {"max_steps": 3}}]}
        project.write("a_eval.yaml", json.dumps({"name": "a", "cases": cases, "task": task} | more))
    done = project.run()
    assert (done.code, done.run["usage"]["calls"]) == (0, 4), done
    (result,) = project.results()
    calls = [(it["turn"], it["attributes"]["asked"]) for it in steps_of(result, "model")]
    assert calls == [(1, "ant")] * 2 + [(2, "bee")] * 2
    assert [it["turn"] for it in steps_of(result, "tool")] == [1, 2]


def free_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        return held.getsockname()[1]


def test_the_manuals_service_is_waited_for_though_it_holds_its_spans_back(project, app):
    port = free_port()
    project.write("service.py", SERVICE)
    project.write("golden.csv", "id,question,expected\n" + "".join(f"{it},{it},12 C\n" for it in CASES))
    manual = re.search(
        r"```yaml\n(.*?)```", (ROOT / "docs/reference/opentelemetry.md").read_text("utf-8"), re.S
    )[1]
    project.write("a_eval.yaml", manual.replace("4318", str(port)))
    env = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{port}", "OTEL_BSP_SCHEDULE_DELAY": "400"}
    started = {"cwd": project.path, "env": project.env | env, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "service.py"], **started) as service:
        try:
            done = project.run(env={"SUPPORT_URL": f"http://127.0.0.1:{service.stdout.readline().strip()}"})
        finally:
            service.kill()
    assert (done.code, done.run["passed"]) == (0, 3), done
    assert_each_has_its_own(project)


@contextmanager
def exporting(project, export, cases, wait=0.3):
    """A service that calls `export` with the case, its trace, and a function that posts to the receiver."""
    port, statuses = free_port(), {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            _, trace, parent, _ = self.headers["traceparent"].split("-")
            case = self.path[1:]

            def post(body, path="/v1/traces"):
                try:
                    statuses[case] = urllib.request.urlopen(f"http://127.0.0.1:{port}{path}", body).status
                except urllib.error.HTTPError as error:
                    statuses[case] = error.status

            export(case, exchange(trace=int(trace, 16), parent=int(parent, 16)), post)
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        http = {"url": f"http://127.0.0.1:{server.server_port}/{{{{ input }}}}"}
        in_yaml(project, {"http": http, "traces": {"port": port, "wait": wait}}, cases)
        yield statuses
        server.shutdown()


def test_a_services_trace_that_is_missing_cut_or_refused_is_not_measured(project):
    too_large = bytes((64 << 20) + 1)
    sent = {
        "whole": (lambda spans, post: [post(as_json([it])) for it in spans + spans], 200, None),
        "langfuse": (
            lambda spans, post: post(gzip.compress(as_protobuf(spans)), "/api/public/otel/v1/traces"),
            200,
            None,
        ),
        "silent": (lambda spans, post: post(b"", "/v1/logs"), 200, "sent no spans"),
        "stranger": (lambda spans, post: post(as_json(exchange())), 200, "sent no spans"),
        "rootless": (lambda spans, post: post(as_json(spans[:3])), 200, "spans missing"),
        "broken": (lambda spans, post: [post(as_json(spans)), post(b"{")], 400, "not OTLP"),
        "large": (lambda spans, post: [post(as_json(spans)), post(too_large)], 413, "limit of 64 MB"),
    }
    with exporting(project, lambda case, *rest: sent[case][0](*rest), list(sent)) as statuses:
        assert project.run("--concurrency", 1).code == 2
    for result in project.results():
        _, status, cause = sent[result["case_id"]]
        error = result["scores"][0]["error"]
        assert statuses[result["case_id"]] == status
        assert error.startswith("not measured") and cause in error if cause else error is None, result


def test_the_wait_for_spans_is_no_part_of_the_time_limit(project):
    def export(_, spans, post):
        post(as_json(spans[3:]))
        threading.Timer(2.5, post, [as_json(spans[:3])]).start()

    with exporting(project, export, ["late"], wait=60):
        done = project.run("--timeout", 2)
    assert done.code == 0, done
    assert_the_exchange(project.results()[0])


def test_the_waits_for_each_turns_spans_are_no_part_of_a_conversations_time(project):
    def export(_, spans, post):
        post(as_json(spans[3:]))
        threading.Timer(2.2, post, [as_json(spans[:3])]).start()

    with exporting(project, export, ["late"], wait=60):
        spec = (project.path / "a_eval.yaml").read_text("utf-8").replace("{{ input }}", "{{ message }}")
        more = {"cases": [{"input": ["a", "b"]}], "conversation": {}}
        project.write("a_eval.yaml", json.dumps(json.loads(spec) | more))
        done = project.run("--timeout", 2)
    assert done.code == 0, done
    (result,) = project.results()
    assert [it["turn"] for it in steps_of(result, "model")] == [1, 1, 2, 2]


def test_a_port_that_is_taken_or_a_wrong_setting_is_named(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        for traces, cause in (
            ({"port": port}, f"cannot listen on 127.0.0.1:{port}"),
            ({"wait": -1}, "`wait` must be"),
            ({"prot": 1}, "port"),
        ):
            in_yaml(project, {"command": ["never-started"], "traces": traces})
            done = project.evalstand("run")
            assert done.code == 2 and cause in " ".join(done.text.split()), done
