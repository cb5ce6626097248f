import { z } from "zod";
import { type Finding, name } from "../values/shapes.ts";
import { messageOf } from "../values/text.ts";
import { besideFile } from "./files.ts";
import { Reader } from "./reader.ts";

const skill = z
  .strictObject({ file: z.string().optional(), text: z.string().default("") })
  .refine(({ file, text }) => Boolean(file) !== Boolean(text), "it needs one of file and text");

export const skills = z.record(name, skill).default({});

/** Puts the text of each file in its entry. `file` is the configuration's. */
export function readSkills(all: z.output<typeof skills>, file: string, reader = new Reader()): Finding[] {
  return Object.entries(all).flatMap(([name, entry]) => {
    try {
      if (entry.file) entry.text = reader.text(besideFile(file, entry.file));
      return [];
    } catch (error) {
      return { path: ["skills", name, "file"], message: messageOf(error) };
    }
  });
}
