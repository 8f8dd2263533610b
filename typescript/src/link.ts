/** What the public functions need of the host, which is there only under the command. */
import { AsyncLocalStorage } from "node:async_hooks";

/** A place in a result's trace. `call` is the host's own record of the call that it is in. */
export interface Scope {
  id: number;
  call: object;
}

export interface Link {
  declare(options: object): void;
  /** Records something that the running code did. */
  tell(deed: object): void;
  ask(question: object): Promise<unknown>;
}

/** The scope of the running code, which follows it across `await`, timers and callbacks. */
export const current = new AsyncLocalStorage<Scope>();

let installed: Link | undefined;

export function install(host: Link): void {
  installed = host;
}

export function link(user: string): Link {
  if (!installed) throw new Error(`${user} works only under the command; run \`npx evalstand run\``);
  return installed;
}
