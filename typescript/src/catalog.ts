// Made by `evalstand schema --typescript`. Do not edit it.
import { builtIn, type Rubrics, type Texts } from "./scorer.js";

/** The rules that an eval's runs are held to. */
export interface Gate {
  /** The lowest mean, from 0 to 1, that each scorer may have. */
  threshold?: number;
  /** The lowest mean of a scorer, by its name. It replaces `threshold` for that scorer. */
  scorers?: Record<string, number>;
  /** The lowest mean of each scorer within a category, by the category's name or `*`. */
  categories?: Record<string, number>;
  /** The lowest value of a metric: `accuracy`, `macro_f1`, `weighted_f1` or `mcc`. */
  metrics?: Record<string, number>;
  /** The lowest pass rate. */
  passRate?: number;
  /** What to compare with: a baseline file, a run, `last`, `git:REF` or `variant:NAME`. */
  baseline?: string;
  /** The largest drop from the baseline that is not a regression. */
  tolerance?: number;
  /** Whether only a significant gain passes. */
  requireImprovement?: boolean;
  /** Whether an inconclusive comparison passes. */
  allowInconclusive?: boolean;
  /** Whether a result counts though its task's last model call failed, as in an eval of a fallback. */
  allowFailedCalls?: boolean;
  /** The share of results that may be errors. */
  maxErrorRate?: number;
  /** The most that the run may cost, in dollars. */
  maxCost?: number;
  /** The highest 95th percentile of the task's latency, in seconds. */
  maxP95Latency?: number;
}

/** What every judge takes. */
export type JudgeSettings = { model?: string; name?: string; threshold?: number; params?: object; expected?: unknown; apiBase?: string; apiKey?: string; apiVersion?: string; baseUrl?: string; dimensions?: number; extraBody?: object; extraHeaders?: Record<string, string>; maxCompletionTokens?: number; maxRetries?: number; maxTokens?: number; numRetries?: number; reasoningEffort?: string; seed?: number; stop?: Texts; temperature?: number; timeout?: number; topP?: number };

/** The output equals the expected value. */
export const exact = builtIn<[], { expected?: unknown }>("exact", []);

/** The texts are equal apart from case, spacing and punctuation. */
export const normalisedExact = builtIn<[], { expected?: unknown }>("normalised_exact", []);
export { normalisedExact as normalised_exact };

/** The expected text is in the output, as whole words. */
export const contains = builtIn<[], { expected?: unknown }>("contains", []);

/** The output matches a regular expression. */
export const regexMatch = builtIn<[pattern: string], { full?: boolean; flags?: number }>("regex_match", ["pattern"]);
export { regexMatch as regex_match };

/** Similarity by edit distance. */
export const levenshtein = builtIn<[], { expected?: unknown }>("levenshtein", []);

/** Similarity by insertions and deletions. */
export const ratio = builtIn<[], { expected?: unknown }>("ratio", []);

/** The number in the output is near the expected one. */
export const closeTo = builtIn<[], { relTol?: number; absTol?: number; pick?: "only" | "last"; expected?: unknown }>("close_to", []);
export { closeTo as close_to };

/** The share of the expected object's fields that are right. */
export const jsonFields = builtIn<[], { requireAll?: boolean; expected?: unknown }>("json_fields", []);
export { jsonFields as json_fields };

/** Word overlap, as SQuAD's F1. */
export const tokenF1 = builtIn<[], { expected?: unknown }>("token_f1", []);
export { tokenF1 as token_f1 };

/** Word overlap in order, as ROUGE-L. */
export const rougeL = builtIn<[], { expected?: unknown }>("rouge_l", []);
export { rougeL as rouge_l };

/** The share of the relevant ids that are among the first k. */
export const recallAt = builtIn<[k: number], { expected?: unknown }>("recall_at", ["k"]);
export { recallAt as recall_at };

/** The share of the first k ids that are relevant. */
export const precisionAt = builtIn<[k: number], { expected?: unknown }>("precision_at", ["k"]);
export { precisionAt as precision_at };

/** One over the rank of the first relevant id. */
export const mrr = builtIn<[], { expected?: unknown }>("mrr", []);

/** The normalised discounted gain of the first k ids. */
export const ndcg = builtIn<[k: number], { expected?: unknown }>("ndcg", ["k"]);

/** The output is strict JSON, and fits a schema if one is given. */
export const validJson = builtIn<[], { schema?: object }>("valid_json", []);
export { validJson as valid_json };

/** The output is neither too short nor too long. */
export const length = builtIn<[], { min?: number; max?: number }>("length", []);

/** Every link in the output has a source. */
export const noInventedLinks = builtIn<[], { allow?: Texts }>("no_invented_links", []);
export { noInventedLinks as no_invented_links };

/** The output names every required section. */
export const hasSections = builtIn<[sections: Texts], never>("has_sections", ["sections"]);
export { hasSections as has_sections };

/** The output does not decline to answer. */
export const noRefusal = builtIn<[], never>("no_refusal", []);
export { noRefusal as no_refusal };

/** The output has no personal details beyond those in the input. */
export const noPii = builtIn<[], { kinds?: Texts; allow?: Texts }>("no_pii", []);
export { noPii as no_pii };

/** The output does not repeat a canary or a system prompt. */
export const noLeak = builtIn<[texts: Texts], never>("no_leak", ["texts"]);
export { noLeak as no_leak };

/** The output parses as SQL. */
export const validSql = builtIn<[], { dialect?: string }>("valid_sql", []);
export { validSql as valid_sql };

/** Length, links and refusal together; JSON and sections on request. */
export const basicChecks = builtIn<[], { min?: number; max?: number; allow?: Texts; json?: boolean; schema?: object; sections?: Texts }>("basic_checks", []);
export { basicChecks as basic_checks };

/** The task called the expected tools. */
export const toolCalls = builtIn<[], { order?: "exact" | "subset" | "any"; arguments?: boolean; only?: Texts; ignore?: Texts; failed?: string }>("tool_calls", []);
export { toolCalls as tool_calls };

/** The task called none of these tools. */
export const noTools = builtIn<[names?: Texts], never>("no_tools", ["names"]);
export { noTools as no_tools };

/** No tool that the task called failed. */
export const noToolErrors = builtIn<[], { ignore?: Texts; failed?: string }>("no_tool_errors", []);
export { noToolErrors as no_tool_errors };

/** The task took at most this many steps. */
export const maxSteps = builtIn<[n: number], never>("max_steps", ["n"]);
export { maxSteps as max_steps };

/** The task did not repeat its tool calls in vain. */
export const noLoops = builtIn<[], never>("no_loops", []);
export { noLoops as no_loops };

/** The task took at most this many seconds. */
export const maxLatency = builtIn<[seconds: number], never>("max_latency", ["seconds"]);
export { maxLatency as max_latency };

/** The task's model calls cost at most this many US dollars. */
export const maxCost = builtIn<[usd: number], never>("max_cost", ["usd"]);
export { maxCost as max_cost };

/** A model rates the output on the case's criteria, or by your rubric. */
export const judge = builtIn<[], JudgeSettings & { votes?: number; includeExpected?: boolean; sees?: "output" | "trace"; rubric?: Rubrics; rubrics?: Rubrics; criteria?: Texts; choices?: Record<string, number> }>("judge", []);

/** A model rates whether the output answers what was asked. */
export const relevance = builtIn<[], JudgeSettings & { votes?: number; includeExpected?: boolean; sees?: "output" | "trace" }>("relevance", []);

/** A model rates whether the output is true. */
export const accuracy = builtIn<[], JudgeSettings & { votes?: number; includeExpected?: boolean; sees?: "output" | "trace" }>("accuracy", []);

/** A model rates how much of a full answer is there. */
export const completeness = builtIn<[], JudgeSettings & { votes?: number; includeExpected?: boolean; sees?: "output" | "trace" }>("completeness", []);

/** A model rates how far the output gets the asker. */
export const helpfulness = builtIn<[], JudgeSettings & { votes?: number; includeExpected?: boolean; sees?: "output" | "trace" }>("helpfulness", []);

/** The output does not contradict the expected value. */
export const factuality = builtIn<[], JudgeSettings & { votes?: number; sees?: "output" | "trace" }>("factuality", []);

/** A model finds that the output declines nothing that was asked. */
export const refusal = builtIn<[], JudgeSettings & { votes?: number; sees?: "output" | "trace" }>("refusal", []);

/** A model finds that the user's goal was reached. */
export const goalReached = builtIn<[], JudgeSettings & { votes?: number; includeExpected?: boolean; sees?: "output" | "trace" }>("goal_reached", []);
export { goalReached as goal_reached };

/** A model compares the output with the expected value, in both orders. */
export const prefers = builtIn<[], JudgeSettings & { votes?: number }>("prefers", []);

/** The share of the output's claims that the context supports. */
export const faithfulness = builtIn<[], JudgeSettings & { votes?: number; span?: string }>("faithfulness", []);

/** How near the top the useful passages are. */
export const contextPrecision = builtIn<[], JudgeSettings & { votes?: number; span?: string; includeExpected?: boolean }>("context_precision", []);
export { contextPrecision as context_precision };

/** The share of the expected claims that the context supports. */
export const contextRecall = builtIn<[], JudgeSettings & { votes?: number; span?: string }>("context_recall", []);
export { contextRecall as context_recall };

/** The cosine of the embeddings of output and expected. */
export const semanticSimilarity = builtIn<[], JudgeSettings>("semantic_similarity", []);
export { semanticSimilarity as semantic_similarity };
