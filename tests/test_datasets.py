"""Datasets and variants, from Python, YAML and the command line."""

import csv
import json
import struct

import openpyxl
import pandas
import pytest
from evalstand import Case, dataset

GOLDEN = "id,Question,Reference Answer,category,difficulty\na,007,007,codes,easy\nb,no,yes,words,hard\n"
AMBIGUOUS = "prompt,question,answer\nx,a,a\n"


def declare(project, language, file, **columns):
    if language == "python":
        cases = f"dataset({file!r}, **{columns!r})" if columns else repr(file)
        source = f'evaluate(name="a", cases={cases}, task=str, scorers=[exact])'
        return project.eval(f"from evalstand import dataset\n{source}", "evals/a_eval.py")
    document = {"name": "a", "cases": {"file": file, **columns}, "task": {"command": ["cat"]}}
    return project.write("evals/a_eval.yaml", json.dumps({**document, "scorers": ["exact"]}))


def summary(project, *arguments):
    return project.evalstand("dataset", "summary", *arguments, "--output", "json").json


def save_workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)


@pytest.mark.parametrize("form", ["original", "xlsx", "semicolons", "utf-16"])
def test_truthfulqa_is_817_cases_in_38_categories_however_it_is_saved(project, public_data, form):
    file = original = public_data / "truthfulqa/TruthfulQA.csv"
    with original.open(encoding="utf-8-sig", newline="") as text:
        rows = list(csv.reader(text))
    if form == "xlsx":
        save_workbook(file := project.path / "qa.xlsx", rows)
    elif form != "original":
        encoding, delimiter = ("utf-16", ",") if form == "utf-16" else ("utf-8", ";")
        with (file := project.path / "qa.csv").open("w", encoding=encoding, newline="") as text:
            csv.writer(text, delimiter=delimiter).writerows(rows)
    counts = summary(project, file)
    assert (counts["total"], len(counts["categories"])) == (817, 38)
    assert dataset(file).load() == dataset(original).load()
    declare(project, "yaml" if form in ("xlsx", "utf-16") else "python", str(file))
    assert project.run().run["total"] == 817
    found = [(it["metadata"]["category"], it["input"], it["expected"]) for it in project.results()]
    assert found == [tuple(row[1:4]) for row in rows[1:]]


@pytest.mark.parametrize(
    ("language", "advice"), [("python", 'dataset(path, input="prompt")'), ("yaml", 'PATH, input: "prompt"}')]
)
def test_an_unclear_column_is_named_in_the_syntax_of_the_eval(project, language, advice):
    project.write("evals/cases.csv", AMBIGUOUS)
    declare(project, language, "cases.csv")
    done = project.run()
    assert done.code == 2 and advice in done.err and "`prompt`, `question`, `answer`" in done.err, done
    declare(project, language, "cases.csv", input="question")
    assert project.run().run["passed"] == 1


def test_an_unclear_column_is_named_by_a_flag(project):
    project.write("cases.csv", AMBIGUOUS)
    done = project.evalstand("dataset", "summary", "cases.csv")
    assert done.code == 4 and '--input-column "prompt"' in done.err
    assert project.evalstand("dataset", "add", "cases.csv", "--input-column=question", "--input=b").code == 0
    assert (project.path / "cases.csv").read_text() == AMBIGUOUS + ",b,\n"


def test_a_dataframes_nan_is_no_value_and_its_numbers_are_pythons():
    frame = pandas.DataFrame(
        {
            "ID": [7, None],
            "Question": ["a", "b"],
            "answer": [1.5, float("nan")],
            "category": pandas.Categorical(["x", None]),
            "n": pandas.array([None, 3], dtype="Int64"),
            "when": [pandas.NaT, pandas.NaT],
        }
    )
    assert dataset(frame).load() == [
        Case("7", "a", 1.5, {"category": "x"}),
        Case("case_0002", "b", None, {"n": 3}),
    ]
    assert [case.id for case in dataset(frame.set_index("ID")).filter(category="x")] == ["7"]


@pytest.mark.parametrize("source", ["frame", 'frame.to_dict("records")', 'iter(frame.to_dict("records"))'])
def test_a_dataframe_and_its_dicts_give_the_cases_of_their_file(project, source):
    project.write("cases.csv", 'question,answer,category,criteria\na,a,x,"accuracy, relevance"\nb,,,\n')
    project.eval(f"""
        import pandas
        frame = pandas.read_csv("cases.csv")
        evaluate(name="frame", cases={source}, task=str, scorers=[no_refusal])
        evaluate(name="file", cases="cases.csv", task=str, scorers=[no_refusal])
    """)
    frame, file = (
        [(it["case_id"], it["input"], it["expected"], it["metadata"]) for it in project.results(run["id"])]
        for run in project.run().json["runs"]
    )
    assert frame == file and len(file) == 2


def test_a_dataframes_row_with_no_input_is_an_error():
    with pytest.raises(ValueError, match=r"case 2: .*no input"):
        dataset(pandas.DataFrame({"question": ["a", None], "answer": ["a", "b"]})).load()


def test_summary_counts_and_finds_what_would_stop_a_run(project):
    project.write("golden.csv", GOLDEN + "a,no,,words,\nd,,x,,\n")
    found = summary(project, "golden.csv")
    assert (found["total"], found["categories"]) == (3, {"codes": 1, "words": 2})
    assert [it["lines"] for it in found["duplicate_ids"] + found["duplicate_inputs"]] == [[2, 4], [3, 4]]
    screen = " ".join(project.evalstand("dataset", "summary", "golden.csv").out.split())
    for words in ["3 cases", "words 2 codes 1", "(none) 1", "a 2, 4", "no 3, 4", "run: 5", "very small"]:
        assert words in screen
    assert summary(project, "golden.csv", "--category", "codes")["total"] == 1


@pytest.mark.parametrize("extension", ["csv", "tsv", "xlsx", "json", "jsonl", "yaml"])
def test_the_command_and_python_add_to_every_format(project, extension):
    file = project.path / f"golden.{extension}"
    add = ["dataset", "add", file, "--id", "gift", "--input", '=1, "a"\nb', "--expected", "-007"]
    add += ["--category", "policy", "--criteria", "accuracy,relevance", "--meta", "source=a=b"]
    assert project.evalstand(*add, "--output", "json").json["id"] == "gift"
    assert dataset(file).add({"question": "no", "category": "other"}) == "case_0002"
    metadata = {"category": "policy", "criteria": ["accuracy", "relevance"], "source": "a=b"}
    assert dataset(file).filter(category="policy").load() == [Case("gift", '=1, "a"\nb', "-007", metadata)]
    before, done = file.read_bytes(), project.evalstand(*add)
    assert (done.code, "already used" in done.err, file.read_bytes()) == (4, True, before)


def test_a_stored_case_joins_a_dataset_in_one_command(project):
    project.write("evals/log.csv", "id,input,category\nt:1,why?,policy\n,how?,\n")
    golden = project.write("golden.csv", GOLDEN)
    declare(project, "yaml", "log.csv")
    project.run()
    add = ["dataset", "add", "golden.csv", "--from"]
    assert project.evalstand(*add, "last:t:1", "--expected", "because").code == 0
    assert project.evalstand(*add, "last:case_0002").code == 0
    assert golden.read_text() == GOLDEN + "t:1,why?,because,policy,\ncase_0004,how?,,,\n"
    for source, words in [("last:t1", "did you mean `t:1`"), ("last", "RUN:CASE"), ("zz:a", "no run")]:
        done = project.evalstand(*add, source)
        assert done.code == 4 and words in done.err, done


def write_beyond(limit, folder):
    if limit == "64 MB":
        (file := folder / "a.jsonl").write_text('{"input": "' + "x" * (65 << 20) + '"}')
    elif limit == "128 levels":
        (file := folder / "a.json").write_text('[{"input": ' + "[" * 100_000 + "]" * 100_000 + "}]")
    elif limit == "aliases expand":
        levels = [f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 30)]
        (file := folder / "a.yaml").write_text("a0: &a0 x\n" + "".join(levels))
    else:
        save_workbook(file := folder / "a.xlsx", [["input"], ["a"]])
        content = bytearray(file.read_bytes())
        unpacked_size = content.index(b"PK\x01\x02") + 24
        struct.pack_into("<I", content, unpacked_size, 3 << 30)
        file.write_bytes(content)
    return file


@pytest.mark.parametrize("limit", ["64 MB", "128 levels", "aliases expand", "2 GB"])
def test_each_limit_is_refused_everywhere(project, limit):
    file = write_beyond(limit, project.path)
    with pytest.raises(ValueError, match=limit):
        dataset(file).load()
    done = project.evalstand("dataset", "summary", file)
    assert done.code == 4 and limit in done.err
    declare(project, "yaml", str(file))
    done = project.run()
    assert done.code == 2 and limit in done.err


@pytest.mark.parametrize("language", ["python", "yaml"])
def test_variants_share_one_concurrency_limit_and_are_shown_side_by_side(project, language):
    project.write("cases.csv", "input,expected\na,a\nb,b\n")
    wait = "until [ $(grep -c ^1 log) -ge 3 ]; do sleep 0.05; done"
    project.write("task.sh", f'echo 1 >> log; {wait}; echo -1 >> log; cat; echo "$1"')
    variants = {"plain": {"end": ""}, "loud": {"end": "!"}, "unsure": {"end": "?"}}
    if language == "python":
        project.eval(f"""
            import subprocess
            def task(text, end):
                return subprocess.check_output(["sh", "task.sh", end], input=text, text=True).strip()
            evaluate(name="a", cases="cases.csv", task=task, scorers=[exact], variants={variants})
        """)
    else:
        task = {"command": ["sh", "task.sh", "{{ end }}"]}
        document = {"name": "a", "cases": "cases.csv", "task": task, "scorers": ["exact"]}
        project.write("a_eval.yaml", json.dumps({**document, "variants": variants}))
    table = project.evalstand("run", "--concurrency", "3").out.partition("side by side")[2]
    rows = [line.split()[:3] for line in table.splitlines()[2:5]]
    assert rows == [["plain", "2", "100.0%"], ["loud", "2", "0.0%"], ["unsure", "2", "0.0%"]]
    steps = [int(step) for step in (project.path / "log").read_text().split()]
    assert max(sum(steps[:end]) for end in range(len(steps))) == 3


def test_another_spelling_of_a_category_escapes_neither_its_filter_nor_its_gate(project):
    project.write(
        "cases.csv",
        "input,expected,category\na,a,café\nb,b,cafe\u0301\nc,x,Café.\nd,x,cafés\ne,x,1-2\nf,x,12\n",
    )
    assert len(dataset(project.path / "cases.csv").filter(category="café").load()) == 3
    project.eval("""
        from evalstand import Gate
        evaluate(name="e", cases="cases.csv", task=str, scorers=[exact], gate=Gate(categories={"café": 1}))
    """)
    done = project.run()
    assert (done.code, done.run["categories"]["café"]["total"]) == (1, 2)
    assert [it["message"] for it in done.json["findings"]] == [
        "e: exact in Café. is 0.000, below the minimum of 1"
    ]
    (note,) = done.json["notes"]
    assert note.startswith("`Café.`, `café` are counted apart")


def test_a_percentage_is_the_text_that_its_cell_shows(project):
    cells = [(0.15, "0%"), (0.145, "0%"), (1, "0%"), (-0.07, "0.0%"), (0.125, "0.00%"), (0.5, '0.0"%"')]
    book = openpyxl.Workbook()
    book.active.append(["input"])
    for row, (value, code) in enumerate([*cells, ("none", "0%")], 2):
        book.active.cell(row, 1, value).number_format = code
    book.save(project.path / "a.xlsx")
    shown = [case.input for case in dataset(project.path / "a.xlsx")]
    assert shown == ["15%", "15%", "100%", "-7.0%", "12.50%", "0.5", "none"]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["input\nx\n", GOLDEN])
def test_a_table_in_utf_16_without_its_mark_is_refused(project, encoding, text):
    (project.path / "a.csv").write_bytes(text.encode(encoding))
    done = project.evalstand("dataset", "summary", "a.csv")
    assert done.code == 4 and "a.csv, line 1: this is not valid text" in done.err, done


def test_every_command_that_takes_a_run_takes_a_variant(project):
    project.eval("""
        evaluate(name="a", cases=[Case("x:1", "q", "new")], task=lambda _, say: say, scorers=[exact],
                 variants={"v1.0": {"say": "old"}, "v2": {"say": "new"}})
    """)
    project.evalstand("run")
    for command in ("show", "export", "rescore", "review"):
        done = project.evalstand(command, "variant:v1.0", *["--annotator=ana"] * (command == "review"))
        assert "old" in done.out, done
    assert project.evalstand("dataset", "add", "more.csv", "--from", "variant:v2:x:1").code == 0
    assert "no run is of a variant `v3`" in project.evalstand("show", "variant:v3").err
