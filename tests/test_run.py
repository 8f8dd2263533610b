"""`evalstand run`: its flags, its settings, its summary and its exit codes."""

import pytest

THREE_OF_FOUR = """
    def task(name):
        open("calls", "a").write(name + " ")
        return "wrong" if name == "peru" else name

    evaluate(name="capitals", cases=[Case(it, it, it) for it in ("france", "peru", "japan", "chile")],
             task=task, scorers=[exact, lambda output: 0.5])
"""


def calls(project):
    file = project.path / "calls"
    return sorted(file.read_text().split()) if file.exists() else []


def test_init_writes_an_eval_that_passes_and_never_overwrites(project):
    assert project.evalstand("init").code == 0
    assert project.run().run["passed"] == 3
    project.write("example_eval.py", "mine")
    assert project.evalstand("init").code == 4
    assert (project.path / "example_eval.py").read_text() == "mine"


def test_json_is_the_only_output_whatever_the_users_code_prints(project):
    project.eval("""
        import atexit, os, subprocess, sys
        print("at import")
        atexit.register(print, "at exit")

        def task(text):
            os.write(1, b"raw\\n")
            subprocess.run([sys.executable, "-c", "print('child')"])
            return text

        evaluate(name="e", cases=[Case("a", "x", "x"), Case("b", "x", "x"), Case("c", "x", "y")], task=task,
                 scorers=[exact], metadata={"model": "m"})
    """)
    done = project.run()
    assert all(word in done.err for word in ("at import", "raw", "child", "at exit"))
    run = done.run
    assert [run[key] for key in ("eval", "variant", "status")] == ["e", None, "completed"]
    assert [run[key] for key in ("total", "passed", "failed", "scored", "errors")] == [3, 2, 1, 0, 0]
    assert run["scorers"]["exact"]["ci95"] == pytest.approx([0.20765960, 0.93850806])
    assert (run["usage"]["calls"], run["usage"]["cost_usd"], run["metadata"]) == (0, None, {"model": "m"})
    assert project.evalstand("show", run["id"][:3], "--output", "json").run == run
    assert run.pop("failures")[0]["cases"] == ["c"] and run == project.history()[0]


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ("", 1),
        ("--threshold 0.5", 0),
        ("--threshold 0.6", 1),
        ("--threshold exact=0.75", 0),
        ("--threshold exact=0.76", 1),
        ("--threshold 0.9 --threshold exact=0.7 --threshold scorer=0.5", 0),
        ("--threshold exakt=0.1", 2),
        ("-k france", 0),
        ("-k france --no-cache --fail-on-error --allow-dirty -q", 0),
    ],
)
def test_a_threshold_alone_decides_and_applies_to_each_scorers_own_mean(project, flags, code):
    project.eval(THREE_OF_FOUR)
    assert project.run(*flags.split()).code == code


@pytest.mark.parametrize(
    "flags",
    [
        "--threshold 80", "--threshold nan", "--concurrency 0", "--timeout -1", "--repeat x", "--sample 0",
        "--max-error-rate 2", "--cache sometimes", "--no-such-flag", "-k nothing", "-k (", "missing_eval.py",
        "--baseline missing.json", "--baseline last", "--stop-early", "--require-improvement",
    ],
)  # fmt: skip
def test_a_bad_flag_or_an_empty_selection_is_refused_before_anything_runs(project, flags):
    project.eval(THREE_OF_FOUR)
    done = project.evalstand("run", *flags.split())
    assert (done.code, done.out, calls(project)) == (4, "", [])
    assert done.err


def test_a_folder_with_no_evals_is_never_green(project):
    done = project.evalstand("run")
    assert done.code == 4 and "evalstand init" in done.err


@pytest.mark.parametrize(
    ("broken", "rate", "code"), [(1, "0", 2), (1, "0.1", 0), (2, "0.1", 2), (10, "1", 2)]
)
def test_errors_are_tolerated_up_to_a_share_but_never_all(project, broken, rate, code):
    project.eval(f"""
        evaluate(name="e", cases=[Case(input=n, expected=1) for n in range(10)],
                 task=lambda n: 1 // (n >= {broken}), scorers=[exact])
    """)
    assert project.run("--max-error-rate", rate, "--threshold", "0.5").code == code


def test_keywords_select_before_anything_runs(project):
    project.eval(THREE_OF_FOUR)
    project.eval("evaluate(name='slow', cases=lambda: 1 / 0, task=str, scorers=[exact])", "b_eval.py")
    done = project.run("-k", "not slow and (FRANCE or japan[repeat=2])", "--repeat", "2")
    assert (done.code, done.run["partial"], calls(project)) == (0, True, ["france", "france", "japan"])


def test_exitfirst_starts_nothing_after_a_failure_and_is_never_green(project):
    project.eval(THREE_OF_FOUR)
    done = project.run("-x", "--concurrency", "1", "--threshold", "0.1")
    assert (done.code, done.run["status"], calls(project)) == (1, "incomplete", ["france", "peru"])


def test_a_sample_is_random_and_the_same_each_time(project):
    project.eval(
        "evaluate(name='e', cases=[Case(input=n, expected=n) for n in range(100)], task=int, scorers=[exact])"
    )

    def sample(*flags):
        assert project.run("--sample", "10", *flags).run["partial"]
        return [it["input"] for it in project.results()]

    first = sample()
    assert len(first) == 10 and first != list(range(10))
    assert sample("--repeat", "2") == sorted(first * 2)
    assert sample("--seed", "1") != first


@pytest.mark.parametrize(("define", "sleep"), [("def", "time.sleep"), ("async def", "await asyncio.sleep")])
def test_concurrency_is_reached_and_never_passed_across_evals(project, define, sleep):
    project.eval(f"""
        import asyncio, time
        inside, counts = [], []
        {define} task(n):
            inside.append(1)
            counts.append(len(inside))
            while {sleep}(0.01) or max(counts) < 6:
                pass
            inside.pop()
            return max(counts)

        for name in "abc":
            evaluate(name=name, cases=[Case(input=n) for n in range(4)],
                     task=task, scorers=[lambda output: 1])
    """)
    assert project.run("--concurrency", "6").code == 0
    assert max(it["output"] for it in project.results()) == 6


@pytest.mark.parametrize("sleep", ["def task(s): time.sleep(s)", "async def task(s): await asyncio.sleep(s)"])
def test_a_timeout_starts_with_its_task_and_gives_its_slot_back(project, sleep):
    project.eval(f"""
        import asyncio, time
        {sleep}
        evaluate(name="e", cases=[Case(input=s) for s in (600, 0.1, 0.1, 0.1)], task=task,
                 scorers=[lambda _: True])
    """)
    assert project.run("--timeout", "2", "--concurrency", "1").code == 2
    results = project.results()
    assert [it["status"] for it in results] == ["error", "passed", "passed", "passed"]
    assert "timed out" in results[0]["error"] and results[0]["latency_ms"] is None


def test_no_store_leaves_no_trace(project):
    project.eval(THREE_OF_FOUR)
    assert "wrong" in project.evalstand("run", "--no-store").out
    assert project.history() == []
    assert not (project.path / ".evalstand").exists()


def test_pdb_opens_in_the_users_frame(project):
    project.eval("""
        def task(n):
            secret = n * 21
            raise ValueError
        evaluate(name="e", cases=[Case("a", 2)], task=task, scorers=[exact])
    """)
    done = project.run("--pdb", input="p secret + 1000\nc\n")
    assert done.code == 2 and "1042" in done.err and done.run["errors"] == 1


def test_a_run_records_its_commit_and_a_dirty_tree_is_never_refused(project):
    project.eval(
        "evaluate(name='e', cases=[Case('a', 1, '1')], task=str, scorers=[exact])", "evals/a_eval.py"
    )
    assert (project.run("--no-store").run["commit"], project.run("--no-store").run["dirty"]) == (None, None)
    project.git("init")
    project.git("add", "evals/a_eval.py")
    project.git("commit", "-m", "Add an eval")
    clean = project.run(cwd="evals").run
    assert (clean["commit"], clean["dirty"], clean["partial"]) == (
        project.git("rev-parse", "HEAD"),
        False,
        False,
    )
    assert ".evalstand" not in project.git("status", "--porcelain") and len(project.history()) == 1
    project.write("prompt.txt", "new")
    assert project.run().run["dirty"] is True


def test_flags_outrank_variables_which_outrank_dotenv_and_files(project):
    project.eval(
        "import os\nevaluate(name='e', cases=[Case('a', 'WORD', 'hi')], task=os.getenv, scorers=[exact])"
    )
    project.write("pyproject.toml", "[tool.evalstand]\nrepeat = 2")
    assert project.run().run["total"] == 2
    project.write(".env", "EVALSTAND_REPEAT=3\nWORD=hi")
    assert project.run().run["passed"] == 3
    assert project.run(env={"EVALSTAND_REPEAT": "4"}).run["total"] == 4
    assert project.run("--repeat", "5", env={"EVALSTAND_REPEAT": "4"}).run["total"] == 5
    project.write("evalstand.toml", "concurency = 2")
    done = project.evalstand("run")
    assert done.code == 4 and "evalstand.toml: concurency" in done.err and "`concurrency`" in done.err


def test_the_summary_gives_each_mean_and_then_what_needs_attention(project):
    project.eval(THREE_OF_FOUR)
    lines = [" ".join(line.split()) for line in project.evalstand("run", "-q").out.splitlines()]
    assert "exact 0.750 0.301–0.954 4 0" in lines
    at = lines.index("failed peru")
    assert lines[at + 1 : at + 4] == ["input peru", "output wrong", "expected peru"]
    assert lines[-1] == "Failed (exit 1): capitals: 1 of 4 failed"


def test_list_loads_cases_but_calls_no_task(project):
    project.eval(THREE_OF_FOUR)
    (listed,) = project.evalstand("list", "--output", "json", "-k", "not peru").json["evals"]
    assert (listed["name"], listed["results"], calls(project)) == (
        "capitals",
        ["france", "japan", "chile"],
        [],
    )


def test_an_unknown_run_or_history_is_refused_with_the_next_step(project):
    for command in ["show", "last"], ["export", "zzz"], ["history", "--db", "missing.sqlite"]:
        done = project.evalstand(*command)
        assert done.code == 4 and ("evalstand " in done.err or "check the path" in done.err)


def test_a_large_runs_summary_equals_one_worked_out_from_its_results(project):
    project.eval("""
        cases = [Case(input=n, expected=True, metadata={"category": str(n % 2)}) for n in range(24_000)]
        evaluate(name="e", cases=cases, task=lambda n: n % 6 != 0, scorers=[exact])
    """)
    run = project.run().run
    assert (run["passed"], run["failed"], run["scorers"]["exact"]["n"]) == (20_000, 4_000, 24_000)
    assert [it["pass_rate"] for it in run["categories"].values()] == pytest.approx([2 / 3, 1])


def test_dotenv_values_arrive_as_an_applications_own_reader_takes_them(project):
    project.write(".env", 'A=two words # note\nB=it\'s $5\nC=C:\\dir\nD="x\nabc==\n"\nE=${A}!\n')
    project.eval(
        "import os\nevaluate(name='e', cases=[Case(n, n) for n in 'ABCDE'], task=os.getenv, scorers=[bool])"
    )
    project.run()
    assert [it["output"] for it in project.results()] == [
        "two words",
        "it's $5",
        "C:\\dir",
        "x\nabc==\n",
        "two words!",
    ]


@pytest.mark.parametrize(
    ("given", "meant"), [("TRESHOLD", "THRESHOLD"), ("threshold", "THRESHOLD"), ("PYHTON", "PYTHON")]
)
def test_a_misspelt_variable_is_refused_with_the_nearest_name(project, given, meant):
    project.eval("evaluate(name='a', cases=[Case('a', 1, 1)], task=int, scorers=[exact])")
    assert project.run(env={"EVALSTAND_VERSION": "1", f"EVALSTAND_{given}": ""}).code == 0
    in_environment = project.run(env={f"EVALSTAND_{given}": "1"})
    project.write(".env", f"EVALSTAND_{given}=1")
    for done in in_environment, project.run(), project.pytest():
        assert done.code == 4, done
        assert f"EVALSTAND_{given}: there is no such variable; did you mean `EVALSTAND_{meant}`?" in done.err
