#!/usr/bin/env node
/** `npx evalstand`: runs the binary in the package for this platform. */
import { accessSync, constants, statSync } from "node:fs";
import { isAbsolute } from "node:path";

const name = `@evalstand/cli-${process.platform}-${process.arch}`;

function refuse(cause: string): never {
  console.error(
    `evalstand: ${cause}. Install again without --omit=optional, or set EVALSTAND_BINARY to a build of the command.`,
  );
  process.exit(4);
}

function binary(): string {
  try {
    return require.resolve(`${name}/evalstand${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    refuse(`the package ${name}, which holds the command for this platform, is not installed`);
  }
}

function canRun(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return isAbsolute(file) && statSync(file).isFile();
  } catch {
    return false;
  }
}

const [program, words] = [process.env.EVALSTAND_BINARY || binary(), process.argv.slice(2)];
const env = { EVALSTAND_NODE: process.execPath, ...process.env };
// From Node 22.15 the binary can take this process's place. A failure to do so aborts Node, hence the check.
const { execve } = process as { execve?(file: string, words: string[], env: object): never };
if (execve && process.platform !== "win32" && canRun(program)) execve(program, [program, ...words], env);

const { spawn }: typeof import("node:child_process") = require("node:child_process");
const child = spawn(program, words, { stdio: "inherit", env });
child.on("error", (error) => refuse(`cannot start ${program} (${error.message})`));
child.on("exit", (code, signal) => process.exit(code ?? 128 + require("node:os").constants.signals[signal as string]));
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
  // A terminal gives its Ctrl-C to the binary too, for which a second one means not to wait.
  process.on(signal, () => (signal === "SIGINT" && process.stdin.isTTY) || child.kill(signal));
}
