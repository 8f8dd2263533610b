"""YAML evals whose task is an HTTP service."""

import base64
import json
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from conftest import ROOT
from mock_provider import Reply

AWKWARD = ['", "admin": true, "x": "', "a&b=c#d/../e?f %41+", "{{ env.HOME }} ${HOME}", "日本語\n\\"]


class Echo(BaseHTTPRequestHandler):
    """Answers with the request, under the status that the path starts with, if any."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        seen = {"method": self.command, "path": self.path, "headers": dict(self.headers), "body": body}
        self.server.seen.append(seen)
        status = self.path[1:4]
        self.send_response(int(status) if status.isdigit() else 200)
        self.send_header("content-type", "text/plain" if self.path == "/text" else "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({**seen, "list": [1]}).encode())

    do_GET = do_PUT = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def service(project):
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        server.seen, server.address = [], f"127.0.0.1:{server.server_port}"
        project.env["SERVICE"] = f"http://{server.address}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def run(project, inputs=("a",), **http):
    task = {"http": {"url": "${SERVICE}/", **http}}
    cases = [{"input": it, "expected": "a"} for it in inputs]
    document = {"name": "a", "cases": cases, "task": task, "scorers": ["exact"]}
    project.write("a_eval.yaml", json.dumps(document, ensure_ascii=False))
    return project.run("--concurrency", "1")


def test_a_cases_text_stays_text_in_the_url_and_the_body(project, service):
    url = "${SERVICE}/ask/{{ input }}?q={{ input }}&again={{ input | urlencode }}"
    run(project, AWKWARD, url=url, body={"q": "{{ input }}", "list": ["Say: {{ input }}", 0.5]})
    for text, seen in zip(AWKWARD, service.seen, strict=True):
        parts = urlsplit(seen["path"])
        assert [unquote(step) for step in parts.path.split("/")] == ["", "ask", text]
        assert parse_qs(parts.query) == {"q": [text], "again": [text]}
        assert json.loads(seen["body"]) == {"q": text, "list": [f"Say: {text}", 0.5]}
        assert (seen["method"], seen["headers"]["content-type"]) == ("POST", "application/json")


def test_text_that_cannot_stay_text_is_not_sent(project, service):
    done = run(
        project, ["a", "..", "a\r\nX: b"], url="${SERVICE}/a/{{ input }}", headers={"Q": "{{ input }}"}
    )
    assert (done.code, done.run["errors"]) == (2, 2)
    assert [(seen["method"], seen["path"]) for seen in service.seen] == [("GET", "/a/a")]
    assert "write `body` as data" in run(project, body='{"q": "{{ input }}"}').err


def test_data_keeps_its_type_in_a_body(project, service):
    body = {"all": "{{ input }}", "n": "{{ input.n }}", "text": "is {{ input }}"}
    run(project, [{"n": 2, "b": True}], method="put", body=body)
    run(project, ['say "a"'], body="{{ input }}", headers={"Content-Type": "text/plain"})
    data, text = service.seen
    assert json.loads(data["body"]) == {"all": {"n": 2, "b": True}, "n": 2, "text": 'is {"n":2,"b":true}'}
    assert (data["method"], text["body"]) == ("PUT", 'say "a"')


@pytest.mark.parametrize(("path", "output"), [("$.list[0]", 1), ("$.list[*]", [1]), ("$['method']", "GET")])
def test_a_jsonpath_picks_the_output(project, service, path, output):
    run(project, output=path)
    assert project.results()[0]["output"] == output


@pytest.mark.parametrize(("path", "kind"), [("/text", str), ("/", dict)])
def test_without_a_jsonpath_the_response_is_the_output(project, service, path, kind):
    run(project, url="${SERVICE}" + path)
    assert isinstance(project.results()[0]["output"], kind)


@pytest.mark.parametrize(
    ("http", "words"),
    [({"url": f"${{SERVICE}}/{status}"}, f"answered {status}") for status in (302, 404, 500)]
    + [({"output": "$.answer"}, "`$.answer` matches nothing")],
)
def test_a_failure_is_an_error_and_never_an_output(project, service, http, words):
    assert run(project, **http).code == 2
    (result,) = project.results()
    assert (result["status"], result["output"], len(service.seen)) == ("error", None, 1)
    assert words in str(result["error"])


@pytest.mark.parametrize("status", [200, 401])
def test_secrets_reach_the_service_but_never_history_or_screens(project, service, status):
    secrets = {
        "SHORT": "hunter",
        "LONG": "pk_81hd72kq0z",
        "IN_QUERY": "q+9/72kd1mzz",
        "PASSWORD": "open-sesame",
    }
    project.write(".env", "".join(f"{name}={value}\n" for name, value in secrets.items()))
    url = f"http://me:${{PASSWORD}}@{service.address}/{status}?key=${{IN_QUERY}}"
    done = run(project, url=url, headers={"X-Api-Key": "${SHORT}", "X-Tenant": "{{ env.LONG }}"})
    secrets["BASIC"] = base64.b64encode(b"me:open-sesame").decode()
    assert [name for name, it in secrets.items() if it not in str(service.seen)] == ["PASSWORD"]
    shown = done.text + project.evalstand("show", "--full").out + str(project.results())
    stored = b"".join(file.read_bytes() for file in project.path.glob(".evalstand/*") if file.is_file())
    assert "[redacted]" in shown
    assert [it for it in secrets.values() if it in shown or it.encode() in stored] == []


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_the_service_example_passes_until_the_service_stops(project):
    folder = ROOT / "examples/http_service"
    command, env = ["node", folder / "server.js"], {**project.env, "PORT": "0"}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            project.env["SUPPORT_URL"] = server.stdout.readline().strip()
            done = project.run(folder)
        finally:
            server.kill()
    assert (done.code, done.run["passed"]) == (0, 4), done
    assert project.run(folder).run["errors"] == 4


def streamed(project, provider, body, **http):
    provider.answer = Reply(body=body.encode(), headers={"content-type": "text/event-stream; charset=utf-8"})
    run(project, url=provider.url, **http)
    return project.results()[0]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_the_pieces_of_server_sent_events_are_joined(project, provider, end):
    body = '\ufeff: hi\n\ndata: {"d": null}\n\nevent: t\ndata:{"d":\ndata: "Hé"}\n\ndata: {"d": " you"}\n\n'
    body += 'event: end\ndata: bye\n\ndata: {"usage": 1}\n\ndata: [DONE]\n\n'
    assert streamed(project, provider, body.replace("\n", end), output="$.d")["output"] == "Hé you"
    plain = "data: One\n\nevent: ping\ndata: 1\n\ndata:  \n\ndata: 2\ndata: \n\ndata: [DONE]\n\n"
    assert streamed(project, provider, plain.replace("\n", end))["output"] == "One 2\n"


@pytest.mark.parametrize(
    ("rest", "http", "words"),
    [
        ("event: error\ndata: overloaded\n\n", {"output": "$.d"}, "reported an error: overloaded"),
        ('data: {"error": {"code": 1}}\n\n', {"output": "$.d"}, "reported an error"),
        ('data: {"d": "cut', {"output": "$.d"}, "not JSON"),
        ("", {"output": "$.other"}, "matches nothing"),
        ("", {}, "give `output`"),
    ],
)
def test_a_stream_that_fails_or_cannot_be_read_is_an_error(project, provider, rest, http, words):
    assert words in streamed(project, provider, 'data: {"d": "a"}\n\n' + rest, **http)["error"]
