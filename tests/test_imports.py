"""Which files are eval files, and what they can import."""

import re
import sys

import pytest

CHECK = 'evaluate(name="{0}", cases=[Case("a", 1, "{0}")], task={1}, scorers=[exact])\n'


@pytest.fixture(params=["command", "pytest"])
def passing(request, project):
    """Runs everything, and returns the names of the evals, all of which must pass."""

    def run(*paths, cwd=""):
        done = (project.run if request.param == "command" else project.pytest)(*paths, cwd=cwd)
        assert done.code == 0, done
        return sorted(it["eval"] for it in project.history())

    return run


def test_folders_with_the_same_file_names_each_get_their_own_modules(project, passing):
    for name in "one", "two":
        project.write(f"{name}/helpers.py", f"NAME = '{name}'")
        project.write(f"{name}/prompts/late.py", f"NAME = '{name}'")
        late = "lambda _: helpers.NAME == __import__('prompts.late').late.NAME and __import__('helpers').NAME"
        project.eval("import helpers\n" + CHECK.format(name, late), f"{name}/qa_eval.py")
    assert passing() == ["one", "two"]


def test_a_package_at_the_root_and_relative_imports_work_from_any_folder(project, passing):
    project.git("init")
    project.write("app/__init__.py", "NAME = 'root'")
    project.write("app/checks/__init__.py", "")
    project.write("app/checks/json.py", "NAME = 'relative'")
    project.eval("import app\n" + CHECK.format("root", "lambda _: app.NAME"), "evals/deep/a_eval.py")
    project.eval(
        "import json\nfrom . import json as own\n"
        + CHECK.format("relative", "lambda _: json.dumps and own.NAME"),
        "app/checks/b_eval.py",
    )
    assert passing("../..", cwd="evals/deep") == ["relative", "root"]


def test_conftest_runs_first_and_once_and_can_be_imported(project, passing):
    project.write("lib/tool.py", "NAME = 'tool'")
    project.write(
        "conftest.py", "import sys; sys.path.insert(0, 'lib'); SHARED = 'shared'; open('ran', 'a').write('x')"
    )
    project.eval("import tool\n" + CHECK.format("tool", "lambda _: tool.NAME"), "evals/a_eval.py")
    project.eval(
        "from conftest import SHARED\n" + CHECK.format("shared", "lambda _: SHARED"), "evals/b_eval.py"
    )
    assert passing() == ["shared", "tool"]
    assert (project.path / "ran").read_text() == "x"


def test_an_eval_file_that_another_imports_declares_its_evals_once(project, passing):
    project.eval("import b_eval\n" + CHECK.format("a", "lambda _: 'a'"))
    project.eval(CHECK.format("b", "lambda _: 'b'"), "b_eval.py")
    project.eval("import b_eval\n" + CHECK.format("c", "lambda _: 'c'"), "c_eval.py")
    assert passing() == ["a", "b", "c"]


def test_ignored_files_environments_and_strays_are_not_imported(project, passing):
    project.eval(CHECK.format("a", "lambda _: 'a'"))
    project.write(".gitignore", "scratch/\n")
    project.write("any_name/pyvenv.cfg", "")
    for name in "scratch/x_eval.py", "any_name/y_eval.py":
        project.eval("raise SystemExit('imported')", name)
    project.write("run_eval.py", "raise SystemExit('imported')")
    assert passing() == ["a"]
    assert project.run().json["skipped"] == ["run_eval.py", "scratch/x_eval.py"]
    assert "skipped run_eval.py: it never mentions" in project.evalstand("list").out


@pytest.mark.parametrize("in_git", [True, False])
def test_evals_that_git_ignores_are_listed_as_skipped_and_run_when_named(project, in_git):
    if in_git:
        project.git("init")
    project.write(".gitignore", "local_*\ndata/\nnode_modules/\ntarget/\n")
    project.write("target/CACHEDIR.TAG", "")
    project.write("data/run_eval.py", "")
    project.write("local_eval.yaml", "")
    for name in "data/deep/b", "evals/local_c", "node_modules/d", "target/e":
        project.eval(CHECK.format(name, "lambda _: 'wrong'"), f"{name}_eval.py")
    ignored = ["data/deep/b_eval.py", "evals/local_c_eval.py", "local_eval.yaml"]

    def listed(done):
        return re.findall(r"skipped (\S+): git's ignore rules cover it", done.text)

    project.write("test_plain.py", "def test_it(): pass")
    assert listed(project.evalstand("run")) == listed(project.pytest("-Werror")) == ignored
    project.eval(CHECK.format("a", "lambda _: 'a'"))
    assert project.run().json["skipped"] == ignored
    project.run("--shard", "1/1")
    for done in (
        project.evalstand("run"),
        project.evalstand("list"),
        project.evalstand("merge", "."),
        project.pytest(),
        project.pytest("-n2", plugins=["xdist"]),
    ):
        assert (done.code, listed(done)) == (0, ignored), done
    assert project.evalstand("run", "--output", "markdown").out.count("ignore rules cover it") == 3
    assert (project.run(ignored[1]).code, project.pytest(ignored[1]).code) == (1, 1)


def test_only_the_top_of_a_large_ignored_folder_is_searched(project):
    project.write(".gitignore", "data/")
    project.eval(CHECK.format("a", "lambda _: 'a'"))
    for name in "data/b_eval.py", "data/images/deep/c_eval.py":
        project.eval("", name)
    for number in range(2000):
        (project.path / f"data/images/{number}").touch()
    assert project.run().json["skipped"] == ["data/b_eval.py"]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def broken(:", "SyntaxError"),
        ("import no_such_module", "No module named 'no_such_module'"),
        ("raise SystemExit(0)", "SystemExit"),
        ("evaluate(name='x', cases=[], task=str, scorers=[])", "no scorers"),
        ("evaluate(name='x', cases=[], task=str, scorers=[close_to(rel_tols=1)])", "did you mean `rel_tol`"),
        ("evaluate(name='x', cases=[], task=str, scorers=[lambda a, b, c, d: 1])", "needs `d`"),
        ("evaluate(name='x', cases=[], task=str, scorers=[lambda output, traces: 1])", "`trace`"),
        ("evaluate(name='x', cases=[], task=str, scorers=[exact]).run()", "must run nothing"),
    ],
)
def test_a_broken_file_is_reported_with_its_place_and_the_others_still_run(project, code, message):
    project.eval(code)
    project.eval(CHECK.format("b", "lambda _: 'b'"), "b_eval.py")
    for done in project.evalstand("run"), project.pytest():
        assert done.code == 2, done
        assert "a_eval.py:3" in done.out and message in done.out
        assert "Traceback" not in done.text and "_importer" not in done.text
    assert [it["passed"] for it in project.history()] == [1, 1]


def test_a_second_edit_within_a_second_is_seen(project):
    project.eval("import bot\n" + CHECK.format("b", "lambda _: bot.NAME"))
    codes = []
    for name in "abab":
        project.write("bot.py", f"NAME = '{name}'")
        codes.append(project.run().code)
    assert codes == [1, 0, 1, 0]


def test_a_linked_folder_is_searched_and_a_broken_link_is_no_problem(project, passing):
    project.eval(CHECK.format("linked", "lambda _: 'linked'"), ".elsewhere/a_eval.py")
    (project.path / "evals").symlink_to(".elsewhere")
    (project.path / "broken").symlink_to("nowhere")
    assert passing() == ["linked"]


def test_an_eval_file_in_utf_16_is_told_how_to_be_saved(project):
    file = project.eval("evaluate(name='a', cases=[Case('a', 1, 1)], task=int, scorers=[exact])")
    file.write_text(file.read_text(), encoding="utf-16")
    for done in (project.evalstand("run"), project.pytest()):
        assert done.code == 2 and "a_eval.py is in UTF-16, which Python cannot read; save it" in done.out, (
            done
        )


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_path_that_is_not_utf_8_costs_only_its_file(project):
    text = "evaluate(name=__name__[0], cases=[Case('a', 1, 1)], task=int, scorers=[exact])"
    project.eval(text, "caf\udce9/b_eval.py")
    assert project.run().code == 2
    project.eval(text)
    done = project.run()
    assert (done.code, done.run["passed"]) == (2, 1), done
    assert "is not valid UTF-8; rename" in done.json["problems"][0]["message"]


def test_what_an_import_prints_is_utf_8_like_the_report_whatever_the_locale(project):
    prints = "import sys\nprint('Größe')\nprint('日本', file=sys.stderr)\n"
    project.eval(prints + CHECK.format("a", "lambda _: 'a'"))
    done = project.run(env={"PYTHONIOENCODING": "cp1252"})
    assert done.code == 0 and "Größe" in done.err and "日本" in done.err, done
