/** The JSON forms of users' values. */
import { inspect, types } from "node:util";

const DEEPEST = 100;

export function isPlain(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

/**
 * `value` as JSON data. What has no such form becomes a stand-in, which is never scored. `notes.converted` is set if
 * the data would not read back as the same thing.
 */
export function snapshot(value: unknown, notes = { converted: false }, above: unknown[] = []): unknown {
  if (value === undefined || value === null) return null;
  if (typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) return value;
  const isTooDeep = above.length >= DEEPEST || above.includes(value);
  const inside = [...above, value];
  if (!isTooDeep && Array.isArray(value)) return Array.from(value, (item) => snapshot(item, notes, inside));
  if (!isTooDeep && isPlain(value) && typeof value.toJSON !== "function") {
    const fields = Object.entries(value).filter(([, field]) => field !== undefined);
    return Object.fromEntries(fields.map(([key, field]) => [key, snapshot(field, notes, inside)]));
  }
  notes.converted = true;
  const plainer = isTooDeep ? undefined : simplify(value);
  if (plainer !== undefined && plainer !== null) return snapshot(plainer, notes, inside);
  const $type = Object(value).constructor?.name || Object(value)[Symbol.toStringTag] || typeof value;
  return { $type, $repr: inspect(value, { depth: 1 }) };
}

function simplify(value: unknown): unknown {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (typeof value !== "object" || value === null) return undefined;
  if ("toJSON" in value && typeof value.toJSON === "function") return value.toJSON();
  if (types.isMap(value)) return Object.fromEntries([...value].map(([key, item]) => [asKey(key), item]));
  if (types.isSet(value)) return [...value].sort((a, b) => (asKey(a) < asKey(b) ? -1 : 1));
  if (types.isTypedArray(value)) return [...value];
  // The fields of these say nothing of what they hold, and two objects with none would pass for equal.
  const isHollow = value instanceof Error || "then" in value || Symbol.asyncIterator in value;
  return isHollow || Object.keys(value).length === 0 ? undefined : { ...value };
}

function asKey(value: unknown): string {
  return typeof value === "string" ? value : inspect(value, { depth: null });
}

/** A copy of the lists and plain objects in `value`, which a task or a scorer is then free to change. */
export function copy<T>(value: T, above: unknown[] = []): T {
  if (typeof value !== "object" || above.includes(value)) return value;
  const inner = (item: unknown) => copy(item, [...above, value]);
  if (Array.isArray(value)) return value.map(inner) as T;
  return isPlain(value) ? (Object.fromEntries(Object.entries(value).map(([key, it]) => [key, inner(it)])) as T) : value;
}

/** The type and the text of an error. SDKs' errors have the name `Error`, and a class that says more. */
export function headline(error: unknown): string {
  if (!(error instanceof Error)) return `threw ${inspect(error)}`;
  const kind = error.name === "Error" ? error.constructor.name : error.name;
  return error.message ? `${kind}: ${error.message}` : kind;
}

function withKeys(fields: unknown, from: RegExp, to: (part: string) => string): Record<string, unknown> {
  return Object.fromEntries(Object.entries(fields as object).map(([key, value]) => [key.replace(from, to), value]));
}

export const snakeKeys = (fields: unknown) => withKeys(fields, /[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
export const camelKeys = (fields: unknown) => withKeys(fields, /_[a-z]/g, (part) => part.charAt(1).toUpperCase());
