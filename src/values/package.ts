/** The package that this code is part of, wherever the build has put the code. */
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const require = createRequire(import.meta.url);

export const VERSION: string = require("#package.json").version;

export const inPackage = (path: string): string => join(dirname(require.resolve("#package.json")), path);
