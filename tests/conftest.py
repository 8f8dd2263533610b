"""Throwaway projects in which the tests run the real commands."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

import pytest
from mock_provider import PROVIDERS, Provider, base_urls
from web import admitted, chromium, serving

ROOT = Path(__file__).parent.parent
BUILT = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug"
EVALSTAND = str(Path(sysconfig.get_path("scripts")) / "evalstand")
PRELUDE = "from evalstand import Case, Gate, Score, evaluate, trace\nfrom evalstand.scorers import *\n"
OUTSIDE_SETTINGS = (
    "EVALSTAND_",
    *(f"{name}_" for name in PROVIDERS),
    "ANTHROPIC_",
    "GOOGLE_",
    "GEMINI_",
    "AWS_",
    "AZURE_",
    "OLLAMA_",
    "PYTEST_",
    "GIT_",
    "GITHUB_",
)
# They change what evalstand and pytest print. A test that is about one of them sets it.
OUTSIDE_LOOKS = {"CI", "BUILD_NUMBER", "COLUMNS", "LINES", "NO_COLOR", "FORCE_COLOR", "PY_COLORS", "TMUX"}
# Held and never listened on: without the `provider` fixture, a model call is refused on this machine.
NO_PROVIDER = socket.socket()
NO_PROVIDER.bind(("127.0.0.1", 0))
NO_PROVIDER_URLS = base_urls(f"http://127.0.0.1:{NO_PROVIDER.getsockname()[1]}")
os.environ.update(NO_PROVIDER_URLS)
# A shell starts a background job with SIGINT ignored, and every command under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


class Finished:
    """A process that has ended."""

    def __init__(self, process):
        self.code, self.out, self.err = process.returncode, process.stdout, process.stderr
        self.text = self.out + self.err
        assert "evalstand has a bug" not in self.text, self.text
        assert "INTERNALERROR" not in self.text, self.text

    def __repr__(self):
        return f"<exit {self.code}\n{self.text}>"

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def run(self):
        (run,) = self.json["runs"]
        return run


class Project:
    """A folder with its own history, and an environment with no keys, no settings and no provider."""

    def __init__(self, path):
        self.path = path
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(OUTSIDE_SETTINGS) and name not in OUTSIDE_LOOKS
        } | NO_PROVIDER_URLS

    def write(self, name, text):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text), encoding="utf-8")
        return file

    def eval(self, text, name="a_eval.py"):
        """Writes an eval file. Its first two lines import the usual names."""
        return self.write(name, PRELUDE + textwrap.dedent(text).lstrip("\n"))

    def call(self, *command, env=None, cwd="", input="", timeout=120):
        return Finished(
            subprocess.run(
                [str(part) for part in command],
                cwd=self.path / cwd,
                env={**self.env, **(env or {})},
                input=input,
                capture_output=True,
                encoding="utf-8",
                timeout=timeout,
            )
        )

    def start(self, *arguments, **keywords):
        """Starts `evalstand` without waiting for it."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.Popen([EVALSTAND, *arguments], cwd=self.path, env=self.env, **{**pipes, **keywords})

    def evalstand(self, *arguments, **keywords):
        return self.call(EVALSTAND, *arguments, **keywords)

    def run(self, *arguments, **keywords):
        """`evalstand run`, with JSON output."""
        return self.evalstand("run", "--output", "json", *arguments, **keywords)

    def pytest(self, *arguments, plugins=(), **keywords):
        """pytest with our plugin and those named: loading the others takes longer than the test."""
        chosen = [f"-p{name}" for name in ("evalstand", *plugins)]
        env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **keywords.pop("env", {})}
        return self.python("-m", "pytest", *chosen, *arguments, env=env, **keywords)

    def python(self, *arguments, **keywords):
        return self.call(sys.executable, *arguments, **keywords)

    def git(self, *arguments):
        done = self.call("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments)
        assert done.code == 0, done
        return done.out.strip()

    def history(self, *arguments):
        return self.evalstand("history", "--output", "json", *arguments).json["runs"]

    def results(self, run="last"):
        done = self.evalstand("export", run)
        assert done.code == 0, done
        return [json.loads(line) for line in done.out.split("\n") if line]


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def node(project):
    from in_node import NodeProject

    return NodeProject(project)


@pytest.fixture
def provider(project):
    """A mock model server, at which the project's environment points every provider."""
    with Provider() as server:
        project.env.update(server.env)
        yield server


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect

    expect.set_options(timeout=20_000)
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A page that fails its test on a script error, a breach of the policy, or a request to another host."""
    page, faults = admitted(browser.new_page()), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "console",
        lambda it: it.type == "error" and "Failed to load resource" not in it.text and faults.append(it.text),
    )
    page.on("response", lambda it: it.status >= 500 and faults.append(it.url))
    page.on(
        "request",
        lambda it: re.match(r"http://127\.0\.0\.[12]:|file:|data:", it.url) or faults.append(it.url),
    )
    yield page
    assert "This page has a bug" not in page.inner_text("body")
    page.context.close()
    assert faults == []


@pytest.fixture
def serve(project, page):
    """Starts a server that outlives the page's requests."""
    with serving(project) as server:
        yield server
        assert "This page has a bug" not in page.inner_text("body")
        page.goto("about:blank")


@pytest.fixture
def public_data():
    folder = os.environ.get("EVALSTAND_PUBLIC_DATA")
    if not folder:
        pytest.skip("EVALSTAND_PUBLIC_DATA does not name a folder of public data")
    return Path(folder).resolve()
