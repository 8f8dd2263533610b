// Packs the package that holds the command for this machine's platform: node pack-binary.mjs BINARY FOLDER
import { execSync } from "node:child_process";
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";

const [binary, destination = "."] = process.argv.slice(2);
const { version, license } = JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8"));
const [folder, { platform, arch }] = [mkdtempSync(join(tmpdir(), "evalstand-")), process];
const manifest = {
  name: `@evalstand/cli-${platform}-${arch}`,
  version,
  description: "The command of the package evalstand.",
  license,
  os: [platform],
  cpu: [arch],
  libc: platform === "linux" ? ["glibc"] : undefined,
};
writeFileSync(join(folder, "package.json"), JSON.stringify(manifest, null, 2));
copyFileSync(binary, join(folder, basename(binary)));
const env = { ...process.env, npm_config_pack_destination: resolve(destination) };
execSync("npm pack --silent", { cwd: folder, env, stdio: "inherit" });
rmSync(folder, { recursive: true });
