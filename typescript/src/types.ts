/** What the engine gives to a user's code. Whatever is unknown is `null`, never 0. */

export type Awaitable<T> = T | PromiseLike<T>;

/** The function under test. `context` has the fields of the variant, and the fixture. */
export type Task<Input, Output, Fixture, Variant> = (
  input: Input,
  context: Variant & { fixture: Fixture },
) => Awaitable<Output>;

/** A chat message in OpenAI's form. */
export interface Message {
  role: string;
  content?: unknown;
  [field: string]: unknown;
}

export type SpanKind = "model" | "tool" | "retrieval" | "agent" | "span";

export interface ModelCall {
  model: string | null;
  inputTokens: number | null;
  outputTokens: number | null;
  cachedInputTokens: number | null;
  reasoningTokens: number | null;
  costUsd: number | null;
  cached: boolean;
  finishReason: string | null;
  toolCalls: { id: string; name: string; arguments: unknown }[];
}

export interface RecordedSpan extends ModelCall {
  id: string;
  parentId: string | null;
  name: string;
  kind: SpanKind;
  input: unknown;
  output: unknown;
  error: string | null;
  durationMs: number | null;
  attributes?: Record<string, unknown>;
}

/** One use of a tool. */
export interface Tool {
  id: string | null;
  name: string;
  arguments: unknown;
  result: unknown;
  error: string | null;
}

/** What a task did. Reading a part that is not known makes the score "not measured". */
export interface TaskTrace {
  readonly spans: RecordedSpan[];
  readonly calls: RecordedSpan[];
  readonly tools: Tool[];
  readonly passages: string[];
}
