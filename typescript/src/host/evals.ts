/** Imports eval files, and describes their evals and cases to the engine. */
import { realpathSync } from "node:fs";
import { dirname } from "node:path";
import { createJiti } from "jiti";
import { BOTS } from "../conversation.js";
import { type AnyEval, Dataset } from "../evaluate.js";
import * as index from "../index.js";
import { isPlain, snakeKeys, snapshot } from "../json.js";
import { type Case, describe } from "../scorer.js";
import * as builtIn from "../scorers.js";
import { Explained, ownFrames } from "./failure.js";
import { cacheFolder } from "./pipe.js";

export interface Declared {
  options: AnyEval;
  file: string;
  line?: number;
  cases: Case[];
}

const declared: Declared[] = [];
/** By name, the evals of the files that the engine has asked for. */
export const evals = new Map<string, Declared>();
const imported = new Set<string>();
/** One for each folder, which may have path aliases of its own. They share their modules. */
const loaders = new Map<string, ReturnType<typeof createJiti>>();
/** Handing our own modules over spares Node its loader of ES modules, which is slow to start. */
const virtualModules = { evalstand: index, "evalstand/scorers": builtIn };
let importing: string | undefined;

/** An eval belongs to the eval file whose top level made the call, which another eval file may have imported. */
export function declare(options: object): void {
  const frames = ownFrames(new Error());
  const file = frames.find((it) => !it.name && /[._]eval\.[cm]?[jt]s$/.test(it.file))?.file ?? importing;
  if (!file || !importing || imported.has(file)) {
    throw new Error("evaluate() came after its file had loaded; call it at the top level, and `await` what it needs");
  }
  declared.push({ options: options as AnyEval, file, line: frames.find((it) => it.file === file)?.line, cases: [] });
}

export async function importFile(given: string): Promise<object[]> {
  const file = realpathSync(given);
  const loader =
    loaders.get(dirname(file)) ??
    createJiti(file, { fsCache: cacheFolder || false, tsconfigPaths: true, virtualModules });
  loaders.set(dirname(file), loader);
  importing = file;
  await loader.import(file);
  imported.add(file);
  const own = declared.filter((it) => it.file === file);
  for (const it of own) evals.set(it.options.name, it);
  return own.map((it) => ({ name: it.options.name, line: it.line }));
}

/** The loader turns an imported `f` into `(0, _file.f)` or `_file.f`, which would change when code moves. */
function codeOf(call: unknown): string {
  return String(call).replace(/\(0, _\w+\.(?!default\b)(\w+)\)|(?<![.\w$])_\w+\.(?!default\b)/g, "$1");
}

function described(scorers: Case["scorers"]): object[] | undefined {
  return scorers?.map(describe).map(({ call, ...rest }) => ({ ...rest, code: call && codeOf(call) }));
}

async function listed(source: unknown): Promise<Case[]> {
  if (!(Symbol.iterator in Object(source) || Symbol.asyncIterator in Object(source))) {
    throw new Explained("`cases` must be a list, a dataset, a file's path, or a function that returns one of those");
  }
  const items = Array.isArray(source) ? source : [];
  if (items !== source) for await (const item of source as AsyncIterable<unknown>) items.push(item);
  return Array.from(items, (item, at) => {
    if (item?.input === undefined) throw new Explained(`case ${at + 1} has no \`input\`; write it as { input: ... }`);
    const { id, input, expected, metadata, scorers, ...others } = item;
    if (!isPlain(metadata ?? {})) throw new Explained(`the \`metadata\` of case ${at + 1} must be a plain object`);
    return { id, input, expected, scorers, metadata: Object.assign(others, metadata) };
  });
}

export async function load(it: Declared): Promise<object> {
  const { cases, task, scorers, variants = {}, fixture, columns, gate, metrics, repeat, metadata } = it.options;
  if (!isPlain(variants) || !Object.values(variants).every(isPlain)) {
    throw new Explained("`variants` must be objects by name, as in { v1: { prompt } }");
  }
  const source = await (typeof cases === "function" ? cases() : cases);
  const dataset = typeof source === "string" ? { file: source } : source instanceof Dataset ? source.settings : null;
  if (!dataset) it.cases = await listed(source);
  const bot = BOTS.get(task)?.settings;
  const options = {
    ...{ dataset, metrics, repeat, metadata, scorers: described(scorers), variants: Object.keys(variants) },
    ...{ fixture: Boolean(fixture), columns: Boolean(columns), gate: isPlain(gate) ? snakeKeys(gate) : gate },
    conversation: bot && snakeKeys({ ...bot, userParams: snakeKeys(bot.userParams ?? {}) }),
  };
  const converted: number[] = [];
  const data = it.cases.map(({ id, input, expected, metadata, scorers }, at) => {
    const notes = { converted: false };
    // What is left out costs nothing on either side of the pipe.
    const fields = {
      id: snapshot(id) ?? undefined,
      input: snapshot(input, notes),
      expected: snapshot(expected),
      metadata: Object.keys(metadata ?? {}).length > 0 ? snapshot(metadata) : undefined,
      scorers: scorers && snapshot(described(scorers)),
    };
    if (notes.converted) converted.push(at);
    return fields;
  });
  return { ...(snapshot(options) as object), cases: data, converted };
}
