/** The process that the engine starts: it imports eval files, and calls their code until its input ends. */
import "./compile-cache.js";
import { install } from "../link.js";
import { Call } from "./calls.js";
import { type Declared, declare, evals, importFile, load } from "./evals.js";
import { hookFetch } from "./fetch.js";
import { installHooks } from "./hooks.js";
import { ask, listen, send, tell, tracesSdks } from "./pipe.js";
import { held, release, STEPS, type Step } from "./steps.js";

type Order =
  | Step
  | { kind: "import"; ticket: number; file: string }
  | { kind: "load"; ticket: number; eval: string }
  | { kind: "cancel"; ticket: number }
  | { kind: "release"; ticket: number }
  | { kind: "ping" };

const exit = process.exit.bind(process);

function hear(order: Order): void {
  if (order.kind === "call") {
    const declared = evals.get(order.eval) as Declared;
    const call = new Call(order.ticket, declared.file, `the case \`${order.id}\``);
    call.start(() => STEPS[order.step](declared, order, call));
  } else if (order.kind === "import") {
    new Call(order.ticket, order.file, "its import").start(async () => ({ value: await importFile(order.file) }));
  } else if (order.kind === "load") {
    const declared = evals.get(order.eval) as Declared;
    new Call(order.ticket, declared.file, "its loader").start(async () => ({ value: await load(declared) }));
  } else if (order.kind === "ping") {
    send("pong");
  } else {
    if (order.kind === "cancel") Call.cancel(order.ticket);
    leave(order.ticket);
  }
}

const leaving = new Set<Promise<void>>();

/** Releases what no result waits for. A teardown that fails then can only be shown. */
function leave(ticket: number): void {
  const done = release(ticket).catch(console.error);
  leaving.add(done);
  done.then(() => leaving.delete(done));
}

async function end(): Promise<void> {
  for (const ticket of held.keys()) leave(ticket);
  await Promise.all(leaving);
  exit(0);
}

if (Number.parseInt(process.versions.node, 10) < 20) {
  console.error(`evalstand needs Node 20 or later, and this is ${process.version}; upgrade, or set EVALSTAND_NODE`);
  exit(1);
}
// The user's frames come after those of an SDK.
Error.stackTraceLimit = 50;
install({ declare, tell, ask: async (question) => (await ask(question, Call.signal)).value });
installHooks();
if (tracesSdks === "true") hookFetch();
process.on("unhandledRejection", (error) => Call.blame(error, "unhandled rejection: "));
process.on("uncaughtException", (error) => Call.blame(error, "uncaught exception: "));
process.exit = (code) => {
  const error = new Error(`process.exit(${code ?? ""}) was called`);
  Call.blame(error, "");
  throw error;
};
listen(hear, end);
