import { defineStateless } from "./keeper.ts";

export const log = defineStateless("Log", {
  async write(ctx, { level, message }) {
    ctx.log(level, message);
    return null;
  },
});
