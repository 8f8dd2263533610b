/** Parses JSON, and keeps the digits of integers that a JavaScript number would round. */
export function parse(text) {
  const isRounded = (value) => Number.isInteger(value) && !Number.isSafeInteger(value);
  return JSON.parse(text, (_, value, context) => (context && isRounded(value) ? JSON.rawJSON(context.source) : value));
}
