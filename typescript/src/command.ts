#!/usr/bin/env node
/** `npx evalstand`: runs the binary in the package for this platform. */
import { spawn } from "node:child_process";
import { constants } from "node:os";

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

const program = process.env.EVALSTAND_BINARY || binary();
const env = { EVALSTAND_NODE: process.execPath, ...process.env };
const child = spawn(program, process.argv.slice(2), { stdio: "inherit", env });
child.on("error", (error) => refuse(`cannot start ${program} (${error.message})`));
child.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal ?? "SIGKILL"]));
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
  // A terminal gives its Ctrl-C to the binary too, for which a second one means not to wait.
  process.on(signal, () => (signal === "SIGINT" && process.stdin.isTTY) || child.kill(signal));
}
