/** The steps of a result: its fixture, its task, its scorers and its columns. */
import { BOTS } from "../conversation.js";
import { camelKeys, copy, headline, snapshot } from "../json.js";
import { type Case, describe, type ScorerArguments } from "../scorer.js";
import type { Message, TaskTrace } from "../types.js";
import type { Call } from "./calls.js";
import type { Declared } from "./evals.js";
import { Explained } from "./failure.js";

export interface Step {
  kind: "call";
  ticket: number;
  eval: string;
  step: keyof typeof STEPS;
  index: number;
  id: string;
  position: number;
  case?: Case;
  texts?: [path: string[], text: string][];
  turn?: { messages: Message[] };
  fixture?: number;
  held?: number;
  output?: unknown;
  trace: Record<keyof TaskTrace, unknown[] | { error: string }>;
  result?: object;
}

/** Outputs and fixtures, by the tickets of the calls that made them. */
export const held = new Map<number, { value: unknown; tearDown?: () => unknown }>();

export async function release(ticket: number | undefined): Promise<void> {
  const kept = held.get(ticket ?? -1);
  held.delete(ticket ?? -1);
  await kept?.tearDown?.();
}

function replaced(value: unknown, [key, ...rest]: string[], text: string): unknown {
  if (key === undefined) {
    if (typeof value === "string") return text;
    throw new Explained("not measured: --vary changes only the text in strings, lists and plain objects");
  }
  const own = Array.isArray(value) ? [...value] : Object.assign(Object.create(Object.getPrototypeOf(value)), value);
  return Object.assign(own, { [key]: replaced(own[key], rest, text) });
}

function caseOf({ cases }: Declared, step: Step): ScorerArguments["case"] {
  const { input, expected, metadata = {} } = step.case ?? (cases[step.position] as Case);
  const varied = step.texts?.reduce((value, [path, text]) => replaced(value, path, text), input) ?? input;
  return { id: step.id, input: copy(varied), expected: copy(expected), metadata: copy(metadata) };
}

/** A class, since an object with getters of its own is slow to make. */
class Given implements ScorerArguments {
  readonly #step: Step;
  output: unknown;
  expected: unknown;
  input: unknown;
  metadata: Record<string, unknown>;
  case: ScorerArguments["case"];

  constructor(declared: Declared, step: Step) {
    this.#step = step;
    this.case = caseOf(declared, step);
    ({ expected: this.expected, input: this.input, metadata: this.metadata } = this.case);
    this.output = step.held === undefined ? (step.output ?? null) : held.get(step.held)?.value;
  }

  get fixture(): unknown {
    const kept = held.get(this.#step.fixture ?? -1);
    if (kept) return kept.value;
    throw new Explained("not measured: this scorer needs a fixture, which lives only while a result is made");
  }

  get trace(): TaskTrace {
    const trace = {};
    for (const [name, part] of Object.entries(this.#step.trace)) {
      const get = () => {
        if (!Array.isArray(part)) throw new Explained(part.error);
        return name === "passages" ? part : part.map(camelKeys);
      };
      Object.defineProperty(trace, name, { get, enumerable: true });
    }
    return trace as TaskTrace;
  }
}

export const STEPS = {
  async set_up(declared: Declared, step: Step, call: Call): Promise<object> {
    const made = await declared.options.fixture?.(caseOf(declared, step));
    const owner = Object(made);
    if (/Generator$/.test(owner[Symbol.toStringTag])) {
      const { value, done } = await owner.next();
      if (done) throw new Explained("its generator ended without a `yield`");
      held.set(call.ticket, { value, tearDown: () => owner.next() });
    } else {
      const tearDown = () => (owner[Symbol.asyncDispose] ?? owner[Symbol.dispose])?.call(owner);
      held.set(call.ticket, { value: made, tearDown });
    }
    if (call.isOver) await release(call.ticket);
    return {};
  },

  async task(declared: Declared, step: Step, call: Call): Promise<object> {
    const [{ task, variants = {} }, { input }] = [declared.options, caseOf(declared, step)];
    const context = { fixture: held.get(step.fixture ?? -1)?.value, ...Object.values(variants)[step.index] };
    const [began, notes] = [performance.now(), { converted: false }];
    const output = await (step.turn
      ? BOTS.get(task)?.bot(step.turn.messages, { ...context, ...camelKeys(step.turn), input } as never)
      : task(input, context));
    const [latency_ms, value] = [performance.now() - began, snapshot(output, notes)];
    if (notes.converted && !call.isOver) held.set(call.ticket, { value: output });
    return { value, converted: notes.converted || undefined, latency_ms };
  },

  async scorer(declared: Declared, step: Step): Promise<object> {
    const { scorers = [], metrics = [] } = declared.options;
    // An eval with a metric and no scorers is given one.
    const own = step.index - (scorers.length || Math.min(metrics.length, 1));
    const { call, wrappers } = describe(
      (scorers[step.index] ?? declared.cases[step.position]?.scorers?.[own]) as never,
    );
    const turns = wrappers.findIndex((it) => it === "each_turn" || it === "last_turn");
    const negations = wrappers.filter((it, at) => it === "not" && (turns < 0 || at < turns)).length;
    return { value: snapshot(await call?.(new Given(declared, step) as never)), negations };
  },

  async columns(declared: Declared, step: Step): Promise<object> {
    const [given, cells] = [Object.assign(new Given(declared, step), camelKeys(step.result)), new Map()];
    for (const [title, column] of Object.entries(declared.options.columns ?? {})) {
      cells.set(title, await (async () => column(given as never))().catch((error) => `<${headline(error)}>`));
    }
    return { value: snapshot(cells) };
  },

  async tear_down(_: Declared, step: Step): Promise<object> {
    await release(step.fixture);
    return {};
  },
};
