"""Times each command that has no benchmark of its own, at one size and at ten times that.

Usage: python bench/commands.py [GROUP]
"""

import csv
import json
import random
import sys
from collections.abc import Iterator

import openpyxl
from support.folder import Folder, json_lines, print_header, print_row
from support.server import serving
from support.texts import prose

Figures = Iterator[tuple[str, float]]

FLAKY = """
import random
from evalstand import evaluate
from evalstand.scorers import exact
task = lambda question: "30 days" if random.random() < {rate} else "Please ask our support team."
for number in range({evals}):
    evaluate(name=f"eval {{number}}", cases="cases.jsonl", task=task, scorers=[exact])
"""
CALLING = """
from evalstand import evaluate, llm, scorers
async def plain(question):
    return (await llm.acall("gpt-6-luna", [dict(role="user", content=question)])).text
def blocking(question):
    return llm.call("gpt-6-luna", [dict(role="user", content=question)]).text
async def streamed(question):
    stream = llm.acall_stream("gpt-6-luna", [dict(role="user", content=question)])
    return "".join([text async for text in stream])
for task in plain, blocking, streamed:
    evaluate(name=task.__name__, cases="cases.jsonl", task=task, scorers=[scorers.no_refusal])
async def chained(count):
    return [await plain(f"Step {n}") for n in range(count)][-1]
chain = lambda: [dict(input=len(open("cases.jsonl").readlines()))]
evaluate(name="chained", cases=chain, task=chained, scorers=[scorers.no_refusal])
evaluate(name="judged", cases="cases.jsonl", task=str, scorers=[scorers.judge(votes=3)])
"""
ANY_VERDICT = (0, 1, 3)


def cases(count: int) -> list[dict]:
    question = "How long may I return order {}?"
    return [
        {"id": f"q{n}", "question": question.format(n), "expected": "30 days", "category": f"topic {n % 20}"}
        for n in range(count)
    ]


def results(folder: Folder, size: int) -> Figures:
    def once(*arguments: object) -> float:
        return folder.time("evalstand", *arguments, exits=ANY_VERDICT).seconds

    folder.write("cases.jsonl", json_lines(cases(size)))
    folder.write("a_eval.py", FLAKY.format(rate=0.8, evals=1))
    yield "run", once("run")
    yield "baseline save last", once("baseline", "save", "last", "--to", "baseline.json")
    folder.write("a_eval.py", FLAKY.format(rate=0.7, evals=1))
    yield "run --baseline", once("run", "--baseline", "baseline.json")
    assert f"{size} paired cases" in folder.time("evalstand", "compare", exits=[1]).printed
    for command in (
        "compare",
        "compare --html report.html",
        "show",
        "show --html report.html",
        "show --junit report.xml",
        "export --format jsonl",
        "export --format csv",
        "list",
    ):
        yield command.split(" report")[0], folder.median("evalstand", *command.split(), exits=ANY_VERDICT)
    yield "review, to its first question", once("review", "--annotator", "bench")
    yield "rescore", once("rescore", "last")
    yield "run --shard, one of two", min(once("run", "--shard", f"{index}/2") for index in (1, 2))
    yield "merge", once("merge", ".")
    folder.time("evalstand", "run", "-x", exits=(1, 2))
    yield "run --resume, nearly all", once("run", "--resume")
    yield "prune, all but one run", once("prune", "--keep", 1, "--yes")


def runs(folder: Folder, size: int) -> Figures:
    folder.write("cases.jsonl", json_lines(cases(30)))
    folder.write("a_eval.py", FLAKY.format(rate=0.8, evals=10))
    for _ in range(size // 10):
        folder.time("evalstand", "run", "--threshold", 0)
    for command in "history", f"history --limit {size}", "show", "compare", "run --baseline last":
        yield command.replace(str(size), "N"), folder.median("evalstand", *command.split(), exits=ANY_VERDICT)
    yield "prune", folder.time("evalstand", "prune", "--keep", 1, "--yes").seconds


def rows(folder: Folder, size: int) -> Figures:
    listed = cases(size)
    folder.write("cases.jsonl", json_lines(listed))
    folder.write("cases.json", json.dumps(listed, indent=2))
    with (folder.path / "cases.csv").open("w", newline="") as file:
        csv.writer(file).writerows([listed[0], *(row.values() for row in listed)])
    yield from datasets(folder, size, "jsonl", "json", "csv")


def hand_kept_rows(folder: Folder, size: int) -> Figures:
    listed, book = cases(size), openpyxl.Workbook(write_only=True)
    entries = ("\n  ".join(f"{key}: {value}" for key, value in row.items()) for row in listed)
    folder.write("cases.yaml", "".join(f"- {entry}\n" for entry in entries))
    sheet = book.create_sheet()
    for row in [listed[0], *(row.values() for row in listed)]:
        sheet.append(list(row))
    book.save(folder.path / "cases.xlsx")
    yield from datasets(folder, size, "yaml", "xlsx")


def datasets(folder: Folder, size: int, *formats: str) -> Figures:
    for suffix in formats:
        summary = ("evalstand", "dataset", "summary", f"cases.{suffix}", "--output", "json")
        assert json.loads(folder.time(*summary).printed)["total"] == size
        yield f"dataset summary, {suffix}", folder.median(*summary)
        adding = ("dataset", "add", f"cases.{suffix}", "--id", "new", "--input", "May I return a gift?")
        yield f"dataset add, {suffix}", folder.time("evalstand", *adding).seconds


def calls(folder: Folder, size: int) -> Figures:
    folder.write("cases.jsonl", json_lines({"question": prose(n, 300)} for n in range(size)))
    folder.write("a_eval.py", CALLING)
    for title, *flags in (
        ("llm.acall", "-k", "plain"),
        ("llm.call", "-k", "blocking"),
        ("llm.acall_stream, 60 pieces", "-k", "streamed"),
        ("llm.acall, all in one result", "-k", "chained"),
        ("llm.acall, into the cache", "-k", "plain", "--cache", "all"),
        ("llm.acall, from the cache", "-k", "plain", "--cache", "only"),
        ("judge(votes=3), three criteria", "-k", "judged"),
        ("the same from the cache", "-k", "judged", "--cache", "only"),
    ):
        done = folder.time("evalstand", "run", "--output", "json", "--concurrency", 64, *flags)
        assert done.runs[0]["usage"]["calls"] >= size
        yield title, done.seconds


def labels(folder: Folder, size: int) -> Figures:
    rng = random.Random(0)
    items = [{"question": f"Question {n}?", "response": prose(n, 300)} for n in range(size // 4)]
    rated = (item | {"annotator": name, "score": rng.randint(1, 5)} for item in items for name in "abcd")
    folder.write("annotations.jsonl", json_lines(rated))
    yield "agreement", folder.median("evalstand", "agreement")
    yield "calibrate", folder.time("evalstand", "calibrate", "--concurrency", 64, exits=[1]).seconds


GROUPS = [
    (results, 10_000),
    (runs, 100),
    (rows, 100_000),
    (hand_kept_rows, 10_000),
    (calls, 1_000),
    (labels, 2_000),
]


def main(only: str = "") -> None:
    with serving(0) as env:
        for group, size in GROUPS:
            if only not in ("", group.__name__):
                continue
            with Folder(env=env) as small, Folder(env=env) as large:
                print_header("Seconds", f"{size:,} {group.__name__.split('_')[-1]}", f"{10 * size:,}")
                for (title, first), (_, second) in zip(
                    group(small, size), group(large, 10 * size), strict=True
                ):
                    print_row(title, first, second)


if __name__ == "__main__":
    main(*sys.argv[1:])
