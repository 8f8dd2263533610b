/** Tells the engine what code prints, which files it uses, and when it may call a model by other means than `fetch`. */
import children from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { Socket } from "node:net";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { current } from "../link.js";
import { isInstalled } from "./failure.js";
import { send, tell } from "./pipe.js";

const noted = new Set<string>();

/** Has `watch` see the arguments of each call of those `names` that `owner` has. */
function before(owner: object, names: string[], watch: (...given: never[]) => void): void {
  const functions = owner as Record<string, (...given: never[]) => unknown>;
  for (const name of names.filter((it) => it in owner)) {
    functions[name] = new Proxy(functions[name] as never, {
      apply(original, self, given: never[]) {
        watch(...given);
        return Reflect.apply(original, self, given);
      },
    });
  }
}

function noteFile(given: unknown, is_written: boolean): void {
  const named = given instanceof URL && given.protocol === "file:" ? fileURLToPath(given) : given;
  if (typeof named !== "string") return;
  const path = resolve(named);
  // Linux's /sys holds figures that never stay the same.
  if (isInstalled(path) || path.startsWith("/sys/") || noted.has(`${is_written}${path}`)) return;
  noted.add(`${is_written}${path}`);
  send({ file: { path, is_written } });
}

function hookFiles(): void {
  for (const owner of [fs, fs.promises]) {
    const each = (names: string) => names.split(" ").flatMap((name) => [name, `${name}Sync`]);
    before(owner, each("readFile readdir opendir"), (path) => noteFile(path, false));
    before(owner, each("writeFile appendFile mkdir rm rmdir unlink"), (path) => noteFile(path, true));
    before(owner, each("rename copyFile"), (_, path) => noteFile(path, true));
    before(owner, each("open"), (path, flags) => noteFile(path, typeof flags === "string" && /[wa]/.test(flags)));
  }
}

function hookPrints(): void {
  for (const stream of [process.stdout, process.stderr]) {
    // Colours would be stored as text.
    stream.isTTY = false;
    stream.write = (text: string | Uint8Array, ...rest: unknown[]) => {
      tell({ print: typeof text === "string" ? text : Buffer.from(text).toString() });
      const done = rest.at(-1);
      if (typeof done === "function") process.nextTick(done);
      return true;
    };
  }
}

function hookOtherWays(): void {
  const called = (server: unknown) => current.getStore() && server && tell({ connect: String(server) });
  const started = (program: string, words: unknown) => tell({ start: { program, arguments: String(words) } });
  subscribe("http.client.request.start", (message) => called(Object(message).request.host));
  subscribe("undici:request:create", (message) => called(Object(message).request.origin));
  before(Socket.prototype, ["connect"], (options) => called(Object(Object(options)[0] ?? options).host));
  before(children.ChildProcess.prototype, ["spawn"], ({ file, args }) => started(String(file), args));
  before(children, ["spawnSync", "execFileSync"], (file, words) => started(String(file), words));
  // The first word of a command line may set a secret.
  before(children, ["execSync"], (line) => started("execSync", line));
}

export function installHooks(): void {
  hookFiles();
  hookPrints();
  hookOtherWays();
  syncBuiltinESMExports();
}
