/** Imported first, so that Node 22 keeps the bytecode of the loader and of the user's packages. */
import modules from "node:module";
import { cacheFolder } from "./pipe.js";

if (cacheFolder) (modules as { enableCompileCache?(folder: string): void }).enableCompileCache?.(cacheFolder);
