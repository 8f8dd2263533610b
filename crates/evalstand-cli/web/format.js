// How figures read. The server computes them; what it does not know is shown as a dash, never as 0.

export const UNKNOWN = "–";

const known = (show) => (value, more) => (value === null || value === undefined ? UNKNOWN : show(value, more));

/** An imperfect value never rounds to 0 or 1. */
const inside = (value) => (value > 1e-12 && value < 1 - 1e-12 ? Math.min(0.999, Math.max(0.001, value)) : value);

/** Rounds an exact half to the even digit, as the terminal does, so that both show the same figure. */
function rounded(value, digits) {
  const isHalf = Math.abs(value * 2 ** (digits + 1)) % 2 === 1;
  return (isHalf ? (2 * Math.round((value * 10 ** digits) / 2)) / 10 ** digits : value).toFixed(digits);
}

export const whole = known((value) => value.toLocaleString("en"));
export const count = (amount, noun) => `${whole(amount)} ${noun}${amount === 1 ? "" : "s"}`;
export const fixed = known((value) => rounded(value, 2).replace("-", "−"));
export const decimal = known((value) => rounded(inside(value), 3));
export const percent = known((share) => `${(100 * decimal(share)).toFixed(1)}%`);
export function signed(value, digits) {
  const size = rounded(Math.abs(value), digits);
  return Number(size) === 0 ? size : `${value > 0 ? "+" : "−"}${size}`;
}
export const pValue = (p) => (p < 0.001 ? "<0.001" : p.toFixed(3));

export const duration = known((ms) => {
  if (ms < 1000) return `${rounded(ms, ms < 10 ? 2 : 0)} ms`;
  return ms < 120_000 ? `${rounded(ms / 1e3, 1)} s` : `${rounded(ms / 6e4, 1)} min`;
});

export const dollars = known((amount) => {
  const digits = amount > 0 ? Math.min(10, Math.max(2, 1 - Math.floor(Math.log10(amount)))) : 2;
  return `$${rounded(amount, digits)}`;
});

export function cost(usage) {
  if (usage.calls === 0) return UNKNOWN;
  if (usage.cost_usd === null) return "unknown";
  return `${usage.unpriced_calls > 0 || usage.unseen_tasks > 0 ? "≥ " : ""}${dollars(usage.cost_usd)}`;
}

export const day = (time) => new Date(time).toLocaleDateString(undefined, { month: "short", day: "numeric" });
export const clock = (time) => new Date(time).toLocaleTimeString(undefined, { timeStyle: "short", hourCycle: "h23" });
export function moment(time) {
  const year = new Date(time).getFullYear();
  return `${day(time)}${year === new Date().getFullYear() ? "" : ` ${year}`}, ${clock(time)}`;
}

export const commit = (run) => (run.commit ? run.commit.slice(0, 7) + (run.dirty ? "+" : "") : null);
export const asText = (value, indent) => (typeof value === "string" ? value : JSON.stringify(value, null, indent));
const outOf = ([low, high]) => (low < 0 ? ` of ${low} to ${high}` : `/${high}`);

const unit = (value, change, suffix = "", scale = [0, 1]) => ({
  scale,
  value,
  change,
  suffix,
  range: known((ends) => ends.map(value).join(" – ")),
});

export const RATE = unit(percent, (diff) => `${signed(100 * diff, 1)} pt`);
export const PLAIN = unit(decimal, (diff) => signed(diff, 3));

/** How a scorer's values from 0 to 1 read: as ratings where it has a rubric's scale. */
export function unitOf(scorer) {
  if (!scorer?.rating) return PLAIN;
  const [low, high] = scorer.rating.scale;
  const rating = known((value) => fixed(low + value * (high - low)));
  return unit(rating, (diff) => signed(diff * (high - low), 2), outOf([low, high]), [low, high]);
}

/** The pass rate and each scorer of some runs or groups, each with a way to read it from one of them. */
export function measuresOf(groups) {
  const names = [...new Set(groups.flatMap((group) => Object.keys(group.scorers)))];
  const scorers = names.map((name) => {
    const of = (group) => own(group.scorers, name);
    return { name, scorer: name, of, unit: unitOf(groups.map(of).findLast((scorer) => scorer?.rating)) };
  });
  const rate = { name: "Pass rate", unit: RATE, of: (it) => ({ mean: it.pass_rate, ci95: it.pass_rate_ci95 }) };
  return groups.some((group) => group.pass_rate !== null) ? [rate, ...scorers] : scorers;
}

/** Users name the keys, and one may be `constructor`. */
export const own = (object, key) => (object && Object.hasOwn(object, key) ? object[key] : undefined);

/** Runs stand side by side with their cache hits at the first price. */
export const costTitle = (runs) => (runs.some((run) => run.usage.cached_calls > 0) ? "Uncached cost" : "Cost");
