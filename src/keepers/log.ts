import { defineStateless } from "./keeper.ts";

export const log = defineStateless("Log", {
  async write(ctx, { level, message, fields }) {
    ctx.log(level, message, fields);
    return null;
  },
});
