"""Times each API call of the pages on 1,000 runs, one of them of 100,000 results. The target is 100 ms.

The server indexes a large run when it starts, which is timed apart. `first` is the first call after that.
"""

import http.client
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

EVALS = """
import os
from evalstand import Case, evaluate
from evalstand.scorers import exact, levenshtein

def cases(count):
    text = "How long may I return order {}, which came in a damaged box last week?"
    for n in range(count):
        yield Case(f"q{n}", text.format(n), f"30 days {n}", {"category": f"topic {n % 10}"})

def task(question):
    n = int(question.split()[6][:-1])
    return f"30 days {n}" if n % 7 else "Please ask our support team about that order."

size = int(os.environ["SIZE"])
for number in range(int(os.environ["EVALS"])):
    evaluate(name=f"eval {number}", cases=list(cases(size)), task=task, scorers=[exact, levenshtein])
"""


def make_history(folder: Path) -> None:
    (folder / "a_eval.py").write_text(EVALS)
    for evals, size in [(37, 30)] * 27 + [(1, 100_000)]:
        env = {**os.environ, "EVALS": str(evals), "SIZE": str(size)}
        done = subprocess.run(["evalstand", "run", "-q"], cwd=folder, env=env, capture_output=True)
        assert done.returncode == 1, done


def ask(address: str, path: str, body: object = None) -> tuple[float, dict]:
    _, _, host, token = address.replace("?token=", "").split("/")
    headers = {"content-type": "application/json", "authorization": f"Bearer {token}"}
    connection = http.client.HTTPConnection(host)
    began = time.perf_counter()
    method, text = ("POST", json.dumps(body)) if body else ("GET", None)
    connection.request(method, f"/api{path}", text, headers)
    response = connection.getresponse()
    answer = response.read()
    elapsed = 1e3 * (time.perf_counter() - began)
    assert response.status == 200, answer
    return elapsed, json.loads(answer)


def measure(address: str) -> None:
    elapsed, page = ask(address, "/runs/last/results")
    assert (page["total"], ask(address, "/runs")[1]["total"]) == (100_000, 1_000)
    print(f"the large run was ready {elapsed:.0f} ms after the server began\n\n{'first':>7} {'median':>7}")
    previous, results = ask(address, "/runs/last")[1]["previous"], "/runs/last/results"
    queries = [
        "offset=99950",
        "status=failed&category=topic+3",
        "q=order+9999",
        "q=box",
        "sort=latency&order=desc",
    ]
    queries += ["sort=score:levenshtein&offset=50000", "scorer=levenshtein&below=0.5"]
    paths = [
        "/evals?limit=8",
        "/evals?eval=eval+0&points=500",
        "/evals?points=0&limit=200",
        "/runs?offset=950",
    ]
    paths += ["/runs/last", "/runs/last/breakdown", "/runs/last/judges", results, f"{results}/99999/1"]
    paths += [f"{results}?{query}" for query in queries]
    paths += [f"/compare?before={previous}&after=last", "/reviews", "/agreement", "/calibrations"]
    calls = [(path, None) for path in paths] + [("/reviews", {"run": "last", "annotator": "bench"})]
    slowest = 0.0
    for path, body in calls:
        times = [ask(address, path, body)[0] for _ in range(5)]
        slowest = max(slowest, *times)
        print(f"{times[0]:7.1f} {statistics.median(times):7.1f}  {'POST' if body else 'GET'} {path}")
    print(f"\nthe slowest call took {slowest:.0f} ms")


with tempfile.TemporaryDirectory() as folder:
    make_history(Path(folder))
    command = ["evalstand", "serve", "--port", "0", "--output", "json"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as server:
        try:
            measure(json.loads(server.stdout.readline())["url"])
        finally:
            server.terminate()
