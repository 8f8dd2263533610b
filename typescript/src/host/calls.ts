/** Calls into a user's code: each has a scope, one reply, and the blame for what nobody catches. */
import { setMaxListeners } from "node:events";
import { current } from "../link.js";
import { failureOf } from "./failure.js";
import { send } from "./pipe.js";

const open = new Map<number, Call>();
/** Replies wait for the next turn of the event loop, by when Node has reported the rejections that they left. */
const ended = new Set<Call>();
const blamed = new WeakSet<object>();
let oldestEnding = 0;

function flush(): void {
  if (ended.size === 0) return;
  send(...[...ended].map((call) => ({ reply: { ticket: call.ticket, ...call.reply } })));
  for (const call of ended) open.delete(call.ticket);
  ended.clear();
}

export class Call {
  reply?: object;
  /** Whether it was cancelled or has failed, so that nothing more of its code counts. */
  isOver = false;
  #controller?: AbortController;

  constructor(
    readonly ticket: number,
    readonly file: string | undefined,
    /** What to call it in a message. */
    readonly title: string,
  ) {}

  /** Ends the requests of the running code, once its call is over. */
  static get signal(): AbortSignal {
    const call = current.getStore()?.call as Call | undefined;
    if (!call) return new AbortController().signal;
    call.#controller ??= new AbortController();
    setMaxListeners(0, call.#controller.signal);
    if (call.isOver) call.#stop();
    return call.#controller.signal;
  }

  /** Starts in a turn of its own, so that no other call's code runs into its latency. */
  start(work: (call: Call) => Promise<object>): void {
    open.set(this.ticket, this);
    setImmediate(() => {
      if (ended.size > 0 && performance.now() - oldestEnding > 1) flush();
      if (this.isOver) return;
      current.run({ id: this.ticket, call: this }, work, this).then(
        (reply) => this.isOver || this.#end(reply),
        (error) => this.isOver || this.#end({ failure: failureOf(error) }),
      );
    });
  }

  #end(reply: object): void {
    this.reply = reply;
    if (ended.size === 0) {
      oldestEnding = performance.now();
      setImmediate(flush);
    }
    ended.add(this);
  }

  #stop(): void {
    this.isOver = true;
    this.#controller?.abort(new Error("evalstand no longer waits for this code"));
  }

  static cancel(ticket: number): void {
    const call = open.get(ticket);
    if (call) call.#stop();
    open.delete(ticket);
  }

  /** Fails the running code's call or, if it is too late for that, the command. */
  static blame(error: unknown, how: string): void {
    const call = current.getStore()?.call as Call | undefined;
    if (call?.isOver || blamed.has(Object(error))) return;
    blamed.add(Object(error));
    const { message, frames } = failureOf(error);
    if (call && open.get(call.ticket) === call) {
      call.#stop();
      call.#end({ failure: { message: `${how}${message}`, frames } });
    } else {
      const origin = call ? `after ${call.title} had ended: ` : "";
      send({ problem: { file: call?.file, failure: { message: `${origin}${how}${message}`, frames } } });
    }
  }
}
