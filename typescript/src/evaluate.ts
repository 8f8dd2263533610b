/** Declares evals. */
import type { Gate } from "./catalog.js";
import { link } from "./link.js";
import type { Case, Score, Scorer, ScorerArguments } from "./scorer.js";
import type { Awaitable, Task } from "./types.js";

/** How to read a file of cases. A column may be a dotted path, such as `inputs.question`. */
export interface DatasetSettings {
  id?: string;
  input?: string;
  expected?: string;
  /** Keeps only the cases of this category. */
  category?: string;
  /** The encoding of a text file that is not UTF-8. */
  encoding?: string;
  /** The name of every column of a table that has no header. */
  columns?: string[];
}

export class Dataset<Input = unknown, Expected = unknown> {
  /** Only carries the types. */
  declare readonly row?: { input: Input; expected: Expected };
  constructor(readonly settings: DatasetSettings & { file: string }) {}
}

/** The cases in a file, whose path starts from the eval file. The types are your word for what it holds. */
export function dataset<Input = string, Expected = unknown>(file: string, settings: DatasetSettings = {}) {
  return new Dataset<Input, Expected>({ ...settings, file });
}

export type Cases<I, E> =
  readonly Case<I, E>[] | Dataset<I, E> | string | Iterable<Case<I, E>> | AsyncIterable<Case<I, E>>;

type Column<O, E, I, F> = (
  result: ScorerArguments<O, E, I, F> & { scores: Score[]; latencyMs: number | null },
) => unknown;

export interface Eval<Input, Output, Expected, Fixture, Variant> {
  /** The eval's key in history. */
  name: string;
  /** A list, a dataset, a file's path, or a function that returns one of those. */
  cases: Cases<Input, Expected> | (() => Awaitable<Cases<Input, Expected>>);
  /** Makes a fresh value for each result. A generator yields it, and tears it down after the `yield`. */
  fixture?: (given: Case<Input, Expected>) => Generator<Fixture> | AsyncGenerator<Fixture> | Awaitable<Fixture>;
  /** A run for each name, whose fields the task is given. */
  variants?: Record<string, Variant>;
  task: Task<Input, Output, NoInfer<Fixture>, NoInfer<Variant>>;
  scorers?: readonly Scorer<NoInfer<Output>, NoInfer<Expected>, NoInfer<Input>, NoInfer<Fixture>>[];
  /** Figures of each whole run, from `evalstand/metrics`. An eval with one needs no scorer. */
  metrics?: readonly "classification"[];
  /** How many results each case gets. */
  repeat?: number;
  /** Functions of a result, by the title of their column. */
  columns?: Record<string, Column<NoInfer<Output>, NoInfer<Expected>, NoInfer<Input>, NoInfer<Fixture>>>;
  gate?: Gate;
  /** Stored with each run, and shown in history. */
  metadata?: Record<string, unknown>;
}

export type AnyEval = Eval<unknown, unknown, unknown, unknown, object>;

const OPTIONS = "name cases task scorers fixture variants metrics repeat columns gate metadata".split(" ");

/** Declares an eval. Nothing is loaded or run until it is selected. */
export function evaluate<Input = string, Output = unknown, Expected = unknown, Fixture = undefined, Variant = object>(
  options: Eval<Input, Output, Expected, Fixture, Variant>,
): void {
  const { name, task, scorers = [] } = options;
  const unknown = Object.keys(options).find((key) => !OPTIONS.includes(key));
  if (typeof name !== "string" || !name.trim())
    throw new TypeError("an eval needs a name, which is its key in history");
  if (unknown) throw new TypeError(`evaluate() has no option \`${unknown}\`; there are: ${OPTIONS.join(", ")}`);
  if (typeof task !== "function") throw new TypeError(`the task of \`${name}\` must be a function`);
  if (!Array.isArray(scorers)) throw new TypeError(`the scorers of \`${name}\` must be a list, as in [exact()]`);
  link("evaluate()").declare(options as unknown as AnyEval);
}
