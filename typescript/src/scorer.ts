/** What a scorer is, and how it is described to the engine. */
import { inspect } from "node:util";
import { isPlain, snakeKeys } from "./json.js";
import type { Awaitable, TaskTrace } from "./types.js";

/** One input of an eval. Any other field, such as `category`, counts as metadata. */
export interface Case<Input = unknown, Expected = unknown> {
  id?: string | number;
  input: Input;
  expected?: Expected;
  category?: string;
  metadata?: Record<string, unknown>;
  /** They apply after those of the eval. */
  scorers?: readonly Scorer<never, NoInfer<Expected>, NoInfer<Input>, never>[];
}

export interface Score {
  /** The scorer's own by default. */
  name?: string;
  /** From 0 (worst) to 1 (best). A verdict alone is worth 1 or 0. */
  value?: number;
  passed?: boolean;
  reason?: string;
  /** Why there is no value. */
  error?: string;
  skipped?: boolean;
  metadata?: Record<string, unknown>;
}

export const Score = {
  /** The scorer does not apply to this case, which is left out of its mean. */
  skip: (reason: string): Score => ({ skipped: true, reason }),
};

export interface ScorerArguments<Output = unknown, Expected = unknown, Input = unknown, Fixture = unknown> {
  output: Output;
  expected: Expected;
  input: Input;
  metadata: Record<string, unknown>;
  case: { id: string; input: Input; expected: Expected; metadata: Record<string, unknown> };
  trace: TaskTrace;
  fixture: Fixture;
}

export type ScoreFunction<O, E, I, F> = (
  given: ScorerArguments<O, E, I, F>,
) => Awaitable<boolean | number | Score | Score[]>;
type Wrapper = "not" | "each_turn" | "last_turn" | { required: number };

/** A built-in scorer, or any scorer with something around it. */
export interface Described {
  readonly description: {
    name: string;
    settings?: object;
    wrappers: Wrapper[];
    call?: ScoreFunction<never, never, never, never>;
  };
}

/** A built-in scorer, or a function whose name is that of its scores. */
export type Scorer<Output = unknown, Expected = unknown, Input = unknown, Fixture = unknown> =
  Described | ScoreFunction<Output, Expected, Input, Fixture>;

export type Texts = string | readonly string[];
type Rubric = string | { name: string; [field: string]: unknown };
export type Rubrics = Rubric | readonly Rubric[];

export function describe(scorer: Scorer<never, never, never, never>): Described["description"] {
  // Other libraries' scorers have a description too, which is text.
  if (Object(scorer).description?.wrappers) return (scorer as Described).description;
  if (typeof scorer !== "function") {
    throw new TypeError(`a scorer is a function or a built-in one, not ${inspect(scorer, { depth: 0 })}`);
  }
  return { name: scorer.name || "scorer", wrappers: [], call: scorer };
}

/** The result is a function, since TypeScript then infers its types after those of the cases. */
export function around(scorer: Scorer<never, never, never, never>, wrapper: Wrapper): (() => never) & Described {
  const inner = describe(scorer);
  const refuse = () => {
    throw new TypeError(`a wrapper around ${inner.name} scores only in an eval; list it among the scorers`);
  };
  return Object.assign(refuse, { description: { ...inner, wrappers: [...inner.wrappers, wrapper] } });
}

/** Makes a scorer from its positional settings, and then the rest. Uncalled, it has its defaults. */
export function builtIn<First extends unknown[], Settings>(name: string, positional: string[]) {
  const make = (...given: unknown[]): Described => {
    const first = isPlain(given[0]) ? [] : given.splice(0, positional.length);
    if (given.length > 1 || !isPlain(given[0] ?? {})) {
      throw new TypeError(`the settings of ${name} need their names; write ${name}({ setting: value })`);
    }
    const named = Object.fromEntries(first.map((value, at) => [positional[at], value]));
    return { description: { name, settings: { ...named, ...snakeKeys(given[0] ?? {}) }, wrappers: [] } };
  };
  type Make = (...given: [...First, settings?: Settings]) => Described;
  return Object.assign(make, make()) as unknown as [] extends First ? Make & Described : Make;
}
