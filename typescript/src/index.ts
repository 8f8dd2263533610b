/** Test LLM applications as easily as you run unit tests. */
export type { Gate } from "./catalog.js";
export { type Bot, conversation } from "./conversation.js";
export { type Cases, type Dataset, dataset, type Eval, evaluate } from "./evaluate.js";
export * as llm from "./llm.js";
export { type Case, Score, type Scorer, type ScorerArguments } from "./scorer.js";
export { type Span, trace } from "./trace.js";
export type { Message, TaskTrace, Tool } from "./types.js";
