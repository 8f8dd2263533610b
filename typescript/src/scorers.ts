/** The built-in scorers, and what can stand around any scorer. */
import { around, type ScoreFunction, type Scorer } from "./scorer.js";
import type { Message } from "./types.js";

export * from "./catalog.js";

/** Passes what `scorer` fails. An error stays an error, and a value becomes 1 minus itself. */
export function not<O, E, I, F>(scorer: Scorer<O, E, I, F>): ScoreFunction<O, E, I, F> {
  return around(scorer, "not");
}

/** Makes `scorer` a check: it runs first, and when it fails no judge is called. */
export function required<O, E, I, F>(scorer: Scorer<O, E, I, F>, { threshold = 1 } = {}): ScoreFunction<O, E, I, F> {
  return around(scorer, { required: threshold });
}

/** Applies `scorer` to the text of each of the assistant's turns. The worst turn decides, and is named. */
export function eachTurn<E, I, F>(scorer: Scorer<string, E, I, F>): ScoreFunction<Message[], E, I, F> {
  return around(scorer, "each_turn");
}

/** Applies `scorer` to the text of the assistant's last turn. */
export function lastTurn<E, I, F>(scorer: Scorer<string, E, I, F>): ScoreFunction<Message[], E, I, F> {
  return around(scorer, "last_turn");
}

export { eachTurn as each_turn, lastTurn as last_turn };
