"""Every code block of the manual, run in a small project against the mock provider."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

import otlp
import pytest
import yaml
from conftest import EVALSTAND, ROOT
from mock_provider import Reply
from test_docs import PAGES, blocks

BLOCKS = [
    pytest.param(page, language, code, id=f"{page.parent.name}/{page.name}:{number}:{language}")
    for page in PAGES
    for number, (language, name, code) in enumerate(blocks(page), 1)
    if language not in ("text", "console") and not name  # The rest is output, or runs in test_docs_walks.py.
]
NOT_RUN = {
    r"^(make|pip|cargo|\w+=\S+ cargo) ": "builds or installs",
    r"^gh ": "needs GitHub",
    r"\n  traces:": "needs a traced service, which test_opentelemetry.py gives it",
}
ANSWER = "You may return shoes within 30 days."
FILES = {
    "golden.csv": "id,question,expected,category,context\n"
    + "window,How long may I return shoes?,30 days,policy,Returns take 30 days.\n"
    + "".join(f"item{n},May I return item {n}?,30 days,refunds,Returns take 30 days.\n" for n in range(5)),
    "tickets.csv": "Key,Ticket,Reply,category\nwindow,When?,30 days,policy\n",
    "traffic.jsonl": json.dumps({"question": "When?", "response": ANSWER}),
    "traces.jsonl": otlp.as_json(otlp.exchange()).decode(),
    "tone.yaml": "name: tone\ndescription: Courtesy.\nlevels: {1: Rude., 5: Courteous.}",
    "prompts/system.txt": "Be brief.",
    "bot.js": "process.stdin.pipe(process.stdout)",
    ".env": "SUPPORT_TOKEN=for-the-manual",
}
# A block that is a part of an eval gets the other parts from these.
PYTHON_EVAL = """
import evalstand
evalstand.evaluate(
    name="refunds",
    cases=globals().get("cases", {cases!r}),
    task=lambda question, **_: evalstand.llm.call("gpt-6-luna", question).text,
    scorers=globals().get("scorers", [evalstand.scorers.contains, evalstand.scorers.accuracy]),
    gate=globals().get("gate"),
    variants=globals().get("variants"),
)
"""
YAML_EVAL = {
    "name": "refunds",
    "cases": "golden.csv",
    "task": {"model": "gpt-6-luna"},
    "scorers": ["contains", "accuracy", {"judge": {"rubric": "tone.yaml"}}],
}


def answer(request):
    if '"quote"' in json.dumps(request.body.get("response_format")):
        return {"question": "How long should it be?", "answer": "Brief.", "quote": "Be brief."}
    if '"done"' in json.dumps(request.body.get("response_format")):
        return {"message": "Refund order 7.", "done": False}
    if '"reached"' in json.dumps(request.body.get("response_format")):
        return {"reasoning": "It is right.", "reached": True}
    if '"claims"' in json.dumps(request.body.get("response_format")):
        return {"claims": [{"claim": ANSWER, "reasoning": "It says so.", "supported": True}]}
    if "response_format" in request.body:
        return {"reasoning": "It is right.", "score": 5}
    return ANSWER if request.format else Reply(body=json.dumps({"answer": ANSWER}).encode())


def why_not_run(code):
    return next((reason for pattern, reason in NOT_RUN.items() if re.search(pattern, code)), None)


class Reader:
    """Does with a block what a reader would. Each language has a method."""

    def __init__(self, project, provider, page):
        self.project, self.provider, self.page = project, provider, page
        for name, text in FILES.items():
            project.write(name, text)
        provider.answer = answer
        project.env["SUPPORT_URL"] = provider.url

    def measure(self):
        """The mock's one answer may fail an example's scorers, but all of them must score it."""
        done = self.project.run()
        assert done.code in (0, 1) and done.json["runs"], done

    def write_eval(self, **parts):
        self.project.write("manual_eval.yaml", json.dumps(YAML_EVAL | parts))

    def python(self, code):
        code = re.sub(r"^(.+)  # (True|False)$", r"assert (\1) is \2", code, flags=re.M)
        if "baseline.json" in code:
            self.project.write("manual_eval.py", PYTHON_EVAL.format(cases="golden.csv"))
            self.measure()
            assert self.project.evalstand("baseline", "save", "--to", "baseline.json").code == 0
        if re.search(r"Case\(.*scorers=", code):
            code += "scorers = []\n"
        rest = "" if "evaluate(" in code else PYTHON_EVAL.format(cases="golden.csv")
        self.project.write("manual_eval.py", code + rest)
        if ".run(" in code:
            done = self.project.python("manual_eval.py")
            assert done.code == 0, done
        else:
            self.measure()

    def yaml(self, code):
        if reason := why_not_run(code):
            pytest.skip(reason)
        keys = yaml.safe_load(code)
        if "jobs" in keys:
            return self.workflow(keys["jobs"])
        if "node" in code and not shutil.which("node"):
            pytest.skip("node is not installed")
        if "levels" in keys:
            self.project.write("tone.yaml", code)
            code, keys = "", {}
        rest = {key: value for key, value in YAML_EVAL.items() if key not in keys}
        if re.search(r"^ +assert:", code, re.M):
            rest.pop("scorers", None)
        self.project.write("manual_eval.yaml", code + (yaml.safe_dump(rest) if rest else ""))
        self.measure()

    def toml(self, code):
        self.project.write("evalstand.toml", code)
        self.write_eval()
        self.measure()

    def json(self, code):
        self.project.write("labels.jsonl", code)
        assert self.project.evalstand("review", "--import", "labels.jsonl").code == 0
        assert (
            json.loads(code).items()
            <= json.loads((self.project.path / "annotations.jsonl").read_text()).items()
        )

    def rust(self, code):
        """`cargo test` compiles it."""
        assert f'/docs/reference/{self.page.name}")]' in (ROOT / "crates/evalstand/src/lib.rs").read_text(
            "utf-8"
        )

    def workflow(self, jobs):
        lines = []
        for job in jobs.values():
            for index in job.get("strategy", {}).get("matrix", {}).get("index", [1]):
                for step in job["steps"]:
                    if "download-artifact" in step.get("uses", ""):
                        lines.append("mkdir {path} && mv *-shard-* {path}".format(**step["with"]))
                    lines.append(step.get("run", "").replace("${{ matrix.index }}", str(index)))
        self.sh("\n".join(lines))

    def sh(self, code):
        lines = [re.sub(r"\s+# .*", "", line) for line in code.replace("\\\n", "").splitlines() if line]
        left_out = [f"`{line}` {why_not_run(line)}" for line in lines if why_not_run(line)]
        if lines := [line for line in lines if not why_not_run(line)]:
            self.commands(lines)
        if left_out:
            pytest.skip(f"{len(lines)} lines ran, but " + ", and ".join(left_out))

    def commands(self, lines):
        if not shutil.which("sh"):
            pytest.skip("sh is not installed")
        variants = 'variants = {"plain": {"tone": 0}, "warm": {"tone": 1}}'
        self.project.write(
            "evals/faq/refunds_eval.py", variants + PYTHON_EVAL.format(cases="../../golden.csv")
        )
        self.shell("git init -q && git config user.email a@example.com && git config commit.gpgsign false")
        self.shell("evalstand run && evalstand baseline save --to baseline.json")
        for number, line in enumerate(lines):
            # Each line is another person's, so that there are labels to compare.
            self.project.git("config", "user.name", f"person{number}")
            self.command(line)

    def command(self, line):
        """Runs one line, with this project's ids and ports, and sees that it ends."""
        if "git:$BASE" in line:
            self.shell("git add . && git commit -qm base")
            self.project.env["BASE"] = self.project.git("rev-parse", "HEAD")
        if "--resume" in line:
            self.provider.script(Reply(status=400))
            line = line.replace("k3f9a2", self.project.run().json["runs"][0]["id"])
        if line.startswith("evalstand serve"):
            self.serve(shlex.split(line)[2:], "curl http://127.0.0.1:8420/?token=$(cat .evalstand/*.token)")
        elif line.startswith("curl"):
            self.serve([], line)
        else:
            self.shell(line + " --once" * line.startswith("evalstand watch"))

    def serve(self, flags, request):
        """Neither the browser nor the port 8420 is the test's own."""
        flags = [flag for flag in flags if flag != "--open"]
        with self.project.start("serve", *flags, "--port=0", "--output=json") as server:
            try:
                url = json.loads(server.stdout.readline())["url"].partition("/?")[0]
                self.shell(request.replace("http://127.0.0.1:8420", url) + " --fail")
            finally:
                server.kill()

    def shell(self, line):
        path = f"{Path(EVALSTAND).parent}{os.pathsep}{self.project.env['PATH']}"
        typed = "y\n" if "prune" in line else "5\n4\n5\n5\n5\n5\n"
        done = self.project.call("sh", "-ec", line, env={"PATH": path}, input=typed)
        assert done.code == 0, (line, done)


@pytest.mark.parametrize(("page", "language", "code"), BLOCKS)
def test_each_block_of_the_manual_runs(project, provider, page, language, code):
    assert hasattr(Reader, language), "give the block a language, and Reader a method of that name"
    getattr(Reader(project, provider, page), language)(code)
