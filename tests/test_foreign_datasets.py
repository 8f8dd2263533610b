"""Files as other tools write them load as they are."""

import csv
import datetime
import decimal
import gzip
import json
import random
import uuid

import numpy
import openpyxl
import pandas
import pyarrow
import pyarrow.csv
import pyarrow.parquet
import pytest
from evalstand import Case, dataset
from hypothesis import given, settings
from hypothesis import strategies as st

PASSAGES = ['Shoes: 30 days, "as new".', "It's free\nby post \\ é\u200b"]
ASKED = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
CHAT = [*ASKED, {"role": "assistant", "content": "Hello"}]
LANGSMITH = {"inputs": {"question": "Q", "tone": "dry"}, "outputs": {"answer": "A"}}
PYDANTIC = """
    name: capitals
    cases:
    - name: france
      inputs: Paris
      metadata: {difficulty: easy}
      expected_output: Paris
      evaluators: [EqualsExpected]
    evaluators:
    - IsInstance: str
"""


def save(path, rows):
    """`rows` in the format of the file's name, as pandas writes it."""
    frame = pandas.DataFrame(rows)
    if path.suffix == ".parquet":
        frame.to_parquet(path)
    elif ".csv" in path.suffixes:
        frame.to_csv(path, index=False)
    else:
        frame.to_json(path, orient="records", lines=True)
    return path


def parts(source, **options):
    return [(it.input, it.expected, it.metadata) for it in dataset(source, **options).load()]


def refusal(source, **options):
    with pytest.raises(ValueError) as error:
        dataset(source, **options).load()
    return str(error.value)


def declare(project, language, file, **options):
    if language == "python":
        cases = f"dataset({file!r}, **{options!r})"
        project.eval(
            f'from evalstand import dataset\nevaluate(name="a", cases={cases}, task=str, scorers=[exact])'
        )
    else:
        document = {"name": "a", "cases": {"file": file, **options}, "task": {"command": ["cat"]}}
        project.write("a_eval.yaml", json.dumps({**document, "scorers": ["exact"]}))


@pytest.fixture(params=["a.csv", "a.csv.gz", "a.jsonl", "a.jsonl.gz", "a.json", "a.parquet", "dicts"])
def saved(request, tmp_path):
    return lambda *rows: list(rows) if request.param == "dicts" else save(tmp_path / request.param, rows)


def test_target_is_expected_unless_another_column_is(saved):
    assert parts(saved({"input": "Q", "target": "A"})) == [("Q", "A", {})]
    assert parts(saved({"input": "Q", "target": "fr", "answer": "A"})) == [("Q", "A", {"target": "fr"})]


def test_only_columns_of_passages_become_lists(saved):
    rows = [{"input": "['a']", "retrieved_contexts": str(PASSAGES), "context": "[1] A note", "x": "['b']"}]
    assert parts(saved(*rows)) == [
        ("['a']", None, {"retrieved_contexts": PASSAGES, "context": "[1] A note", "x": "['b']"})
    ]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.text(st.characters(codec="utf-8", min_codepoint=1)), max_size=4))
def test_any_passages_come_back_from_json_python_and_numpy(passages):
    for cell in (json.dumps(passages), str(passages), str(numpy.array(passages, dtype=object))):
        assert parts([{"input": "Q", "contexts": cell}]) == [("Q", None, {"contexts": passages})]


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl.gz", "log.parquet"])
@pytest.mark.parametrize(
    "columns",
    [("user_input", "response", "retrieved_contexts"), ("input", "actual_output", "retrieval_context")],
)
def test_what_was_retrieved_is_judged_and_not_the_golden_context(project, provider, name, columns):
    row = dict(zip(columns, ["Q", "Said so", ["First passage", "Second passage"]], strict=True))
    save(project.path / name, [{**row, "context": ["Golden passage"]}])
    project.evalstand("score", name, "--scorer", "faithfulness: {model: openai/judge}")
    prompt = provider.requests[0].prompt
    assert "\nFirst passage\n" in prompt and "\nSecond passage\n" in prompt and "\nSaid so\n" in prompt
    assert "Golden" not in prompt and project.history()[0]["eval"] == "log"


def test_a_dotted_path_takes_its_value_and_leaves_the_rest(saved):
    source = saved(LANGSMITH)
    assert parts(source, input="inputs.question", expected="outputs.answer") == [
        ("Q", "A", {"inputs": {"tone": "dry"}})
    ]
    for role in ("input", "expected"):
        options = {"input": "inputs.question", "expected": "outputs.answer"}
        message = refusal(source, **{**options, role: options[role] + "s"})
        assert f"did you mean `{options[role]}`" in message


def test_a_path_into_broken_json_is_refused_with_its_line(tmp_path):
    file = save(tmp_path / "a.csv", [{"input": "Q", "out": it} for it in ('{"a": 1}', '{"a": 1')])
    assert "line 3: the path `out.a` leads into text" in refusal(file, expected="out.a")


def test_a_name_with_a_dot_is_not_a_path_and_a_number_is_an_index():
    rows = [{"a.b": "whole", "a": {"b": "inner", "c": [{"d": "first"}]}}]
    assert [it[:2] for it in parts(rows, input="a.b", expected="a.c.0.d")] == [("whole", "first")]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.json"])
def test_an_added_case_takes_the_shape_of_its_file(tmp_path, name):
    file = save(tmp_path / name, [LANGSMITH])
    dataset(file, input="inputs.question", expected="outputs.answer").add(Case("", "Q2", "A2"))
    assert (
        parts(file, input="inputs", expected="outputs.answer")[1][1] == "A2"
        and "inputs.q" not in file.read_text()
    )
    save(file, [{"messages": CHAT}])
    dataset(file).add(Case("", "Bye", "Ciao"))
    assert parts(file)[1] == ([{"role": "user", "content": "Bye"}], "Ciao", {})
    assert "expected" not in file.read_text()


def test_the_closing_turn_of_a_conversation_is_expected(saved):
    going_on = [*CHAT, {"role": "user", "content": "More"}]
    source = saved({"messages": CHAT}, {"messages": going_on})
    assert parts(source) == parts(source, input="messages") == [(ASKED, "Hello", {}), (going_on, None, {})]
    source = saved({"messages": CHAT, "answer": "polite"})
    assert parts(source) == [(ASKED, "polite", {})]
    assert parts(source, expected="answer") == [(CHAT, "polite", {})]


def test_a_model_is_sent_the_conversation_without_its_reply(project, provider):
    save(project.path / "a.jsonl", [{"messages": CHAT}])
    project.write("a_eval.yaml", "{name: a, cases: a.jsonl, task: {model: openai/m}, scorers: [exact]}")
    project.run()
    assert [request.body["messages"] for request in provider.requests] == [ASKED]


def test_a_closing_tool_call_is_expected_as_one():
    call = {"id": "1", "type": "function", "function": {"name": "sky", "arguments": '{"city": "Lyon"}'}}
    rows = [{"messages": [*ASKED, {"role": "assistant", "tool_calls": [call]}]}]
    assert parts(rows) == [(ASKED, [{"name": "sky", "arguments": {"city": "Lyon"}}], {})]


@pytest.mark.parametrize(
    ("row", "flags", "found"),
    [
        ({"messages": CHAT}, [], (ASKED, "Hello", None)),
        ({"messages": CHAT, "response": "Hello"}, [], (ASKED, "Hello", None)),
        (LANGSMITH, ["--input-column=inputs.question", "--response-column=outputs.answer"], ("Q", "A", None)),
        (
            {"question": "Q", "answer": "A", "ground_truth": "T"},
            ["--response-column=answer"],
            ("Q", "A", "T"),
        ),
    ],
)
def test_a_logged_response_is_never_its_own_reference(project, row, flags, found):
    project.evalstand("score", save(project.path / "log.jsonl", [row]), *flags)
    assert [(it["input"], it["output"], it.get("expected")) for it in project.results()] == [found]


@pytest.mark.parametrize("language", ["python", "yaml"])
def test_evaluators_beside_the_cases_are_left_out_with_a_note(project, language):
    file = project.write("cases.yaml", PYDANTIC)
    declare(project, language, "cases.yaml")
    done = project.evalstand("run")
    assert done.code == 0 and "`evaluators` left out" in done.text and "kept as metadata" in done.text, done
    with pytest.warns(UserWarning, match="evaluators"):
        (case,) = dataset(file).load()
    assert (case.id, case.input, case.expected, case.metadata["difficulty"]) == (
        "france",
        "Paris",
        "Paris",
        "easy",
    )


@pytest.mark.parametrize(
    ("language", "advice"),
    [
        ("python", ['encoding="windows-1252"', "columns=["]),
        ("yaml", ['encoding: "windows-1252"', "columns: ["]),
    ],
)
def test_a_file_with_no_header_in_excels_encoding_needs_both_named(project, language, advice):
    (project.path / "a.csv").write_bytes("café €;café €\r\nb, c;b, c\r\n".encode("cp1252"))
    for options, wanted in zip([{}, {"encoding": "cp1252"}], advice, strict=True):
        declare(project, language, "a.csv", **options)
        assert wanted in project.evalstand("run").text
    declare(project, language, "a.csv", encoding="cp1252", columns=["input", "expected"])
    assert project.run().run["passed"] == 2
    assert [it["input"] for it in project.results()] == ["café €", "b, c"]


def test_the_commands_take_an_encoding_and_columns(project):
    (file := project.path / "a.csv").write_bytes("café,Within thirty days.\n".encode("cp1252"))
    assert "--encoding windows-1252" in project.evalstand("dataset", "summary", "a.csv").err
    flags = ("a.csv", "--encoding=windows-1252", "--columns=input,answer")
    assert project.evalstand("dataset", "add", *flags, "--input=thé", "--expected=Yes, it is so.").code == 0
    for lost in (["--input=茶"], ["--input=a", "--category=b"]):
        assert project.evalstand("dataset", "add", *flags, *lost).code == 4
    assert file.read_text("cp1252") == 'café,Within thirty days.\nthé,"Yes, it is so."\n'
    assert project.evalstand("score", *flags, "--response-column=answer").code == 0
    assert [it["input"] for it in project.results()] == ["café", "thé"]


def test_columns_must_fit_the_file(project):
    names = ["input", "expected"]
    assert "line 1: this row is a header" in refusal(
        project.write("a.csv", "Question,Answer\na,b\n"), columns=names
    )
    assert "line 1: `columns` has 2 names, but this row has 3" in refusal(
        project.write("a.csv", "a;b;c\n"), columns=names
    )
    assert "line 1: `columns` has 2" in refusal(project.write("a.csv", "Title\na,b\n"), columns=names)
    for text in ("a,b,\n", "a, b\n", "a\tb\n"):
        assert parts(project.write("a.csv", text), columns=names) == [("a", "b", {})]
    assert "`columns` is only for" in refusal(project.write("a.jsonl", "{}"), columns=names)
    assert "no encoding `ansi`" in refusal(project.path / "a.csv", encoding="ansi")
    book = openpyxl.Workbook()
    book.active.append(["a", "b"])
    book.save(file := project.path / "a.xlsx")
    dataset(file, columns=names).add(Case("", "c", "d"))
    assert parts(file, columns=names) == [("a", "b", {}), ("c", "d", {})]


@pytest.mark.parametrize(
    "encoding", ["utf-8-sig", "utf_16_le", "UTF-16BE", "latin-1", "cp1252", "utf16", "utf8"]
)
def test_encodings_go_by_pythons_names(tmp_path, encoding):
    (file := tmp_path / "a.csv").write_bytes("input\né\n".encode(encoding))
    assert parts(file, encoding=encoding) == [("é", None, {})]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.json", "a.yaml"])
@pytest.mark.parametrize("fault", [b"\x00\xd8x\x00", b"x"])
def test_broken_utf_16_is_refused_with_its_line(tmp_path, name, fault):
    start = "input\na\n" if name == "a.csv" else '{"input": 1}\n' * 2
    (file := tmp_path / name).write_bytes(start.encode("utf-16") + fault)
    assert "line 3: this is not valid text" in refusal(file)


@pytest.mark.parametrize("form", ["pyarrow", "pandas", "gzip"])
def test_truthfulqa_is_the_same_817_cases_as_parquet_and_gzip(tmp_path, public_data, form):
    original, file = public_data / "truthfulqa/TruthfulQA.csv", tmp_path / "qa.parquet"
    if form == "pyarrow":
        blanks = pyarrow.csv.ConvertOptions(strings_can_be_null=True, null_values=[""])
        pyarrow.parquet.write_table(pyarrow.csv.read_csv(original, convert_options=blanks), file)
    elif form == "pandas":
        pandas.read_csv(original, keep_default_na=False, na_values=[""]).to_parquet(file)
    else:
        with original.open(encoding="utf-8-sig", newline="") as text:
            rows = [json.dumps({key: it or None for key, it in row.items()}) for row in csv.DictReader(text)]
        (file := tmp_path / "qa.jsonl.gz").write_bytes(gzip.compress("\n".join(rows).encode()))
    cases = dataset(file).load()
    assert len(cases) == 817 and cases == dataset(original).load()


@pytest.mark.parametrize("compression", ["none", "snappy", "zstd", "gzip", "lz4"])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_nested_parquet_reads_as_pyarrow_reads_it(tmp_path, compression, version):
    rng = random.Random(compression)

    def maybe(value):
        return None if rng.random() < 0.2 else value

    def some(make):
        return maybe([maybe(make()) for _ in range(rng.randrange(3))])

    def thing():
        return {"a": some(lambda: some(rng.random)), "b": maybe({"c": maybe(rng.choice(["x", "é"]))})}

    table = pyarrow.Table.from_pylist(
        [{"input": n, "x": some(thing), "y": maybe(thing())} for n in range(3000)]
    )
    options = {
        "row_group_size": 1300,
        "data_page_size": 500,
        "write_batch_size": 70,
        "data_page_version": version,
    }
    pyarrow.parquet.write_table(table, file := tmp_path / "a.parquet", compression=compression, **options)
    assert dataset(file).load() == dataset(table).load()


NOON = datetime.datetime(2024, 1, 2, 12, 0, 0, 500000)


@pytest.mark.parametrize(
    ("value", "kind", "read"),
    [
        (NOON, pyarrow.timestamp("ns"), "2024-01-02T12:00:00.5"),
        (NOON, pyarrow.timestamp("us", "Europe/Paris"), "2024-01-02T12:00:00.5Z"),
        (datetime.date(1960, 1, 2), pyarrow.date32(), "1960-01-02"),
        (NOON.time(), pyarrow.time32("ms"), "12:00:00.5"),
        (decimal.Decimal("-0.050"), pyarrow.decimal128(20, 3), "-0.050"),
        (decimal.Decimal("12"), pyarrow.decimal128(2, 0), "12"),
        (2**64 - 1, pyarrow.uint64(), 2**64 - 1),
        (2**32 - 1, pyarrow.uint32(), 2**32 - 1),
        (0.1, pyarrow.float32(), 0.1),
        (numpy.float16(0.5), pyarrow.float16(), 0.5),
        (float("nan"), pyarrow.float64(), None),
        (None, pyarrow.null(), None),
        (False, pyarrow.bool_(), False),
        ("007", pyarrow.dictionary(pyarrow.int8(), pyarrow.string()), "007"),
        (uuid.UUID(int=7).bytes, pyarrow.uuid(), str(uuid.UUID(int=7))),
        ([("k", 1)], pyarrow.map_(pyarrow.string(), pyarrow.int8()), {"k": 1}),
        (["a"], pyarrow.large_list(pyarrow.large_string()), ["a"]),
    ],
)
def test_each_type_of_parquet_has_a_json_form(tmp_path, value, kind, read):
    table = pyarrow.table({"input": ["Q"], "expected": pyarrow.array([value], kind)})
    pyarrow.parquet.write_table(table, file := tmp_path / "a.parquet")
    assert parts(file) == [("Q", read, {})]


def test_sparks_times_and_the_index_of_a_filtered_frame(tmp_path):
    frame = pandas.DataFrame({"input": [NOON] * 3}, index=[5, 1, 9])
    frame.to_parquet(file := tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
    assert parts(file) == [("2024-01-02T12:00:00.5", None, {})] * 3


def test_the_limits_hold_for_what_a_file_unpacks_to(tmp_path):
    rows = [{"input": "a"}, {"input": "x" * (65 << 20)}]
    assert "row 2: this row is over the limit" in refusal(save(tmp_path / "a.parquet", rows))
    (file := tmp_path / "a.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode(), 1))
    assert "line 2: this row is over the limit" in refusal(file)

    repeated = pyarrow.DictionaryArray.from_arrays([0] * 100_000, ["x" * 100_000])
    table = pyarrow.table({"input": pyarrow.ListArray.from_arrays([0, len(repeated)], repeated)})
    pyarrow.parquet.write_table(table, file := tmp_path / "a.parquet")
    assert "row 1: this row is over the limit" in refusal(file)

    deep = "x"
    for _ in range(128):
        deep = {"a": deep}
    pyarrow.parquet.write_table(pyarrow.table({"input": [deep]}), file, store_schema=False)
    assert "128 levels" in refusal(file)


@pytest.mark.parametrize(("name", "cause"), [("a.parquet", "as Parquet"), ("a.jsonl.gz", "as gzip")])
def test_a_packed_file_that_is_cut_short_is_refused_and_none_is_added_to(project, name, cause):
    file = save(
        project.path / name, [{"input": f"Q{n}", "response": "Within thirty days."} for n in range(500)]
    )
    assert "only read" in project.evalstand("dataset", "add", name, "--input=x").err
    file.write_bytes(file.read_bytes()[:-20])
    assert cause in refusal(file)
    assert project.evalstand("score", name).code in (2, 4)


def test_bytes_are_refused_with_their_column_and_row(tmp_path):
    file = save(tmp_path / "a.parquet", [{"input": "Q", "image": {"bytes": b"\x89PNG"}}])
    assert "row 1: the column `image.bytes` holds bytes" in refusal(file)


@pytest.mark.parametrize("language", ["python", "yaml"])
def test_promptfoos_expected_columns_are_the_scorers_of_each_case(project, language):
    project.write(
        "a.csv",
        """\
        input,__expected1,__expected2
        Bonjour!,icontains:bonjour,not-contains: sorry
        Salut,"contains-any:Bonjour, Coucou",
        {},is-json,latency(100000)
        https://a.test,https://a.test,
        Note: 4,Note: 5,
        """,
    )
    if language == "python":
        project.eval('evaluate(name="a", cases="a.csv", task=str)')
    else:
        project.write("a_eval.yaml", "{name: a, cases: a.csv, task: {command: [cat]}}")
    assert project.run().code == 1
    assert [{it["name"]: it["value"] for it in result["scores"]} for result in project.results()] == [
        {"icontains": 1, "not_contains": 1},
        {"contains_any": 0},
        {"is_json": 1, "latency": 1},
        {"equals": 1},
        {"equals": 0},
    ]


@pytest.mark.parametrize("cell", ["javascript:output.length > 3", "is-xml", "rouge-n(0.5):a", "file://a.py"])
def test_any_other_assertion_is_refused_with_its_line(project, cell):
    file = project.write("a.csv", f"input,__expected\na,b\nc,{cell}\n")
    assert "a.csv, line 3: the assertion" in refusal(file)
    assert parts(file, expected="__expected")[1] == ("c", cell, {})


@pytest.mark.parametrize(("column", "truth"), [("ground_truths", ["T"]), ("ground_truth", "T")])
def test_an_old_answer_is_not_taken_for_the_ground_truth(tmp_path, column, truth):
    file = save(tmp_path / "a.jsonl", [{"question": "Q", "answer": "A", column: truth}])
    assert f'expected="{column}"' in refusal(file)
    assert parts(file, expected=column) == [("Q", "T", {"answer": "A"})]


def test_a_lone_row_is_not_mistaken_for_the_holder_of_its_list(tmp_path):
    file, inner = tmp_path / "a.json", [{"input": "a"}, {"input": "b"}]
    file.write_text(json.dumps({"input": "outer", "history": inner}))
    assert parts(file) == [("outer", None, {"history": inner})]
    file.write_text(json.dumps({"prompt": "Be brief", "examples": inner}))
    assert [it[0] for it in parts(file)] == ["a", "b"]


def test_messages_that_cannot_be_read_are_an_error(tmp_path):
    file = tmp_path / "a.csv"
    file.write_text("messages\n[1] is a note\n[{'content': array([1])}]\n")
    assert "line 3: the messages start as a list" in refusal(file)


def test_a_metadata_column_of_promptfoo_is_that_key(tmp_path):
    file = tmp_path / "a.csv"
    file.write_text("question,__metadata:category\nQ,geo\n")
    assert parts(file) == [("Q", None, {"category": "geo"})]


def test_a_damaged_parquet_file_prints_no_panic(tmp_path, capfd):
    file, causes = tmp_path / "a.parquet", []
    table = pyarrow.table({"input": ["a", "b", "a"], "context": [["x"], [], ["y", "z"]]})
    pyarrow.parquet.write_table(table, file, compression="none", store_schema=False)
    whole = file.read_bytes()
    for at in range(len(whole)):
        for byte in (0, 1, 127):
            file.write_bytes(whole[:at] + bytes([byte]) + whole[at + 1 :])
            try:
                parts(file)
            except ValueError as error:
                causes.append(str(error))
    assert any("it is damaged" in it for it in causes)
    assert capfd.readouterr().err == ""
