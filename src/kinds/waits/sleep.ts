import { duration } from "../../values/duration.ts";
import { defineKind, done } from "../kind.ts";

export const sleep = defineKind({
  name: "sleep",
  group: "wait",
  summary: "Waits for a duration, holding no process",
  output: ["slept_ms"],
  fields: { duration },
  begin: ({ duration }) => ({ type: "sleep", forMs: duration, memo: duration }),
  onWake: (sleptMs: number) => done({ slept_ms: sleptMs }),
});
