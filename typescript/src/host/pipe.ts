/** The messages to and from the engine, a line of JSON each. Rust's `host_messages` describes them. */
import { writeSync } from "node:fs";
import { Socket } from "node:net";
import { current } from "../link.js";

/** The arguments that the engine gave, which are then out of the way of code that reads its own. */
export const [cacheFolder, tracesSdks, input, output] = process.argv.splice(2);

const waiting = new Map<number, (answer: Answer) => void>();
let lastQuestion = 0;

export interface Answer {
  kind: "answer";
  id: number;
  value: unknown;
  error: string | null;
}

/** Writes at once, so that nothing is lost if the code goes on to crash or to loop. */
export function send(...messages: unknown[]): void {
  const lines = messages.map((message) => `${JSON.stringify(message)}\n`).join("");
  // Half a surrogate pair is no text to the engine.
  const bytes = Buffer.from(lines.replace(/\\\\|\\ud[89a-f]../g, (found) => (found.length > 2 ? "\ufffd" : found)));
  try {
    for (let sent = 0; sent < bytes.length; ) sent += writeSync(Number(output), bytes, sent);
  } catch {
    process.kill(process.pid, "SIGKILL");
  }
}

export function tell(deed: object): void {
  send({ deed: { scope: current.getStore()?.id, deed } });
}

/** Puts a question to the engine. `follow` then tells it how the request goes, and `signal` abandons that. */
export async function ask<T>(question: object, signal: AbortSignal) {
  signal.throwIfAborted();
  const id = ++lastQuestion;
  const follow = (news: unknown) => send({ follow: { id, news } });
  const answer = await new Promise<Answer | undefined>((resolve) => {
    const abandon = () => resolve(undefined);
    signal.addEventListener("abort", abandon);
    waiting.set(id, (answer) => {
      signal.removeEventListener("abort", abandon);
      resolve(answer);
    });
    send({ ask: { scope: current.getStore()?.id, id, question } });
  });
  waiting.delete(id);
  if (!answer) {
    follow("abandoned");
    throw signal.reason;
  }
  if (answer.error !== null) throw Object.assign(new Error(answer.error), { name: "ModelError" });
  return { value: answer.value as T, follow };
}

export function listen<Message extends { kind: string }>(hear: (message: Message) => void, end: () => void): void {
  let unread = "";
  const socket = new Socket({ fd: Number(input), readable: true, writable: false }).setEncoding("utf8");
  socket.on("close", end).on("data", (text: string) => {
    const lines = text.split("\n");
    lines[0] = unread + lines[0];
    unread = lines.pop() ?? "";
    for (const line of lines) {
      const message = JSON.parse(line);
      if (message.kind === "answer") waiting.get(message.id)?.(message);
      else hear(message);
    }
  });
}
