/** Spans in a result's trace tree. */
import { headline, snakeKeys, snapshot } from "./json.js";
import { current, link } from "./link.js";
import type { SpanKind } from "./types.js";

/** Give `model` and what follows it only for a model call that evalstand does not see by itself. */
export interface Span {
  kind?: SpanKind;
  input?: unknown;
  /** What the function returns, unless this is set. */
  output?: unknown;
  attributes?: Record<string, unknown>;
  model?: string;
  inputTokens?: number;
  outputTokens?: number;
  costUsd?: number;
}

let lastId = 0;

/** Calls `work`, which may be async, inside a span whose fields it may set. Outside an eval it only calls it. */
export function trace<T>(name: string, work: (span: Span) => T): T;
export function trace<T>(name: string, fields: Span, work: (span: Span) => T): T;
export function trace(name: string, ...rest: unknown[]): unknown {
  const [work, span] = [rest.pop(), { ...(rest[0] as Span) }];
  if (typeof work !== "function") throw new TypeError('trace takes a function, as in trace("search", () => search())');
  const outer = current.getStore();
  if (!outer) return work(span);
  const [{ tell }, inner, given, input] = [
    link("trace()"),
    { ...outer, id: --lastId },
    span.input,
    snapshot(span.input),
  ];
  tell({ open: { id: inner.id, span: snapshot({ name, kind: span.kind, input }) } });
  const began = performance.now();
  const close = (ending: object) => {
    const duration_ms = Math.round((performance.now() - began) * 1e3) / 1e3;
    const fields = { ...ending, ...snakeKeys(span), input: span.input === given ? input : span.input };
    current.run(inner, tell, { close: snapshot({ ...fields, name, duration_ms }) });
  };
  const succeed = (output: unknown) => {
    close({ output });
    return output;
  };
  const fail = (error: unknown) => {
    close({ error: headline(error) });
    throw error;
  };
  try {
    const returned = current.run(inner, () => work(span));
    return typeof returned?.then === "function"
      ? current.run(inner, () => returned.then(succeed, fail))
      : succeed(returned);
  } catch (error) {
    return fail(error);
  }
}
