// Counts, dates and the labels of axes. Every measured figure comes as text, in the `shown` of its object.

export const UNKNOWN = "–";

export const whole = (value) => value?.toLocaleString("en") ?? UNKNOWN;
export const count = (amount, noun) => `${whole(amount)} ${noun}${amount === 1 ? "" : "s"}`;
export const tick = (value) => String(Number(value.toFixed(3)));
export const dollarTick = (amount) => `$${amount.toLocaleString("en", { maximumSignificantDigits: 3 })}`;

export const day = (time) => new Date(time).toLocaleDateString(undefined, { month: "short", day: "numeric" });
export const clock = (time) => new Date(time).toLocaleTimeString(undefined, { timeStyle: "short", hourCycle: "h23" });
export function moment(time) {
  const year = new Date(time).getFullYear();
  return `${day(time)}${year === new Date().getFullYear() ? "" : ` ${year}`}, ${clock(time)}`;
}

export const commit = (run) => (run.commit ? run.commit.slice(0, 7) + (run.dirty ? "+" : "") : null);
export const asText = (value, indent) => (typeof value === "string" ? value : JSON.stringify(value, null, indent));

/** Where a scorer's value from 0 to 1 lies on its rubric's scale, if it has one. */
export function onScale(scorer, value) {
  const [low, high] = scorer?.rating?.scale ?? [0, 1];
  return low + value * (high - low);
}

const NOT_MEASURED = { shown: { mean: UNKNOWN, ci95: UNKNOWN, suffix: "" } };

/** The pass rate and each scorer of some runs or groups, each with a way to read it from one of them. */
export function measuresOf(groups) {
  const names = [...new Set(groups.flatMap((group) => Object.keys(group.scorers)))];
  const scorers = names.map((name) => ({ name, scorer: name, of: (it) => own(it.scorers, name) ?? NOT_MEASURED }));
  const rate = (it) => ({ mean: it.pass_rate, ci95: it.pass_rate_ci95 });
  const of = (it) => ({ ...rate(it), shown: { ...rate(it.shown), suffix: "" } });
  return groups.some((group) => group.pass_rate !== null) ? [{ name: "Pass rate", of }, ...scorers] : scorers;
}

/** Users name the keys, and one may be `constructor`. */
export const own = (object, key) => (object && Object.hasOwn(object, key) ? object[key] : undefined);

/** Runs stand side by side with their cache hits at the first price. */
export const costTitle = (runs) => (runs.some((run) => run.usage.cached_calls > 0) ? "Uncached cost" : "Cost");
