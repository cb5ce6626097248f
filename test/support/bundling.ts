/** Tests run the command as it is shipped, made from the source as it is now. */
import { build } from "vite";

// Another run of the tests may be using the files that are there.
export const setup = () => build({ configFile: "bundle.config.ts", build: { emptyOutDir: false } }).then(() => {});
