"""TypeScript evals through the plain binary: what they can declare, and where they are found."""

import json
import shutil

import pytest
from conftest import ROOT
from in_node import BINARY, PACKAGE
from terminal import Terminal, needs_tmux


def scores(result):
    return {it["name"]: it["error"] or it["value"] for it in result["scores"]}


def test_the_catalog_and_the_versions_of_the_package_are_current(project):
    made = project.evalstand("schema", "--typescript").out
    assert (PACKAGE / "src/catalog.ts").read_text("utf-8") == made, "see CONTRIBUTING.md"
    assert made.count(": unknown") == made.count("expected?: unknown"), "give the new setting a type"
    manifest = json.loads((PACKAGE / "package.json").read_text())
    release = project.evalstand("version", "--output", "json").json["version"]
    assert {manifest["version"], *manifest["optionalDependencies"].values()} == {release}
    assert not {"preinstall", "install", "postinstall"} & set(manifest["scripts"])


def test_the_examples_pass(node):
    assert "npx evalstand run" in node.evalstand("init", "--typescript").out
    shutil.copytree(ROOT / "examples/typescript", node.path / "shop")
    done = node.run()
    assert (done.code, [(it["eval"], it["passed"]) for it in done.json["runs"]]) == (
        0,
        [("example", 3), ("returns", 3)],
    )


def test_three_languages_are_one_run_with_one_gate_and_pytest_takes_two(node, project, provider):
    node.eval('evaluate({ name: "ts", cases: named("a"), task: () => "b", scorers: [s.exact()] });')
    project.eval('evaluate(name="py", cases=[Case("a", 1, 1)], task=abs, scorers=[exact])')
    project.write(
        "a_eval.yaml",
        "name: yaml\ncases: [{input: Hi, expected: Paris}]\ntask: {model: gpt-6-luna}\nscorers: [exact]",
    )
    for done in project.run(), node.run(env={"VIRTUAL_ENV": str(ROOT / ".venv")}):
        assert done.code == 1
        assert {it["eval"]: it["passed"] for it in done.json["runs"]} == {"py": 1, "ts": 0, "yaml": 1}
    assert project.run("a.eval.ts").run["failed"] == 1
    assert project.evalstand("baseline", "save", "--to", "baseline.json").code == 0
    done = project.pytest("-q", "--eval-baseline", "baseline.json")
    assert done.code == 0 and "2 passed" in done.out, done


def test_a_commit_is_never_given_an_input_in_another_form(node, project):
    node.eval('evaluate({ name: "a", cases: [{ input: new Date(5) }], task: Number, scorers: [() => 1] });')
    node.write(".gitignore", "node_modules")
    for command in "init -q", "add -A", "commit -qm one":
        project.git(*command.split())
    done = node.run("--baseline", "git:HEAD")
    assert done.code == 2 and "not plain JSON data" in done.text, done


@pytest.mark.parametrize("kind", ["module", "commonjs"])
def test_every_suffix_with_aliases_enums_and_imports_without_extensions(node, kind):
    node.write("package.json", json.dumps({"type": kind}))
    node.write("tsconfig.json", '{ // Comment\n "compilerOptions": {"paths": {"@/*": ["./src/*"]}} }')
    node.write("src/word.ts", 'export enum Word { Yes = "yes" }')
    node.write(
        "src/app/index.ts", 'import { Word } from "../word.js"; export const say = (): string => Word.Yes;'
    )
    body = 'evaluate({ name: NAME, cases: [{ input: 1, expected: "yes" }], task: say, scorers: [exact] });'
    modern = 'import { evaluate } from "evalstand"; import { exact } from "evalstand/scorers";'
    old = 'const { evaluate } = require("evalstand"), { exact } = require("evalstand/scorers");'
    files = ["a_eval.ts", "b.eval.ts", "c.eval.mts", "d_eval.js", "é f/e.eval.mjs"]
    for name in files:
        start = f'{modern} import {{ say }} from "@/app"; await null;'
        node.write(name, start + body.replace("NAME", json.dumps(name)))
    node.write("f.eval.cjs", f'{old} const say = () => "yes";' + body.replace("NAME", '"f.eval.cjs"'))
    node.write("other.eval.ts", 'import { evalite } from "evalite";')
    done = node.run()
    assert done.code == 0, done
    assert {it["eval"] for it in done.json["runs"]} == {*files, "f.eval.cjs"}
    assert "other.eval.ts" in done.text


def test_an_eval_belongs_to_its_own_file_though_another_imports_that(node):
    declare = 'evaluate({ name: "%s", cases: named("x"), task: (it) => it, scorers: [s.exact] });'
    node.eval('import "./b.eval";\n' + declare % "a")
    node.eval(declare % "b", "b.eval.ts")
    assert [it["eval"] for it in node.run().json["runs"]] == ["a", "b"]
    assert node.run("a.eval.ts").run["eval"] == "a"


def test_cases_come_from_lists_loaders_and_files(node):
    node.write("evals/rows.csv", "Key,Ask,Want,category\nk1,a,a,x\nk2,b,b,y\n")
    node.write("evals/plain.jsonl", '{"input": "a", "expected": "a"}')
    node.eval(
        """
        const sources = {
          list: [{ id: 7, input: "a", expected: "a", category: "x" }, { input: "b", expected: "b" }],
          loader: async () => named("l"),
          generator: async function* () { yield* named("g"); },
          path: "plain.jsonl",
          dataset: dataset("rows.csv", { id: "Key", input: "Ask", expected: "Want", category: "y" }),
        };
        for (const [name, cases] of Object.entries(sources))
          evaluate({ name, cases, task: (it) => it,
                     scorers: [s.exact, ({ input, expected }) => input === expected] });
        """,
        "evals/a.eval.ts",
    )
    done = node.run()
    assert done.code == 0, done
    assert {it["eval"]: list(node.results(it["id"])) for it in done.json["runs"]} == {
        "list": ["7", "case_0002"],
        "loader": ["l"],
        "generator": ["g"],
        "path": ["case_0001"],
        "dataset": ["k2"],
    }
    assert list(done.json["runs"][0]["categories"])[:1] == ["x"]
    assert "k2" in node.evalstand("list", "--cases").out


def test_variants_repeats_gates_metrics_and_columns(node):
    node.eval("""
        import { classification } from "evalstand/metrics";
        evaluate({
          name: "a", repeat: 2, metrics: [classification], metadata: { by: "me" },
          cases: ["yes", "no"].map((it) => ({ id: it, input: [it], expected: it })),
          variants: { right: { always: "" }, stuck: { always: "yes" } },
          task: (words, { always }) => always || words.pop(),
          columns: { size: ({ output, scores }) => output.length + scores.length, broken: () => null.x },
          gate: { metrics: { accuracy: 0.5 }, passRate: 0.5 },
        });
    """)
    done = node.run()
    assert done.code == 0, done
    found = [(it["variant"], it["total"], it["metrics"]["accuracy"]["value"]) for it in done.json["runs"]]
    assert found == [("right", 4, 1), ("stuck", 4, 0.5)]
    columns = node.results()["no"]["columns"]
    assert columns["size"] == 4 and columns["broken"].startswith("<TypeError")


def test_what_a_scorer_returns_is_a_score_or_an_error(node):
    node.eval("""
        const returns = {
          yes: true, half: 0.5, whole: { value: 0.25, reason: "why" }, verdict: { passed: false },
          several: [{ name: "one", value: 1 }, { name: "two", value: 0 }], skip: Score.skip("no"),
          nothing: undefined, nan: NaN, large: 2, text: "1", foreign: { score: 1 }, empty: {}, none: [],
        };
        evaluate({ name: "a", cases: named(...Object.keys(returns)), task: (it) => it,
                   scorers: [async function own({ output }) { return returns[output]; }] });
    """)
    assert node.run().code == 2
    found = {name: scores(it) for name, it in node.results().items()}
    values = {"yes": 1, "half": 0.5, "whole": 0.25, "verdict": 0, "skip": None}
    assert {name: found.pop(name)["own"] for name in values} == values
    assert found.pop("several") == {"one": 1, "two": 0}
    words = {"nothing": "nothing", "nan": "NaN", "large": "0 to 1", "text": "a string", "foreign": "`score`"}
    for name, word in (words | {"empty": "needs a value", "none": "no scores"}).items():
        assert word in found[name]["own"]


def test_wrappers_templates_judges_and_a_cases_own_scorers(node, provider):
    provider.answer = {"reasoning": "Fine.", "score": 5}
    node.eval("""
        const isLong = ({ output }) => output.length > 9;
        evaluate({
          name: "a", task: (it) => it,
          cases: [{ id: "own", input: "Paris 7", city: "Paris",
                    scorers: [s.not(isLong), s.closeTo({ expected: 8, absTol: 1 })] },
                  { id: "stopped", input: "Rome", city: "Paris" }],
          scorers: [s.required(s.contains({ expected: "{{ city }}" })), s.not(s.regexMatch("x")),
                    s.relevance({ maxTokens: 77 })],
        });
    """)
    assert node.run().code == 1
    found = node.results()
    assert scores(found["own"]) == dict.fromkeys(
        ["contains", "not_regex_match", "relevance", "not_isLong", "close_to"], 1
    )
    assert scores(found["stopped"])["contains"] == 0
    (request,) = provider.requests
    assert 77 in request.body.values()


def test_scorers_get_live_objects_and_nothing_hollow_passes(node):
    node.eval("""
        class Secret { #it; constructor(it) { this.#it = it; } get it() { return this.#it; } }
        const loop = { a: 1 }; loop.self = loop;
        evaluate({ name: "live", cases: [{ input: new Date(5) }], task: (it) => new Secret(it),
                   scorers: [({ output }) => output.it.getTime() === 5] });
        const pairs = {
          hollow: [new Secret(1), new Secret(2)], loop: [loop, loop], nan: [NaN, NaN],
          set: [new Set([2, 1]), new Set([1, 2])], map: [new Map([["a", 1n]]), { a: 1, b: undefined }],
          half: ["a\\ud83d", "a\\ufffd"], escaped: ["\\\\ud83d", "\\\\ud83d"],
        };
        evaluate({ name: "data",
                   cases: Object.entries(pairs).map(([id, it]) => ({ id, input: id, expected: it[1] })),
                   task: (id) => pairs[id][0], scorers: [s.exact] });
    """)
    live, data = node.run().json["runs"]
    assert live["passed"] == 1
    found = node.results(data["id"])
    assert {name for name, it in found.items() if it["status"] == "error"} == {"hollow", "loop", "nan"}
    assert data["passed"] == 4 and found["escaped"]["output"] == "\\ud83d"
    assert node.evalstand("rescore", live["id"]).code == 2


def test_prints_and_spans_follow_their_result_across_await(node):
    node.eval("""
        import { writeSync } from "node:fs";
        console.log("at import");
        evaluate({
          name: "a", cases: named("a", "b", "c", "d"),
          task: (id) => trace("outer", { kind: "agent", input: id }, async () => {
            await sleep(5);
            console.log("log", id);
            await Promise.all([1, 2].map((n) => trace("find", { kind: "tool", input: n }, async (span) => {
              await sleep(n);
              span.costUsd = 0.25;
              console.error(id);
            })));
            writeSync(1, "past the hooks\\n");
            try { trace("bad", () => { throw new RangeError("no"); }); } catch {}
            return id;
          }),
          scorers: [s.exact, s.maxSteps(9),
                    ({ trace }) => trace.tools.map((it) => it.arguments).join() === "1,2"],
        });
    """)
    done = node.run()
    assert done.code == 0, done
    assert "at import" in done.err and done.err.count("past the hooks") == 4
    assert done.run["usage"]["task_cost_usd"] == 2
    for name, result in node.results().items():
        outer, *inner = result["traces"]
        assert result["printed"] == f"log {name}\n{name}\n{name}\n"
        assert (outer["kind"], outer["input"], outer["output"]) == ("agent", name, name)
        assert [(it["name"], it["parent_id"], it["error"]) for it in inner] == [
            *[("find", outer["id"], None)] * 2,
            ("bad", outer["id"], "RangeError: no"),
        ]


def test_each_result_has_a_fixture_that_is_torn_down_and_a_bot_keeps_its_own(node):
    node.eval("""
        import { appendFileSync } from "node:fs";
        evaluate({
          name: "generator", cases: named("fine", "throws"),
          async *fixture({ id }) { yield { sold: 0 }; await sleep(1); appendFileSync("gone", `${id} `); },
          task(id, { fixture }) { fixture.sold++; if (id === "throws") throw new Error("no"); },
          scorers: [({ fixture }) => fixture.sold === 1],
        });
        const isPolite = ({ output }) => output.startsWith("Yes");
        evaluate({
          name: "bot", cases: [{ input: { turns: ["one", "two"] }, expected: "two 2" }],
          fixture: () => ({ turns: 0, [Symbol.dispose]: () => appendFileSync("gone", "bot ") }),
          task: conversation((messages, { message, fixture }) =>
            `${messages.length > 1 ? "Yes" : "No"} ${message} ${++fixture.turns}`),
          scorers: [s.lastTurn(s.contains), s.eachTurn(isPolite),
                    s.not(s.eachTurn(isPolite)), s.eachTurn(s.not(isPolite))],
        });
    """)
    generator, _ = node.run().json["runs"]
    assert (generator["passed"], generator["errors"]) == (1, 1)
    assert sorted((node.path / "gone").read_text().split()) == ["bot", "fine", "throws"]
    assert scores(node.results()["case_0001"]) == {
        "last_turn_contains": 1,
        "each_turn_isPolite": 0,
        "not_each_turn_isPolite": 1,
        "each_turn_not_isPolite": 0,
    }
    assert "needs a fixture" in node.evalstand("rescore", generator["id"]).text


def test_rescore_calls_no_task_and_vary_changes_the_live_input(node):
    source = """
        evaluate({ name: "a", cases: [{ id: "x", input: { question: "Where is the nearest station?" } }],
                   task: (it) => TASK, scorers: [({ output }) => output.includes(WORD)] });
    """
    node.eval(source.replace("TASK", "it.question").replace("WORD", '"nowhere"'))
    plain, varied = node.run("--vary", "case").json["runs"]
    (result,) = node.results(varied["id"]).values()
    assert result["output"] == result["input"]["question"] != "Where is the nearest station?"
    node.eval(source.replace("TASK", "null.x").replace("WORD", '"station"'))
    assert (plain["failed"], node.evalstand("rescore", plain["id"]).code) == (1, 0)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("scorer: []", "a.eval.ts:5 TypeError: evaluate() has no option `scorer`"),
        ("gate: { treshold: 1 }", "`gate` is not valid: unknown field `treshold`"),
        ("repeat: 1.5", "`repeat` is not valid"),
        ("cases: [{ question: 1 }]", "case 1 has no `input`"),
        ("cases: undefined", "`cases` must be a list"),
        ("cases: []", "has no cases"),
        ("scorers: []", "has no scorers"),
        ("scorers: [s.length({ maxi: 1 })]", "no setting `maxi`"),
        ("scorers: [s.contains('x')]", "need their names; write contains({"),
        ("scorers: [s.regexMatch(/x/)]", "`pattern` holds a `RegExp`"),
        ("scorers: ['exact']", "a scorer is a function or a built-in one"),
        ("scorers: [{ name: 'n', description: 'd' }]", "not { name: 'n', description: 'd' }"),
        ("cases: new Array(2).map(() => ({ input: 1 }))", "case 1 has no `input`"),
        ("cases: [{ input: 1, metadata: 'hard' }]", "`metadata` of case 1 must be a plain object"),
        ("task: async function* () {}", "`AsyncGenerator`"),
        ("cases: 'rows.csv'", 'dataset(path, { input: "'),
        ("task: () => trace('t', { costUsd: -1 }, () => 'a')", "`costUsd` must be 0 or more"),
    ],
)
def test_a_faulty_eval_is_not_measured_and_says_why(node, options, words):
    node.write("rows.csv", "Alpha,Beta\n1,2\n")
    node.eval(
        f'evaluate({{ name: "a", cases: named("a"), task: (it) => it, scorers: [s.exact], {options} }});'
    )
    done = node.evalstand("run")
    assert done.code == 2 and words in " ".join(done.text.split()), done


def test_a_missing_node_a_missing_package_and_another_release_are_refused(node):
    node.eval("")
    done = node.evalstand("run", env={"PATH": ""})
    assert done.code == 4 and "need Node 20" in done.text, done
    (node.path / "node_modules/evalstand").unlink()
    done = node.evalstand("run")
    assert done.code == 4 and "a.eval.ts needs the npm package" in done.text, done
    node.write("node_modules/evalstand/package.json", '{"version": "0.0.1"}')
    done = node.evalstand("run")
    assert done.code == 4 and "release 0.0.1" in done.text, done


def test_types_flow_from_the_cases_to_the_task_and_the_scorers(node):
    node.install("@types/node")
    start = 'name: "a", cases: [{ input: 1, expected: "1" }], fixture: () => [1], task: async (n) => n + 1'
    faults = [
        "scorers: [({ output }) => output.length > 0]",
        "scorers: [({ expected }) => expected * 2]",
        "scorers: [({ fixture }) => fixture.size]",
        "scorers: [({ input }) => String(input)]",
        "scorers: [s.closeTo({ pick: 'first' })]",
        "scorers: [s.regexMatch]",
        "scorers: [s.eachTurn(s.exact)]",
        "gate: { treshold: 1 }",
    ]
    node.eval("".join(f"// @ts-expect-error\nevaluate({{ {start}, {it} }});\n" for it in faults), "b.eval.ts")
    node.eval(f"evaluate({{ {start} }});", "c.eval.ts")
    node.eval("""
        evaluate({
          name: "a", cases: [{ input: { n: 1 }, expected: 2, scorers: [s.exact] }],
          variants: { v: { factor: 2 } },
          async *fixture() { yield { sold: [1] }; },
          task: async (input, { factor, fixture }) => input.n * factor + fixture.sold.length,
          scorers: [s.closeTo({ pick: "last" }), s.not(s.exact), s.required(({ input }) => input.n > 0),
                    ({ output, expected }) => output.toFixed() > expected.toFixed()],
        });
        // @ts-expect-error
        evaluate({ name: "b", cases: [{ input: 1 }], task: (input: string) => input });
        evaluate({ name: "c", cases: dataset("a.csv"), task: (it) => it.trim(),
                   scorers: [({ output }) => output.length], columns: { n: ({ output }) => output.length } });
        evaluate({ name: "d", cases: async () => named("a"), fixture: () => 1,
          task: conversation((_, { message, fixture }) => message + fixture.toFixed()),
          scorers: [s.eachTurn(({ output }) => output.startsWith("a")), s.lastTurn(s.judge({ votes: 3 }))] });
        export const reply: Promise<string> = trace("a", async () => (await llm.call("m", "Hi")).text);
    """)
    shutil.copytree(ROOT / "examples/typescript", node.path / "shop")
    node.evalstand("init", "--typescript")
    options = {"strict": True, "noEmit": True, "module": "preserve", "target": "es2022", "types": ["node"]}
    node.write("tsconfig.json", json.dumps({"compilerOptions": options}))
    done = node.project.call("node", PACKAGE / "node_modules/typescript/bin/tsc")
    assert done.code == 0, done


@needs_tmux
def test_watch_runs_again_when_an_imported_file_changes(node):
    node.write("app.ts", 'export const answer = () => "wrong";')
    node.eval("""
        import { answer } from "./app";
        evaluate({ name: "a", cases: named("right"), task: answer, scorers: [s.exact] });
    """)
    with Terminal(node.project, "watch") as terminal:
        terminal.wait("pass 1", "Failed", "wrong")
        node.write("app.ts", 'export const answer = () => "right";')
        terminal.wait("pass 2 · app.ts changed", "Passed")


def test_the_packed_packages_score_gsm8k_with_no_python(node, project, public_data, tmp_path_factory):
    packed = tmp_path_factory.mktemp("packed")
    (node.path / "node_modules/evalstand").unlink()
    node.write("package.json", "{}")
    for command in (
        ["npm", "pack", "--ignore-scripts", "--pack-destination", packed, PACKAGE],
        ["node", PACKAGE / "scripts/pack-binary.mjs", BINARY, packed],
    ):
        assert project.call(*command, timeout=600).code == 0
    assert project.call("npm", "install", "--no-audit", *packed.iterdir(), timeout=600).code == 0
    node.eval("""
        import { readFileSync } from "node:fs";
        const rows = readFileSync(process.env.DATA, "utf8").trim().split("\\n").map((it) => JSON.parse(it));
        evaluate({
          name: "gsm8k", cases: rows.map((row, input) => ({ input, expected: row.ground_truth })),
          variants: { verified: { model: "175b_verification" }, tuned: { model: "175b_finetuning" } },
          task: (n, { model }) => rows[n][model].solution, scorers: [s.closeTo({ pick: "last" })],
        });
    """)
    for program in "node", "npx", "sh":
        (packed / program).symlink_to(shutil.which(program))
    env = {"PATH": str(packed), "DATA": str(public_data / "gsm8k/solutions.jsonl")}
    done = project.call(packed / "npx", "--no", "evalstand", "run", "--output", "json", env=env)
    assert (done.code, [(it["passed"], it["total"]) for it in done.json["runs"]]) == (
        1,
        [(742, 1319), (458, 1319)],
    )


def test_the_launcher_hands_on_the_exit_code_or_names_the_missing_package(node, project):
    node.eval('evaluate({ name: "a", cases: named("a"), task: () => "b", scorers: [s.exact] });')
    launch = ["node", PACKAGE / "dist/command.js", "run"]
    assert project.call(*launch, env={"EVALSTAND_BINARY": str(BINARY)}).code == 1
    done = project.call(*launch)
    assert done.code == 4 and "@evalstand/cli-" in done.err, done
    for wrong in node.path, node.path / "a.eval.ts", node.path / "missing":
        done = project.call(*launch, env={"EVALSTAND_BINARY": str(wrong)})
        assert done.code == 4 and "cannot start" in done.err, done
