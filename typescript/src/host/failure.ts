/** Turns what was thrown into a message and the user's own frames. */
import { readFileSync } from "node:fs";
import { dirname, isAbsolute, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { headline } from "../json.js";

const OURS = dirname(__dirname) + sep;
const [MOST_FRAMES, MOST_CAUSES] = [8, 5];
/** A line of a stack, or the line in which the compiler names the place of a syntax error. */
const FRAME = /^\s+(?:at (?:async )?(?:(.*?) \()?)?((?:file:|\/|\w:).*?):(\d+)(?::\d+)?\)?$/gm;

/** A failure that is already in the words to show. */
export class Explained extends Error {}

/** The user's own frames of `error`, from the innermost out. */
export function ownFrames(error: unknown): { file: string; line: number; name?: string }[] {
  const stack = error instanceof Error ? String(error.stack) : "";
  const frames = [...stack.matchAll(FRAME)].map(([, name, place = "", line]) => ({
    file: place.startsWith("file:") ? fileURLToPath(place) : place,
    line: Number(line),
    name: name?.replace(/^Object\./, "").replace("<anonymous>", "") || undefined,
  }));
  return frames.filter(({ file }) => isAbsolute(file) && !file.startsWith(OURS) && !isInstalled(file));
}

export function isInstalled(file: string): boolean {
  return file.includes(`${sep}node_modules${sep}`);
}

function shownFrames(error: unknown, most: number): string[] {
  const frames = ownFrames(error).slice(0, most).reverse();
  return frames.map(({ file, line, name }) => {
    const shown = file.startsWith(process.cwd() + sep) ? file.slice(process.cwd().length + 1) : file;
    const where = `${shown}:${line}${name ? ` in ${name}` : ""}`;
    try {
      return `${where}\n    ${readFileSync(file, "utf8").split("\n")[line - 1]?.trim().slice(0, 200) ?? ""}`;
    } catch {
      return where;
    }
  });
}

export function failureOf(error: unknown): { message: string; frames: string[] } {
  if (error instanceof Explained) return { message: error.message, frames: [] };
  const [frames, causes] = [shownFrames(error, MOST_FRAMES), new Set([error])];
  for (const cause of causes) {
    if (cause !== error) frames.push(`caused by ${headline(cause)}`, ...shownFrames(cause, 1));
    const inner = cause instanceof AggregateError ? cause.errors : [Object(cause).cause];
    for (const next of inner) if (next !== undefined && causes.size <= MOST_CAUSES) causes.add(next);
  }
  // The loader wraps a syntax error, and adds lines that only repeat the place.
  const message = headline(error).replace(/^Error: (?=ParseError)|\s*\n(Require stack:\n.*| \S[^\n]*:\d+:\d+)$/gs, "");
  return { message, frames };
}
