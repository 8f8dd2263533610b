/** Hooks `fetch`, and only carries bytes. What is a model call, and all that follows from it, is decided in Rust. */
import { headline } from "../json.js";
import { Call } from "./calls.js";
import { ask } from "./pipe.js";

type Verdict = "pass" | "send" | { status: number; headers: [string, string][]; body: string };
type Follow = (news: unknown) => void;

/** The errors that arise before anything is sent. */
const UNCONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT)$|CERT/;

function ignore(): void {}

export function hookFetch(): void {
  const original = globalThis.fetch;
  globalThis.fetch = async function fetch(input, init) {
    const given = input instanceof Request ? input : undefined;
    const [url, own] = [given?.url ?? String(input), init?.signal ?? given?.signal];
    // Node collects the signal of a timeout that has no listener, though another signal depends on it.
    own?.addEventListener("abort", ignore);
    const signal = own ? AbortSignal.any([own, Call.signal]) : Call.signal;
    const method = init?.method ?? given?.method ?? "GET";
    const user_agent = new Headers(init?.headers ?? given?.headers).get("user-agent") ?? "";
    const watched = await ask<boolean>({ watches: { method, url, user_agent } }, signal);
    if (!watched.value) return original(input, init);

    const request = new Request(input, init);
    const [headers, body] = [[...request.headers], Buffer.from(await request.arrayBuffer())];
    const { value, follow } = await ask<Verdict>({ request: { url, headers, body: body.toString() } }, signal);
    if (typeof value === "object") return withUrl(new Response(Buffer.from(value.body, "base64"), value), url);
    const sent = original(request, { ...init, headers, signal, body: body.length > 0 ? body : undefined });
    return value === "pass" ? sent : relay(sent, follow, signal);
  };
}

/** Reads the body as it arrives, whether or not the caller does, so that the engine learns its cost. */
async function relay(sent: Promise<Response>, follow: Follow, signal: AbortSignal): Promise<Response> {
  const fail = (error: unknown) => {
    const cause = Object(error).cause ?? error;
    const failed = { cause: headline(cause), connected: !UNCONNECTED.test(Object(cause).code) };
    follow(signal.aborted ? "abandoned" : { failed });
  };
  const response = await sent.catch((error) => {
    fail(error);
    throw error;
  });
  follow({ head: { status: response.status, headers: [...response.headers] } });
  const reader = response.body?.getReader();
  if (!reader) {
    follow("finished");
    return response;
  }
  let [reading, isLeft] = [Promise.resolve(), false];
  const pump = async (onward: ReadableStreamDefaultController) => {
    try {
      for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
        follow({ chunk: Buffer.from(piece.value).toString("base64") });
        onward.enqueue(piece.value);
      }
      if (isLeft) return;
      follow("finished");
      onward.close();
    } catch (error) {
      fail(error);
      onward.error(error);
    }
  };
  const body = new ReadableStream({
    start(onward) {
      reading = pump(onward);
    },
    cancel(reason) {
      isLeft = true;
      follow("abandoned");
      return reader.cancel(reason);
    },
  });
  // An SDK may retry without reading it, but the body tells a billing error from a rate limit.
  if (!response.ok) await reading;
  return withUrl(new Response(body, response), response.url);
}

function withUrl(response: Response, url: string): Response {
  return Object.defineProperty(response, "url", { value: url });
}
