"""`--shard` and `merge`."""

import re
import shutil

import pytest

EVAL = """
import os

def double(n):
    if str(n) == os.environ.get("BREAK"):
        raise ValueError("broken")
    print("doubling", n)
    with trace("work", input=n):
        return n * 2 + (n % 4 == 0) + bool(os.environ.get("WORSE"))

COUNT = int(os.environ.get("CASES", 40))
evaluate(
    name="doubling",
    cases=[Case(f"c{n}", n, n * 2, {"category": "ab"[n % 2]}) for n in range(COUNT)],
    task=double,
    scorers=[exact] + [ratio] * ("RATIO" in os.environ),
    metadata={"model": os.environ.get("MODEL", "small")},
    %s
)
"""
FIGURES = (
    "eval",
    "status",
    "partial",
    "total",
    "passed",
    "failed",
    "errors",
    "scorers",
    "categories",
    "repeats",
)


def declare(project, more=""):
    project.eval(EVAL.replace("%s", more))


def name(index, count=2):
    return f"evalstand-shard-{index}-of-{count}.jsonl"


def shards(project, count, *flags, code=0, **keywords):
    for index in range(1, count + 1):
        done = project.run("--shard", f"{index}/{count}", *flags, **keywords)
        assert done.code == code, done
    return [name(index, count) for index in range(1, count + 1)]


def merge(project, *arguments):
    return project.evalstand("merge", "--output", "json", *arguments)


def untimed(results):
    return [
        {**it, "latency_ms": None, "traces": [(span["id"], span["input"]) for span in it["traces"]]}
        for it in results
    ]


def test_merged_shards_equal_an_unsharded_run(project):
    declare(project, "repeat=2")
    whole = project.run()
    expected = untimed(project.results())
    merged = merge(project, *reversed(shards(project, 3)))
    assert (merged.code, whole.code) == (1, 1), merged
    assert [merged.run[it] for it in FIGURES] == [whole.run[it] for it in FIGURES]
    assert untimed(project.results(merged.run["id"])) == expected
    sizes = [run["total"] for run in project.history() if "shard" in run]
    assert sum(sizes) == 80 and len(sizes) == 3


def test_a_case_keeps_its_shard_when_others_are_added(project):
    declare(project)
    project.run("--shard", "1/3", env={"CASES": "12"})
    few = [it["case_id"] for it in project.results()]
    project.run("--shard", "1/3")
    many = [it["case_id"] for it in project.results()]
    assert many[: len(few)] == few and 0 < len(few) < len(many) < 40


def test_only_the_merge_applies_the_gate_of_the_eval_or_of_either_command(project):
    declare(project, "gate=Gate(threshold=0.9)")
    files = shards(project, 2)
    assert merge(project, *files).code == 1
    assert merge(project, *files, "--threshold", "0.7").code == 0
    assert merge(project, *files, "--threshold", "0.7", "--threshold", "exact=0.8").code == 1
    declare(project, "gate=Gate(threshold=0.1)")
    assert merge(project, *shards(project, 2, "--threshold", "exact=0.8")).code == 1
    shard = project.evalstand("run", "--shard", "1/2")
    assert "no quality gate" in shard.out and name(1) in shard.out and "Passed" not in shard.out


def test_a_merge_in_another_checkout_compares_with_the_baseline_there(project, tmp_path_factory):
    declare(project)
    project.run()
    assert project.evalstand("baseline", "save", "--to", "base.json").code == 0
    declare(project, "gate=Gate(baseline='base.json')")
    files = shards(project, 2, env={"WORSE": "1"})
    other = type(project)(tmp_path_factory.mktemp("other"))
    for file in files:
        shutil.copy(project.path / file, other.write(f"artifacts/{file[:17]}/{file}", ""))
    assert "there is no baseline" in merge(other, "artifacts").err
    shutil.copy(project.path / "base.json", other.path)
    merged = merge(other, "artifacts")
    assert (merged.code, merged.json["comparisons"][0]["verdict"]) == (1, "regression"), merged


def test_a_shard_is_never_the_last_baseline(project):
    declare(project)
    before = project.run("-k", "c1").run["id"]
    merged = merge(project, *shards(project, 1, "-k", "c1"), "--baseline", "last")
    assert merged.json["comparisons"][0]["before_run"] == before, merged


def test_empty_shards_are_fine(project):
    declare(project)
    merged = merge(project, *shards(project, 3, env={"CASES": "1"}))
    assert (merged.code, merged.run["total"], merged.run["status"]) == (1, 1, "completed"), merged


def test_errors_make_a_shard_and_its_merge_exit_with_2_until_it_is_resumed(project):
    declare(project, "gate=Gate(threshold=0.5)")
    runs = [project.run("--shard", f"{index}/2", env={"BREAK": "7"}) for index in (1, 2)]
    assert sorted(it.code for it in runs) == [0, 2]
    assert merge(project, name(1), name(2)).code == 2
    assert merge(project, name(1), name(2), "--max-error-rate", "0.1").code == 0
    assert project.run("--resume").code == 0
    merged = merge(project, name(1), name(2))
    assert (merged.code, merged.run["total"], merged.run["errors"]) == (0, 40, 0), merged


def test_a_file_that_no_shard_could_import_is_reported_once(project):
    declare(project, "gate=Gate(threshold=0.5)")
    project.eval("import nowhere", "b_eval.py")
    merged = merge(project, *shards(project, 2, code=2))
    assert (merged.code, len(merged.json["problems"]), merged.run["total"]) == (2, 1, 40), merged


def test_missing_doubled_and_damaged_files_are_refused_and_nothing_is_stored(project):
    declare(project)
    first, second = shards(project, 2, "--no-store")
    text = (project.path / second).read_text()
    lines = text.splitlines(keepends=True)
    faults = {
        "cut": (text[: len(text) // 2], "is truncated"),
        "unended": ("".join(lines[:-1]), "is truncated"),
        "empty": ("", "is truncated"),
        "edited": (text.replace('"passed":false', '"passed":true'), "or damaged"),
        "joined": (text + text, "or damaged"),
        "foreign": ('{"a": 1}\n', "is not a shard's file"),
    }
    for file, (content, reason) in faults.items():
        (project.path / file).write_text(content)
        done = merge(project, first, file)
        assert done.code == 4 and re.search(f"{file} .*{reason}", done.err), done
    shutil.copy(project.path / first, project.path / "copy")
    for files, reason in [
        ([first], f"missing: 2/2; the files given are {first}"),
        ([first, second, "copy"], f"shard 1/2 is given more than once, in {first}, copy"),
        ([first, "absent"], "cannot read absent"),
    ]:
        done = merge(project, *files)
        assert done.code == 4 and reason in done.json["findings"][0]["message"], done
    assert project.history() == []


@pytest.mark.parametrize(
    ("flags", "env", "reason"),
    [
        (["--shard", "2/3"], {}, "different splits"),
        ([], {"CASES": "41"}, "the cases of `doubling`"),
        ([], {"RATIO": "1"}, "the scorers of"),
        ([], {"MODEL": "large"}, "the metadata of"),
        ([], {"CASES": "many"}, "shard 2/2 lacks the eval `doubling`"),
        (["--repeat", "2"], {}, "the repeat of"),
        (["--sample", "30"], {}, "the selection"),
        (["--threshold", "0.1"], {}, "different gate flags"),
        (["-x", "--concurrency", "1"], {"WORSE": "1"}, "is incomplete: shard 2/2 has 1 of"),
    ],
)
def test_shards_that_do_not_fit_are_refused_by_name(project, flags, env, reason):
    declare(project)
    project.run("--shard", "1/2")
    project.run("--shard", "2/2", "--shard-file", "out/second", *flags, env=env)
    done = merge(project, name(1), "out/second")
    (finding,) = done.json["findings"]
    assert done.code == 4 and reason in finding["message"] and "out/second" in finding["message"], done


def test_shards_of_other_commits_or_other_code_are_refused(project):
    declare(project)
    project.git("init")
    project.git("add", ".")
    project.git("commit", "-m", "first")
    commit, files = project.git("rev-parse", "HEAD"), shards(project, 2)
    merged = merge(project, *files).run
    assert (merged["commit"], merged["dirty"]) == (commit, False)
    project.git("commit", "--allow-empty", "-m", "second")
    stale = merge(project, *files)
    assert stale.code == 4 and f"ran on commit {commit[:10]}, but" in stale.err, stale
    project.run("--shard", "2/2")
    assert "different commits" in merge(project, *files).err
    project.eval(EVAL.replace("%s", "").replace("return n * 2", "return n + n"))
    project.run("--shard", "1/2")
    assert "the code of" in merge(project, *files).json["findings"][0]["message"]


@pytest.mark.parametrize("under_pytest", [False, True])
@pytest.mark.parametrize("file", ["tracked.txt", "untracked.txt", "new folder/prompt.txt"])
def test_shards_of_a_dirty_tree_merge_only_if_its_files_were_the_same(project, file, under_pytest):
    project.eval("""
        def task(n):
            open("calls.log", "a").write("called")
            return n
        evaluate(name="a", cases=[Case(f"c{n}", n, n) for n in range(30)], task=task, scorers=[exact])
    """)
    project.write("tracked.txt", "committed")
    project.git("init")
    project.git("add", ".")
    project.git("commit", "-m", "first")

    def run(index):
        flags = {"shard": f"{index}/3", "shard-file": f"out/{index}"}
        start, prefix = (project.pytest, "--eval-") if under_pytest else (project.run, "--")
        assert start(*(f"{prefix}{name}={value}" for name, value in flags.items())).code == 0

    project.write(file, "one")
    for index in 1, 2, 3:
        run(index)
    merged = merge(project, "out/1", "out/2", "out/3")
    assert (merged.code, merged.run["dirty"]) == (0, True), merged
    project.write(file, "two")
    run(3)
    refused = merge(project, "out/1", "out/2", "out/3")
    assert refused.code == 4 and f"different contents of {file};" in refused.err, refused


def test_shards_from_outside_git_merge_in_a_checkout_with_a_note(project):
    declare(project)
    files = shards(project, 2)
    project.git("init")
    project.git("commit", "--allow-empty", "-m", "first")
    merged = merge(project, *files)
    assert merged.run["total"] == 40 and "ran outside git" in merged.json["notes"][0], merged


@pytest.mark.parametrize(
    "flags",
    [
        *(["--shard", it] for it in ("0/2", "3/2", "1/0", "2", "a/b")),
        ["--shard-file", "alone"],
        ["--shard", "1/2", "--shard-file", "a_eval.py"],
        ["--shard", "1/2", "--shard-file", "a_eval.py/inside"],
    ],
)
def test_bad_shard_flags_are_refused_before_anything_runs(project, flags):
    declare(project)
    done = project.run(*flags)
    assert (done.code, done.json["runs"]) == (4, []) and "--shard" in done.err, done
    assert "doubling" in (project.path / "a_eval.py").read_text()


def test_pytest_makes_shards_that_merge_with_those_of_the_command(project):
    declare(project)
    first = project.pytest("--eval-shard", "1/3", "-rs")
    assert first.code == 0 and "not in shard 1/3" in first.out, first
    assert project.pytest("--eval-shard", "2/3", "-n2", plugins=["xdist"]).code == 0
    assert project.run(env={"EVALSTAND_SHARD": "3/3"}).code == 0
    merged = merge(project, ".")
    assert (merged.code, merged.run["total"], merged.run["failed"]) == (1, 40, 10), merged


def test_a_shard_survives_other_line_ends_and_blank_lines(project):
    declare(project)
    file = project.path / shards(project, 1)[0]
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert merge(project, file).run["total"] == 40


def test_a_key_in_the_metadata_reaches_no_shard_file_or_history(project):
    key = project.env["OPENAI_API_KEY"] = "sk-secret-0123456789abcdef"
    project.env["OWN"] = "sk-proj-7777777777777777777777"
    project.eval("""
        import os
        evaluate(name="a", cases=[Case("a", 1, 1)], task=int, scorers=[exact],
                 metadata={"config": {"key": os.environ["OPENAI_API_KEY"]}, os.environ["OWN"]: 1})
    """)
    assert project.run("--shard", "1/1").code == 0
    assert project.pytest("--eval-shard", "1/1", "--eval-shard-file", "other.jsonl").code == 0
    files = [it for it in project.path.rglob("*") if it.is_file()]
    assert [it.name for it in files if key.encode() in it.read_bytes() or b"sk-proj" in it.read_bytes()] == []
    merged = project.evalstand("merge", ".", "--output", "json")
    assert merged.run["metadata"] == {"config": {"key": "[redacted]"}, "[redacted]": 1}


def test_the_html_report_of_a_shard_claims_no_pass_even_if_the_shard_is_empty(project):
    project.eval("evaluate(name='a', cases=[Case('a', 1, 1)], task=int, scorers=[exact])")

    def ending(*flags):
        assert project.run("--html", "report.html", *flags).code == 0
        report = (project.path / "report.html").read_text("utf-8")
        return set(re.findall(r'"conclusion":\{"word":"(\w+)"', report))

    assert ending("--shard", "1/2") == ending("--shard", "2/2") == {"Measured"}
    assert ending() == {"Passed"}


def test_outside_git_shards_must_be_of_the_same_files_and_of_the_present_code(project):
    text = """
        evaluate(name="a", cases=[Case(f"c{n}", n, "one") for n in range(30)], scorers=[exact],
                 task=lambda n: open("prompt.txt").read().strip())
    """
    project.eval(text)
    project.write("prompt.txt", "one")
    files = shards(project, 2)
    assert merge(project, *files).code == 0
    project.eval(text.replace("strip", "upper"))
    stale = merge(project, *files)
    assert stale.code == 4 and "a_eval.py has changed since" in stale.err, stale
    project.eval(text)
    project.write("prompt.txt", "one ")
    project.run("--shard", "2/2")
    mixed = merge(project, *files)
    assert mixed.code == 4 and "different contents of prompt.txt" in mixed.err, mixed
