"""Eval files in YAML: their keys, scorers, variants and schema, and the ways to run them."""

import json
import re
import shutil

import jsonschema
import pytest
import yaml
from conftest import ROOT

SCHEMA = ROOT / "docs" / "evalstand.schema.json"
PARTS = {
    "name": "echo",
    "cases": "[{id: a, input: yes, expected: yes}, {id: b, input: 007, expected: '007'}]",
    "task": "{command: [cat]}",
    "scorers": "[exact]",
}


def declare(project, file="a_eval.yaml", **parts):
    return project.write(file, "".join(f"{key}: {value}\n" for key, value in {**PARTS, **parts}.items()))


def test_init_writes_an_eval_that_passes_with_no_python(project):
    assert project.evalstand("init", "--yaml").code == 0
    done = project.run(env={"EVALSTAND_PYTHON": str(project.path / "no-python")})
    assert (done.code, done.run["passed"]) == (0, 2), done
    assert (project.path / "evalstand.schema.json").read_text() == project.evalstand("schema").out
    assert project.evalstand("init", "--yaml").code == 4


def test_repeat_gate_and_metadata_apply(project):
    cases = "[{input: a, expected: a}, {input: b, expected: c}]"
    declare(project, cases=cases, repeat=3, gate="{threshold: 0.50}", metadata="{prompt: 1.10}")
    done = project.run()
    assert (done.code, done.run["total"], done.run["failed"]) == (0, 6, 3), done
    assert done.run["metadata"] == {"prompt": "1.10"}
    declare(project, cases=cases, gate="{threshold: 0.6}")
    assert project.run().code == 1


def test_each_way_of_writing_a_scorer_is_understood(project):
    scorers = r"""
      - exact
      - levenshtein:
      - length: {min: 1, max: 2}
      - regex_match: '^\d+$'
      - has_sections: [yes]
      - required: ratio
      - required: {scorer: token_f1, threshold: 0.5}"""
    declare(project, cases="[{input: yes, expected: yes sir}]", scorers=scorers)
    assert project.run().code == 1
    assert {score["name"]: score["passed"] for score in project.results()[0]["scores"]} == {
        "exact": False,
        "levenshtein": None,
        "length": False,
        "regex_match": False,
        "has_sections": True,
        "ratio": False,
        "token_f1": True,
    }


@pytest.mark.parametrize(
    ("parts", "line", "words"),
    [
        ({"repeats": 2}, 5, "did you mean `repeat`"),
        ({"repeat": 0}, 5, "expected a whole number, 1 or more"),
        ({"gate": "\n  treshold: 1"}, 6, "did you mean `threshold`"),
        ({"gate": "{threshold: 80}"}, 5, "from 0 to 1"),
        ({"scorers": "\n- exact\n- contians"}, 6, "did you mean `contains`"),
        ({"scorers": "\n- length:\n    min: 1\n    maxx: 2"}, 7, "did you mean `max`"),
        ({"scorers": "\n- length:\n  max: 2"}, 5, "indented under it"),
        ({"scorers": "[]"}, 4, "at least one"),
        ({"task": "\n  modle: x"}, 4, "did you mean `model`"),
        ({"task": "{command: node bot.js}"}, 3, "[node, bot.js]"),
        ({"task": "{command: []}"}, 3, "needs a program"),
        ({"task": "\n  command: [cat]\n  model: x"}, 5, "does not go with `command`"),
        ({"task": "{command: [cat], output: answer}"}, 3, "not a JSONPath"),
        ({"task": "{command: [cat], timeout: -1}"}, 3, "over 0 seconds"),
        ({"task": "\n  command: [cat]\n  stdin: {{ input }}"}, 5, "in quotes"),
        ({"task": "\n  command: [cat]\n  stdin: '{{ input'"}, 5, "not a valid template"),
        ({"task": "\n  command: [cat]\n  stdin: '{{ inptu }}'"}, 5, "did you mean `input`"),
        ({"task": "\n  command: [cat]\n  stdin: '{input}'"}, 5, "never reads the case"),
        ({"task": "{command: [cat], env: {A: '${NOT_SET_HERE}'}}"}, 3, "NOT_SET_HERE is not set"),
        ({"task": "{command: [sh, -c, 'echo {{ input }}']}"}, 3, "cannot be an argument"),
        ({"variants": "\n  a: {}\n  b: {comand: [tac]}"}, 7, "did you mean `command`"),
        ({"task": "{command: [echo, '{{ q }}']}", "variants": "{a: {q: '{{ input }}'}}"}, 3, "an argument"),
        ({"variants": "{a: {input: x}}"}, 5, "choose another name"),
        ({"cases": "\n- {id: a, input: a}\n- {id: a, input: b}"}, 4, "already used on line 3"),
        ({"cases": "{file: a.csv, inptu: x}"}, 2, "did you mean `input`"),
    ],
)
def test_a_fault_names_its_line_and_the_other_evals_still_run(project, parts, line, words):
    declare(project, **parts)
    declare(project, "b_eval.yml", name="sound")
    done = project.run()
    assert (done.code, done.run["eval"], done.run["passed"]) == (2, "sound", 2), done
    assert re.search(rf"a_eval\.yaml(:|, line ){line}\b", done.err), done
    assert words in done.json["problems"][0]["message"]


def test_a_case_that_lacks_a_variable_is_an_error_unless_the_template_allows_it(project):
    project.write("evals/cases.csv", "input,expected,tone\na,a!,!\nb,b,\n")
    for stdin, statuses in [("tone", ["passed", "error"]), ('tone | default("")', ["passed", "passed"])]:
        task = f"{{command: [cat], stdin: '{{{{ input }}}}{{{{ {stdin} }}}}'}}"
        declare(project, "evals/a_eval.yaml", cases="cases.csv", task=task)
        project.run()
        assert [result["status"] for result in project.results()] == statuses


def test_variants_give_values_and_replace_keys(project):
    variants = "{plain: {end: ''}, loud: {end: ' {{ id }}', command: [tr, a-z, A-Z]}}"
    declare(project, task="{command: [cat], stdin: '{{ input }}{{ end }}'}", variants=variants)
    runs = project.run().json["runs"]
    outputs = {run["variant"]: project.results(run["id"])[0]["output"] for run in runs}
    assert outputs == {"plain": "yes", "loud": "YES A"}


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_mean_the_same_however_an_editor_saved_them(project, line_end, encoding):
    files = [
        declare(project, cases="[{input: a, expected: café}]", task="\n  command: [printenv, WORD]"),
        project.write(".env", "FIRST=1\nWORD=café\n"),
        project.write("evalstand.toml", "concurrency = 1\nrepeat = 2\n"),
    ]
    for file in files:
        file.write_text(file.read_text("utf-8"), encoding, newline=line_end)
    done = project.run()
    assert (done.code, done.run["passed"]) == (0, 2), done


def test_yaml_and_python_evals_run_together_and_may_not_share_a_name(project):
    declare(project)
    source = 'evaluate(name="{}", cases=[Case("a", "x", "x")], task=str, scorers=[exact])'
    project.eval(source.format("python"))
    assert {run["eval"]: run["passed"] for run in project.run().json["runs"]} == {"python": 1, "echo": 2}
    project.eval(source.format("echo"))
    assert (project.run().code, project.pytest().code) == (4, 4)


def test_pytest_collects_selects_stores_and_gates(project):
    declare(project, variants="{same: , upper: {command: [tr, a-z, A-Z]}}")
    done = project.pytest("-v")
    assert done.code == 1, done
    assert "a_eval.yaml::upper::a FAILED" in done.out and "3 passed" in done.out
    assert {run["variant"]: run["passed"] for run in project.history()} == {"same": 2, "upper": 1}
    assert project.pytest("-k", "same").code == 0
    assert project.pytest("a_eval.yaml::upper::b").code == 0
    assert project.pytest("--eval-threshold", "0.5", "-n", "2", plugins=["xdist"]).code == 0


def test_pytest_reports_a_broken_file_as_not_measured(project):
    declare(project, scorers="[exakt]")
    declare(project, "b_eval.yaml", name="sound")
    done = project.pytest()
    assert done.code == 2, done
    assert "a_eval.yaml:4" in done.out and "2 passed" in done.out


def test_the_committed_schema_is_current(project):
    message = "run `evalstand schema > docs/evalstand.schema.json`"
    assert project.evalstand("schema").out == SCHEMA.read_text("utf-8"), message


def test_the_schema_takes_the_examples_and_the_docs_and_refuses_slips():
    validator = jsonschema.Draft7Validator(json.loads(SCHEMA.read_text("utf-8")))
    validator.check_schema(validator.schema)
    sound = {key: yaml.safe_load(value) for key, value in PARTS.items()}
    texts = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/reference/yaml.md").read_text("utf-8"), re.S)
    texts += [file.read_text("utf-8") for file in ROOT.glob("examples/*/*_eval.yaml")]
    assert len(texts) >= 7
    for text in texts:
        validator.validate({**sound, **yaml.safe_load(text)})
    slips = [{"repeats": 2}, {"task": {"modle": "x"}}, {"gate": {"threshold": "high"}}]
    slips += [{"scorers": [it]} for it in ["exakt", "regex_match", {"length": {"maxx": 1}}]]
    assert [slip for slip in slips if validator.is_valid({**sound, **slip})] == []


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_the_command_example_passes(project):
    done = project.run(ROOT / "examples/command")
    assert (done.code, done.run["passed"]) == (0, 3), done
