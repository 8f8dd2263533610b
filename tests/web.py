"""What the tests of the web UI share: a running `evalstand serve`, and Chromium."""

import http.client
import json
import shutil
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.*",
]

SHOP = """
import os
BROKEN = bool(os.environ.get("BROKEN"))

def answer(question):
    n = int(question.split()[1])
    with trace("lookup"):
        if BROKEN and n == 59:
            raise ValueError("out of stock")
    return f"the {'wrong' if BROKEN and n % 3 == 0 else 'right'} answer"

def depth(output, expected, case):
    return (int(case.id[1:]) + 0.5) / 60

evaluate(name="shop", task=answer, scorers=[exact, depth], metadata={"prompt": f"v{1 + BROKEN}"}, cases=[
    Case(f"c{n:02}", f"über {n}", "the right answer",
         {"category": "shipping" if n % 3 else "returns", "difficulty": "easy" if n % 10 else "hard"})
    for n in range(60)
])
"""
"""With BROKEN set, every case of `returns` fails and the last case raises."""

GATED = """
import os, time

def wait(n):
    if n == 1 and not os.path.exists("go"):
        raise ValueError("not yet")
    while n > 1 and not os.path.exists("go"):
        time.sleep(0.02)
    return n

evaluate(name="gated", cases=[Case(f"c{n}", n, n) for n in range(4)], task=wait, scorers=[exact])
"""
"""Gives a pass and an error, and then waits for a file `go`."""


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Server:
    def __init__(self, url, token):
        self.link, self.token, self.address = url, token, urlsplit(url).netloc
        self.url = f"http://{self.address}"

    def ask(self, path, body=None, **headers):
        """A GET, or a POST of `body` as JSON."""
        headers = {"Content_Type": "application/json", "Authorization": f"Bearer {self.token}", **headers}
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection = http.client.HTTPConnection(self.address, timeout=60)
        try:
            method, text = ("GET", None) if body is None else ("POST", json.dumps(body))
            connection.request(method, path, text, headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def api(self, path, body=None):
        answer = self.ask(f"/api{path}", body)
        assert answer.status == 200, answer
        return answer.json


_TOKENS = {}
"""By port, those of the servers that have run on 127.0.0.1."""


def admitted(page):
    """`page`, as if it had opened each such server's printed link before it goes there."""
    goto = page.goto

    def go_with_cookie(url):
        if (port := urlsplit(url).port) in _TOKENS and urlsplit(url).hostname == "127.0.0.1":
            cookie = {"name": f"evalstand-{port}", "value": _TOKENS[port], "url": "http://127.0.0.1"}
            page.context.add_cookies([cookie])
        return goto(url)

    page.goto = go_with_cookie
    return page


@contextmanager
def serving(project, *arguments, port="0"):
    process = project.start("serve", "--port", port, "--output", "json", *arguments)
    try:
        line = process.stdout.readline()
        assert line, process.stderr.read()
        server = Server(**json.loads(line))
        _TOKENS[urlsplit(server.url).port] = server.token
        yield server
    finally:
        process.terminate()
        assert "has a bug" not in process.communicate()[1]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert path, "these tests need Chromium on PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield browser
        browser.close()
