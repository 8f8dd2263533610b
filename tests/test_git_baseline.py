"""`--baseline git:REF`: an earlier commit's code, run now on the present cases and scorers."""

import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

GOOD, BAD = "def answer(n):\n    return n * 2\n", "def answer(n):\n    return n * 2 if n % 2 else -1\n"
EVAL = """
    from app import answer
    evaluate(name="a", cases=[Case(f"c{n}", n, n * 2) for n in range(30)], task=answer, scorers=[exact])
"""
GIT = ("--baseline", "git:main")


def commit(project):
    if not (project.path / ".git").exists():
        project.git("init", "-q", "-b", "main")
        project.write(".gitignore", "__pycache__\n.pytest_cache\nignored*\n.env\n")
    project.git("add", "-A")
    project.git("commit", "-qm", "change")


def broken_since_main(project, app="app.py", text=EVAL, name="a_eval.py"):
    project.write(app, GOOD)
    project.eval(text, name)
    commit(project)
    project.write(app, BAD)


def assert_regression(done):
    (found,) = done.json["comparisons"]
    assert (done.code, found["verdict"]) == (1, "regression"), done
    assert (found["pass_rate"]["before"], found["pass_rate"]["after"]) == (1, 0.5)


def assert_not_measured(done, message):
    assert done.code == 2 and message in done.text, done
    assert all(it["verdict"] is None for it in done.json["comparisons"])


def files(folder):
    kept = (it for it in folder.rglob("*") if not {".evalstand", "__pycache__"} & set(it.parts))
    return {it: it.read_bytes() for it in kept if it.is_file()}


def test_an_uncommitted_change_is_set_against_the_commit_and_nothing_is_touched(project, tmp_path_factory):
    broken_since_main(project)
    before, temporary = files(project.path), tmp_path_factory.mktemp("temporary")
    done = project.run(*GIT, env={"TMPDIR": str(temporary)})
    assert_regression(done)
    assert files(project.path) == before and list(temporary.iterdir()) == []
    (old,) = done.json["baseline_runs"]
    assert (old["commit"], old["total"], done.run["total"]) == (project.git("rev-parse", "main"), 30, 30)
    assert done.json["comparisons"][0]["flip_outputs"][0]["before"] == 0
    assert project.pytest("--tb=no", "--eval-baseline", "git:main", env={"TMPDIR": str(temporary)}).code == 1
    assert list(temporary.glob("evalstand*")) == []
    project.write("app.py", GOOD)
    assert project.run(*GIT).code == project.pytest("--eval-baseline", "git:main").code == 0


def test_the_cases_and_scorers_are_the_present_ones_and_the_task_is_the_commits(project):
    project.eval('evaluate(name="a", cases=lambda: 1 / 0, task=lambda n: n * 2, scorers=[lambda output: 0])')
    commit(project)
    project.git("checkout", "-qb", "change")
    project.git("mv", "a_eval.py", "moved_eval.py")
    project.eval(
        """
        def doubled(output, input):
            return output == input * 2
        evaluate(name="a", cases=[Case(f"new{n}", n) for n in range(30)], scorers=[doubled],
                 task=lambda n: n * 2 * (n % 2) or -1)
        """,
        "moved_eval.py",
    )
    commit(project)
    assert_regression(project.run(*GIT))


def test_objects_reach_the_commits_task_and_the_present_scorers(project):
    text = """
        import dataclasses
        from app import answer
        @dataclasses.dataclass
        class Box:
            n: int
        evaluate(name="a", cases=[Case(f"c{n}", Box(n), (n * 2, {1, 2})) for n in range(30)],
                 task=lambda box: (answer(box.n), {2, 1}),
                 scorers=[exact, lambda output: type(output) is tuple])
    """
    broken_since_main(project, text=text)
    assert_regression(project.run(*GIT))


def test_evals_in_a_subfolder_read_the_commits_files(project):
    text = """
        evaluate(name="a", cases=[Case(f"c{n}", n, n * 2) for n in range(30)], scorers=[exact],
                 task=lambda n: (exec(open("../prompt.txt").read(), made := {}), made["answer"](n))[1])
    """
    broken_since_main(project, "prompt.txt", text, "sub/evals/a_eval.py")
    assert_regression(project.run(*GIT, cwd="sub"))


@pytest.mark.parametrize("way", ["PYTHONPATH", "editable", "installed"])
def test_a_package_of_the_project_is_the_commits_however_it_is_installed(project, tmp_path_factory, way):
    project.write("lib/pyproject.toml", "") if way != "PYTHONPATH" else None
    broken_since_main(project, "lib/src/app.py")
    site, source = tmp_path_factory.mktemp("site"), project.path / "lib/src"
    shutil.copy(source / "app.py", site) if way == "installed" else None
    (site / "sitecustomize.py").write_text(
        f"import sys; sys.path.append({str(source)!r})" * (way == "editable")
    )
    if way == "installed":
        (site / "packages").mkdir()
        (site / "app.py").rename(site / "packages/app.py")
        (site / "sitecustomize.py").write_text(f"import sys; sys.path.append({str(site / 'packages')!r})")
    assert_regression(project.run(*GIT, env={"PYTHONPATH": str(source if way == "PYTHONPATH" else site)}))


@pytest.mark.parametrize("is_copy", [False, True])
@pytest.mark.parametrize("is_lazy", [False, True])
def test_the_present_code_on_the_old_side_is_never_a_pass(project, tmp_path_factory, is_copy, is_lazy):
    folder = tmp_path_factory.mktemp("env") / "site-packages" if is_copy else project.path / "lib"
    text = f"""
        import sys
        sys.path.append({str(folder)!r})
        {"" if is_lazy else "import app"}
        evaluate(name="a", cases=[Case(f"c{{n}}", n, n * 2) for n in range(30)], scorers=[exact],
                 task=lambda n: __import__("app").answer(n))
    """
    broken_since_main(project, "lib/app.py", text)
    shutil.copytree(project.path / "lib", folder) if is_copy else None
    assert_not_measured(project.run(*GIT, "--max-error-rate", 1), "which is the present lib/app.py")
    assert project.pytest("-q", "--tb=no", "--eval-baseline", "git:main").code == 2


@pytest.mark.parametrize("place", ["setdefault", ".env"])
def test_what_the_present_code_puts_in_the_environment_stays_there(project, place):
    def write(value):
        if place == ".env":
            project.write(".env", f"ODD={value}\n")
            project.git("add", "-f", ".env")
        first = f"os.environ.setdefault('ODD', '{value}')" * (place != ".env")
        project.write(
            "app.py", f"import os\n{first}\nanswer = lambda n: n * 2 + n % 2 * int(os.getenv('ODD'))"
        )

    project.eval(EVAL)
    commit(project)
    write(0)
    commit(project)
    write(1)
    assert_regression(project.run(*GIT))
    assert project.pytest("-q", "--tb=no", "--eval-baseline", "git:main").code == 1


def test_data_that_the_checkout_lacks_does_not_make_a_change_look_good(project):
    text = """
        import glob
        from app import answer
        evaluate(name="a", cases=[Case(f"c{n}", n, n * 2) for n in range(30)], scorers=[exact],
                 task=lambda n: answer(n) if glob.glob("ignored/*") else None)
    """
    broken_since_main(project, text=text)
    project.write("ignored/index", "data")
    assert_not_measured(project.run(*GIT), "looks for ignored, which git ignores")


def yaml(project, task):
    cases = "".join(f"  - {{input: '{n}', expected: '{n * 2}'}}\n" for n in range(20))
    project.write("evals/a_eval.yaml", f"name: a\ntask: {task}\nscorers: [exact]\ncases:\n{cases}")


def test_a_command_runs_the_commits_script_and_no_other(project):
    script = "import sys\nprint(answer(int(sys.stdin.read())))"
    project.write("evals/bot.py", GOOD + script)
    yaml(project, f"{{command: ['{sys.executable}', -S, bot.py]}}")
    commit(project)
    project.write("evals/bot.py", BAD + script)
    assert_regression(project.run(*GIT))
    yaml(project, f"{{command: ['{sys.executable}', -S, '{project.path}/evals/bot.py']}}")
    commit(project)
    assert_not_measured(project.run(*GIT), "may run the present code")


def test_a_service_is_never_a_baseline(project, provider):
    url = provider.env["OPENAI_BASE_URL"]
    yaml(project, f"{{http: {{url: '{url}/ask', body: '{{{{ input }}}}'}}}}")
    project.eval(f"""
        import http.client, urllib.parse
        from evalstand import llm
        def task(n):
            server = http.client.HTTPConnection(urllib.parse.urlsplit({url!r}).netloc)
            server.request("POST", "/ask", "{{}}")
            server.getresponse()
            return llm.call("gpt-6-luna", "hi").text
        evaluate(name="b", cases=[Case("one", 1)], task=task, scorers=[lambda output: True])
    """)
    commit(project)
    for path in "evals", "a_eval.py":
        assert_not_measured(project.run(*GIT, path), "which may run the present code")


def test_both_sides_pay_from_one_budget_and_an_old_prompt_is_really_sent(project, provider):
    yaml(project, "{model: gpt-6-luna, prompt: 'old {{ input }}'}")
    commit(project)
    yaml(project, "{model: gpt-6-luna, prompt: 'new {{ input }}'}")
    done = project.run(*GIT, "--cache", "all")
    prompts = [it.body["messages"][-1]["content"].split()[0] for it in provider.requests]
    assert prompts == ["old"] * 20 + ["new"] * 20
    assert project.run(*GIT, "--cache", "only").code == 0 and len(provider.requests) == 40
    one_side = done.json["baseline_runs"][0]["usage"]["cost_usd"]
    assert project.run(*GIT, "--budget", one_side * 1.5, "--concurrency", 1).code == 2
    assert 60 < len(provider.requests) < 75


def test_typescript_runs_the_commits_workspace_on_the_present_cases(node, project):
    def write(cases, answer):
        node.write("lib/index.js", f"exports.answer = (n) => {answer};")
        node.eval(f"""
            import {{ answer }} from "@shop/lib";
            const cases = Array.from({{ length: {cases} }}, (_, n) => ({{ input: n, expected: n * 2 }}));
            evaluate({{ name: "a", cases: cases.reverse(), task: answer, scorers: [s.exact()] }});
        """)

    write(40, "n * 2")
    node.install("@shop/lib", project.path / "lib")
    commit(project)
    project.git("rm", "-rq", "--cached", "node_modules")
    project.write(".gitignore", "node_modules")
    commit(project)
    write(30, "n % 2 ? n * 2 : -1")
    assert_regression(node.run(*GIT))
    assert_regression(project.run(*GIT))


def test_settling_repeats_both_sides(project):
    broken_since_main(project)
    project.write("app.py", "def answer(n):\n    return n * 2 if n > 2 else -1\n")
    done = project.run(*GIT)
    assert (done.code, done.run["repeat"], done.json["baseline_runs"][0]["repeat"]) == (1, 3, 3)
    assert "each case got 3 repeats" in project.pytest("-q", "--tb=no", "--eval-baseline", "git:main").out


def test_quick_spares_the_present_side(project):
    broken_since_main(project, text=EVAL.replace("30", "400"))
    done = project.run(*GIT, "--quick")
    assert done.code == 1 and done.run["total"] < 100
    project.write("app.py", GOOD)
    done = project.run(*GIT, "--quick")
    assert done.code == 0 and done.run["ended_early"]["cases"] < 200


def test_an_eval_that_the_commit_lacks_is_judged_alone_but_not_one_that_fails_there(project):
    project.write("app.py", GOOD)
    commit(project)
    project.eval(EVAL)
    done = project.run(*GIT)
    assert done.code == 0 and "git:main lacks `a`, which is judged on its own" in done.out
    project.write("app.py", BAD)
    assert project.run(*GIT).code == 1
    for fault, message in (
        ("import gone", "No module named"),
        ("answer = lambda n: 1 / 0", "ZeroDivisionError"),
    ):
        project.write("app.py", fault)
        commit(project)
        project.write("app.py", GOOD)
        done = project.run(*GIT)
        assert done.code == 2 and message in done.out, done


def test_a_shallow_clone_gets_the_command_that_mends_it(project):
    broken_since_main(project)
    project.git("checkout", "-qb", "change")
    commit(project)
    project.git("clone", "-q", "--depth", "1", project.path.as_uri(), "ignored")
    done = project.evalstand("run", *GIT, cwd="ignored")
    assert done.code == 4 and "shallow clone" in done.text
    command = done.text.split("run `")[1].split("`")[0]
    assert project.call("sh", "-c", command, cwd="ignored").code == 0
    assert_regression(project.run(*GIT, cwd="ignored"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--baseline", "git:nope"], "git knows no commit `nope`"),
        (["run", "--baseline", "git:--help"], "expected a branch"),
        (["run", *GIT, "--shard", "1/2"], "cannot run a commit"),
        (["compare", "git:main"], "must be run"),
    ],
)
def test_a_commit_that_cannot_be_run_is_refused(project, arguments, message):
    broken_since_main(project)
    done = project.evalstand(*arguments)
    assert done.code == 4 and message in done.text, done


def refused(done):
    assert_not_measured(done, "the present code")


WRAPPER = """
    import http.server, json
    from app import answer
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
            message = {"role": "assistant", "content": str(answer(int(asked["messages"][-1]["content"])))}
            self.send_response(200)
            self.end_headers()
            choice = {"message": message, "finish_reason": "stop"}
            self.wfile.write(json.dumps({"choices": [choice]}).encode())
    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
"""


@pytest.mark.parametrize(
    "is_named",
    [False, pytest.param(True, marks=pytest.mark.skipif(sys.platform != "linux", reason="needs /proc"))],
)
def test_a_service_that_speaks_a_providers_format_is_no_model(project, tmp_path_factory, is_named):
    text = """
        import json, os, urllib.request
        def task(n):
            body = json.dumps({"model": "gpt-6-luna", "messages": [{"role": "user", "content": str(n)}]})
            reply = urllib.request.urlopen(os.environ["BOT"] + "/chat/completions", body.encode())
            return int(json.load(reply)["choices"][0]["message"]["content"])
        evaluate(name="a", cases=[Case(f"c{n}", n, n * 2) for n in range(4)], task=task, scorers=[exact])
    """
    script = project.write("serve.py", WRAPPER)
    broken_since_main(project, text=text)
    folder = project.path if is_named else tmp_path_factory.mktemp("container")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, script], cwd=folder, **pipes) as server:
        try:
            url = f"http://127.0.0.1:{int(server.stdout.readline())}/v1"
            env = {"BOT": url, **({"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "none"} if is_named else {})}
            refused(project.run(*GIT, "a_eval.py", env=env))
            if is_named:
                yaml(project, "{model: gpt-6-luna, prompt: '{{ input }}'}")
                project.git("rm", "-q", "a_eval.py")
                commit(project)
                refused(project.run(*GIT, env=env))
        finally:
            server.kill()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell")
@pytest.mark.parametrize(
    "task",
    [
        "{command: [shopbot, notes.txt]}",
        "{command: [sh, -c, 'cat|shopbot']}",
        "{command: [sh, installed.sh]}",
        "{command: [sh, absolute.sh]}",
        "{command: [sh, variable.sh], env: {BOT: TREE/evals/bot.sh}}",
        "{command: [linked, notes.txt]}",
        "{command: [entry]}",
        "{command: [sh, bot.sh], env: {SHOP: 'http://127.0.0.1:1'}}",
        "{command: [cat, client.js]}",
        "python",
    ],
)
def test_a_program_that_runs_the_present_code_is_never_a_pass(project, tmp_path_factory, task):
    installed = tmp_path_factory.mktemp("bin")
    project.env["PATH"] = f"{installed}:{project.env['PATH']}"
    for name, text in {
        "evals/notes.txt": "",
        "evals/client.js": "fetch('http://localhost:1/ask')",
        "evals/installed.sh": "shopbot",
        "evals/absolute.sh": f"exec sh {project.path}/evals/bot.sh",
        "evals/variable.sh": 'sh "$BOT"',
        "evals/bot.sh": "#!/bin/sh\necho $(($(cat) * 2))",
        "lib/app.py": GOOD,
    }.items():
        project.write(name, text).chmod(0o755)
    if task == "python":
        project.eval("""
            import subprocess
            evaluate(name="a", cases=[Case("one", "1", "0")], scorers=[exact],
                     task=lambda n: subprocess.check_output(["shopbot"], input=n, text=True))
        """)
    else:
        yaml(project, task.replace("TREE", str(project.path)))
    commit(project)
    project.write("lib/app.py", BAD)
    shutil.copy(project.write("evals/bot.sh", "#!/bin/sh\necho -1"), installed / "shopbot")
    (installed / "linked").symlink_to(project.path / "evals/bot.sh")
    editable = f"import sys; sys.path.append({str(project.path / 'lib')!r})"
    (installed / "entry").write_text(f"#!{sys.executable}\n{editable}\nimport app\nprint(app.answer(0))")
    (installed / "entry").chmod(0o755)
    refused(project.run(*GIT))


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell")
def test_an_entry_point_runs_the_commits_package(project, tmp_path_factory):
    entry = tmp_path_factory.mktemp("bin") / "entry"
    entry.write_text(
        f"#!{sys.executable}\nimport sys; sys.path.append({str(project.path / 'src')!r})\n"
        "import app\nprint(app.answer(int(input())))"
    )
    entry.chmod(0o755)
    project.write("pyproject.toml", "")
    project.write("src/app.py", GOOD)
    yaml(project, f"{{command: ['{entry}']}}")
    commit(project)
    project.write("src/app.py", BAD)
    assert_regression(project.run(*GIT))


def test_a_patch_by_pytest_would_miss_the_commit(project):
    project.write(
        "conftest.py",
        """
        import pytest, app
        @pytest.fixture(autouse=True)
        def stock(monkeypatch):
            monkeypatch.setattr(app, "FACTOR", 2)
        """,
    )
    project.write("app.py", "FACTOR = 3\nanswer = lambda n: n * FACTOR")
    project.eval(EVAL)
    commit(project)
    project.write("app.py", "FACTOR = 3\nanswer = lambda n: n * FACTOR * (n % 2)")
    done = project.pytest("-q", "--tb=no", "--eval-baseline", "git:main")
    assert done.code == 2 and "`stock`" in done.out, done


@pytest.mark.parametrize("scorer", ["exact", "lambda output: output in STORE"])
def test_a_fixture_serves_the_commits_task_but_no_scorer(project, scorer):
    text = f"""
        from app import answer
        STORE = set()
        def store():
            yield STORE
        def task(n, fixture):
            fixture.add(max(answer(n), 0))
            return answer(n)
        evaluate(name="a", cases=[Case(f"c{{n}}", n, n * 2) for n in range(30)], task=task, fixture=store,
                 scorers=[{scorer}])
    """
    broken_since_main(project, text=text)
    done = project.run(*GIT)
    assert_regression(done) if scorer == "exact" else assert_not_measured(done, "its fixture is gone")


def test_a_conversation_is_held_with_the_commits_bot(project):
    text = """
        from app import answer
        from evalstand import conversation
        cases = [Case(f"c{n}", {"turns": ["1", str(n)]}, str(n * 2)) for n in range(30)]
        bot = lambda messages: str(answer(int(messages[-1]["content"])))
        evaluate(name="a", cases=cases, task=conversation(bot),
                 scorers=[last_turn(exact), each_turn(lambda output: output != "-1")])
    """
    broken_since_main(project, text=text)
    assert_regression(project.run(*GIT))


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_checkout(project, tmp_path_factory, sent):
    temporary = tmp_path_factory.mktemp("temporary")
    project.env["TMPDIR"] = str(temporary)
    project.eval(f"""
        import time
        def task(n):
            open({str(temporary / "began")!r}, "w").close()
            time.sleep(60)
        evaluate(name="a", cases=[Case("one", 1, 1)], task=task, scorers=[exact])
    """)
    commit(project)
    with project.start("run", *GIT, start_new_session=True) as running:
        while not (temporary / "began").exists() and running.poll() is None:
            time.sleep(0.02)
        os.killpg(running.pid, sent)
        running.communicate(timeout=50)
    assert running.returncode != 0 and [it.name for it in temporary.iterdir()] == ["began"]


def test_a_submodule_is_the_one_that_the_commit_names(project, tmp_path_factory):
    library = type(project)(tmp_path_factory.mktemp("library"))
    library.write("app.py", GOOD)
    commit(library)
    project.eval(EVAL.replace("from app", "from vendor.app"))
    commit(project)
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.path), "vendor")
    commit(project)
    project.write("vendor/app.py", BAD)
    project.git("-C", "vendor", "commit", "-qam", "break")
    assert_regression(project.run(*GIT))
    project.git("submodule", "update", "-q")
    assert project.run(*GIT).code == 0


linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and inotify")


@linux
@pytest.mark.parametrize("way", ["argument", "PYTHONPATH", "installed", None])
def test_a_service_of_the_project_is_no_model_wherever_it_was_started(project, tmp_path_factory, way):
    folder, python = tmp_path_factory.mktemp("service"), sys.executable
    script = project.write("serve.py", WRAPPER)
    project.write("app.py", GOOD)
    yaml(project, "{model: gpt-6-luna, prompt: '{{ input }}'}")
    commit(project)
    project.write("app.py", BAD)
    if way != "argument":
        script = shutil.copy(script, folder)
    if way is None:
        (folder / "app.py").write_text(GOOD)
    elif way == "installed":
        project.python("-m", "venv", "--without-pip", folder / "env")
        (site,), python = folder.glob("env/lib/*/site-packages"), folder / "env/bin/python"
        (site / "shop.pth").write_text(str(project.path))
    env = project.env | ({"PYTHONPATH": str(project.path)} if way == "PYTHONPATH" else {})
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([python, script], cwd=folder, env=env, **pipes) as server:
        try:
            url = f"http://127.0.0.1:{int(server.stdout.readline())}/v1"
            done = project.run(*GIT, env={"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "none"})
        finally:
            server.kill()
    if way is None:
        assert done.code == 0, done
    else:
        refused(done)


@linux
@pytest.mark.parametrize("folder", ["$SHOP", ".."])
def test_a_program_in_any_language_may_not_read_a_changed_file_of_the_tree(project, folder):
    project.write("evals/bot.sh", f'n=$(cat); . "{folder}/answer"')
    project.write("answer", "echo $((n * 2))")
    yaml(project, "{command: [sh, bot.sh]}")
    commit(project)
    project.write("answer", "echo $((n % 2 ? -1 : n * 2))")
    done = project.run(*GIT, env={"SHOP": str(project.path)})
    assert_regression(done) if folder == ".." else assert_not_measured(done, "the present answer was read")


PATCH = "import app\napp.FACTOR = 2"


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("conftest.py", PATCH, None),
        ("tests/conftest.py", PATCH, "tests/conftest.py"),
        ("conftest.py", "def pytest_configure():\n    import app\n    app.FACTOR = 2", "`pytest_configure`"),
        ("conftest.py", "pytest_plugins = ['patches']", "patches.py"),
    ],
)
def test_a_patch_on_import_reaches_the_commit_or_stops_the_run(project, file, text, cause):
    project.write("patches.py", PATCH)
    project.write(file, text)
    project.write("app.py", "FACTOR = 3\nanswer = lambda n: n * FACTOR")
    project.eval(EVAL)
    commit(project)
    project.write("app.py", "FACTOR = 3\nanswer = lambda n: n * FACTOR * (n % 2)")
    done = project.pytest("-q", "--tb=no", "--eval-baseline", "git:main")
    assert done.code == (2 if cause else 1) and (cause or "regression") in done.out.lower(), done
