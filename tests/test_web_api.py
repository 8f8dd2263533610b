"""`evalstand serve`: its JSON API, and who may use it."""

import json
import socket
import sys
import time

import pytest
from conftest import Project
from faults import wait_until
from labelling import read_labels, review
from web import GATED, SHOP, Server, serving


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("shop"))
    project.eval(SHOP)
    project.ids = [project.run(env={"BROKEN": broken}).run["id"] for broken in ("", "1")]
    with serving(project) as project.server:
        yield project


def bare(answer):
    """Without what is added for the pages."""
    added = ("shown", "uncached", "turns")
    return json.loads(json.dumps(answer), object_hook=lambda it: {k: it[k] for k in it if k not in added})


def cases(server, query="", run="last"):
    return [result["case_id"] for result in server.api(f"/runs/{run}/results?{query}")["results"]]


def eventually(read, wanted):
    deadline = time.monotonic() + 30
    while (found := read()) != wanted:
        assert time.monotonic() < deadline, found
        time.sleep(0.05)


def test_runs_are_those_of_the_history_command_and_come_in_pages(shop):
    assert shop.server.api("/health")["status"] == "ok"
    assert bare(shop.server.api("/runs")["runs"]) == shop.history()
    page = shop.server.api("/runs?offset=1&limit=1")
    assert ([run["id"] for run in page["runs"]], page["total"]) == (shop.ids[:1], 2)
    assert shop.server.api("/runs?eval=other")["total"] == 0
    run = shop.server.api(f"/runs/{shop.ids[1][:6]}")
    assert (run["id"], run["previous"], run["failed"]) == (shop.ids[1], shop.ids[0], 20)


def test_results_filter_search_sort_and_page(shop):
    server = shop.server
    assert cases(server, "limit=3") == ["c59", "c00", "c03"]
    assert cases(server, "sort=case&order=desc&offset=1&limit=2") == ["c58", "c57"]
    assert cases(server, "status=error") == ["c59"]
    assert cases(server, "category=returns&difficulty=hard&sort=case") == ["c00", "c30"]
    assert cases(server, "q=%C3%9CBER+41") == ["c41"]
    assert cases(server, "q=out+of+stock") == ["c59"]
    assert cases(server, "q=hard") == cases(server, "difficulty=hard") != []
    assert cases(server, "category=none") == cases(server, "offset=60") == []
    for order, ends in [("asc", ["c00", "c58"]), ("desc", ["c58", "c00"])]:
        found = cases(server, f"sort=score:depth&order={order}&limit=60")
        assert [found[0], *found[-2:]] == [*ends, "c59"]


def test_each_bin_of_a_histogram_selects_as_many_results_as_it_counts(shop):
    exact, depth = shop.server.api("/runs/last/breakdown")["histograms"]
    assert [(it["label"], it["count"]) for it in exact["bins"]] == [("0", 20), ("1", 39)]
    assert [it["count"] for it in depth["bins"]] == [6] * 9 + [5]
    for it in depth["bins"]:
        bounds = "".join(f"&{end}={it[end]}" for end in ("from", "below") if it[end] is not None)
        assert len(cases(shop.server, f"scorer=depth{bounds}")) == it["count"]


def test_a_result_is_what_export_prints_with_a_diff(shop):
    result, exported = shop.server.api("/runs/last/results/3/1"), shop.results()[3]
    assert {key: bare(result[key]) for key in exported} == exported
    changes = [(piece["kind"], piece["text"]) for piece in result["diff"] if piece["kind"] != "same"]
    assert changes == [("removed", "right"), ("added", "wrong")]


def test_a_comparison_has_the_figures_of_the_compare_command(shop):
    (served,) = shop.server.api("/compare?before={}&after={}".format(*shop.ids))["comparisons"]
    (printed,) = shop.evalstand("compare", "--output", "json").json["comparisons"]
    del printed["flip_outputs"]
    assert served["shown"]["verdict"] == {"text": "not measured", "tone": "error"}
    assert {key: bare(served[key]) for key in printed} == printed
    assert served["verdict"] == "regression"
    lenient = shop.server.api("/compare?before={}&after={}&tolerance=1".format(*shop.ids))
    assert lenient["comparisons"][0]["verdict"] == "pass"


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/runs/zzzz", 404, "no run `zzzz`"),
        ("/runs/last/results/999/1", 404, "no result at position 999"),
        ("/runs/last/results/-1/x", 404, "no result"),
        ("/runs/last/results?sort=size", 400, "cannot sort by `size`"),
        ("/runs/last/results?sort=score:exakt", 400, "exact"),
        ("/runs/last/results?status=fine", 400, "status"),
        ("/runs/last/results?from=0.5", 400, "name it with `scorer`"),
        ("/runs/last/results?scorer=exact&below=NaN", 400, "must be numbers"),
        ("/runs/%ff", 400, "UTF-8"),
        ("/reviews/any", 405, "does not take GET"),
        ("/runs?limit=5000", 400, "at most 1000"),
        ("/runs?offset=-1", 400, "bad parameter: offset"),
        ("/compare?before=last", 400, "after"),
        ("/compare?before=last&after=last&tolerance=2", 400, "from 0 to 1"),
        ("/nothing", 404, "no such path"),
    ],
)
def test_a_bad_request_is_told_what_is_wrong(shop, path, status, words):
    answer = shop.server.ask(f"/api{path}")
    assert (answer.status, words in answer.json["error"]) == (status, True), answer


def test_a_review_of_no_items_is_refused(shop):
    answer = shop.server.ask("/api/reviews", {"run": "last", "annotator": "ana", "sample": 0})
    assert (answer.status, answer.json) == (400, {"error": "`sample` must be 1 or more"})


def test_a_trend_leaves_out_runs_of_selected_cases_and_follows_a_prune(project):
    project.eval(SHOP)
    with serving(project) as server:
        assert server.api("/evals")["evals"] == []
        assert not (project.path / ".evalstand").exists()
        whole = project.run().run["id"]
        partial = project.run("-k", "c01").run["id"]
        (found,) = server.api("/evals")["evals"]
        assert ([it["id"] for it in found["trend"]], found["latest"]["id"]) == ([whole], partial)
        last = project.run(env={"BROKEN": "1"}).run["id"]
        assert cases(server, "q=stock") == ["c59"]
        assert project.evalstand("prune", "--keep", "1", "--yes").code == 0
        assert server.ask(f"/api/runs/{whole}").status == 404
        assert cases(server, "q=stock", last) == ["c59"]


def test_a_killed_run_is_incomplete_and_a_resumed_one_shows_its_new_results(project):
    project.eval(GATED)
    with serving(project) as server:
        process = project.start("run", "--concurrency", "1")
        eventually(lambda: [run["total"] for run in server.api("/runs")["runs"]], [2])
        assert (server.api("/runs/last")["status"], cases(server)) == ("running", ["c1", "c0"])
        process.kill()
        process.communicate()
        eventually(lambda: server.api("/runs/last")["status"], "incomplete")
        assert "incomplete" in server.ask("/api/compare?before=last&after=last").json["error"]
        project.write("go", "")
        resumed = project.run("--resume").run
        assert bare(server.api("/runs/last")["scorers"]) == resumed["scorers"]
        served = server.api("/runs/last/results?sort=case")["results"]
        assert [it["status"] for it in served] == [it["status"] for it in project.results()] == ["passed"] * 4


def test_a_step_of_a_review_that_is_sent_twice_labels_once(project):
    project.eval(SHOP)
    project.run()
    with serving(project) as server:
        state = server.api("/reviews", {"run": "last", "annotator": "ana"})
        assert set(state["item"]) == {"question", "response", "expected", "shown", "images"}
        path, step = f"/api/reviews/{state['id']}", {"turn": 0, "action": "score", "score": 4}
        assert "off the scale" in server.ask(path, {**step, "score": 9}).json["error"]
        assert [server.ask(path, step).status for _ in range(2)] == [200, 409]
        assert server.ask("/api/reviews", {"run": "last", "annotator": " "}).status == 400
    (label,) = map(json.loads, (project.path / "annotations.jsonl").read_text("utf-8").splitlines())
    assert (label["response"], label["score"]) == (state["item"]["response"], 4)


@pytest.mark.parametrize("pick", ["random", "failures"])
def test_the_queue_is_that_of_the_review_command(project, pick):
    project.eval("""
        def rate(output, expected, case):
            judged = {"criterion": "helpfulness"} if int(case.id) % 16 == 0 else {}
            return Score("rate", 0.5, passed=int(case.id) % 3 > 0, metadata=judged)
        evaluate(name="twins", cases=[Case(str(n), f"q{n % 25}") for n in range(100)], task=str,
                 scorers=[rate], repeat=2)
    """)
    project.run()
    assert review(project, "--pick", pick, "--sample", 12, "--seed", 5, answers=[3] * 12).code == 0
    with serving(project) as server:
        state = server.api(
            "/reviews", {"run": "last", "annotator": "web", "pick": pick, "sample": 12, "seed": 5}
        )
        while state["item"]:
            state = server.api(
                f"/reviews/{state['id']}", {"turn": state["turn"], "action": "score", "score": 3}
            )
    labels = [(it["question"], it["case_id"]) for it in read_labels(project)]
    assert labels[:12] == labels[12:] and len(set(labels)) == 12


def test_a_foreign_host_is_refused_on_every_path(shop):
    for path in ("/", "/api/runs", "/runs/last"):
        for host in ("evil.example", "localhost.evil.example", "127.0.0.1.evil.example:8420", ""):
            assert shop.server.ask(path, Host=host).status == 403
        assert shop.server.ask(path, Host="localhost:9000").status == 200


def test_only_the_servers_own_pages_may_write(shop):
    server, start = shop.server, {"run": "last", "annotator": "ana"}
    for origin in ("http://evil.example", "null", "http://127.0.0.1:1"):
        assert server.ask("/api/reviews", start, Origin=origin).status == 403
    assert server.ask("/api/reviews", start, Sec_Fetch_Site="same-site").status == 403
    assert server.ask("/api/reviews", start, Content_Type="text/plain").status == 415
    assert server.ask("/api/reviews", start, Origin=server.url).status == 200


def test_every_answer_has_a_strict_policy(shop):
    for path in ("/", "/api/runs", "/nothing"):
        headers = shop.server.ask(path).headers
        policy = headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy and "access-control-allow-origin" not in headers


def test_another_user_of_the_machine_lacks_the_token_which_outlasts_a_restart(shop):
    for path in ("/", "/api/runs", "/api/sharing"):
        assert Server(shop.server.link, None).ask(path).status == 401
    file = shop.path / ".evalstand/history.sqlite.token"
    with serving(shop) as server:
        assert server.token == shop.server.token == file.read_text()
    if sys.platform != "win32":
        assert file.stat().st_mode & 0o777 == 0o600
        file.chmod(0o644)
        with serving(shop) as server:
            assert server.token != shop.server.token


@pytest.mark.skipif(sys.platform != "linux", reason="stands in for xdg-open")
def test_the_link_in_a_browsers_command_line_works_once(project):
    project.write("bin/xdg-open", '#!/bin/sh\necho "$1" > link.tmp; mv link.tmp link').chmod(0o755)
    project.env["PATH"] = f"{project.path / 'bin'}:{project.env['PATH']}"
    with serving(project, "--open") as server:
        wait_until((project.path / "link").exists)
        path = (project.path / "link").read_text().strip().removeprefix(server.url)
        first, second = (Server(server.link, None).ask(path) for _ in range(2))
    assert server.token not in path and server.token in first.headers["set-cookie"]
    assert (first.status, second.status) == (200, 401)


def test_any_other_address_requires_its_token(shop):
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.2", 0))
        except OSError:
            pytest.skip("this system has one loopback address")
    with serving(shop, "--host", "127.0.0.2") as server:
        for path in ("/", "/api/runs", "/api/runs?token=", f"/api/runs?token={server.token[:-1]}"):
            assert Server(server.link, None).ask(path).status == 401
        assert server.token != shop.server.token
        assert server.ask("/api/runs", Authorization="Bearer wrong").status == 401
        assert server.ask("/api/runs", Authorization=f"Bearer {server.token}").status == 200
        cookie = server.ask(f"/?token={server.token}").headers["set-cookie"]
        assert "HttpOnly" in cookie
        assert Server(server.link, None).ask("/api/runs", Cookie=cookie.split(";")[0]).json["total"] == 2


def test_a_port_in_use_is_refused(shop):
    done = shop.evalstand("serve", "--port", shop.server.address.split(":")[1])
    assert (done.code, "choose another --host or --port" in done.err) == (4, True), done
