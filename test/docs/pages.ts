import { readdirSync, readFileSync } from "node:fs";

const FENCE = /^( *)```(\w*)\n([\s\S]*?)^\1```$/gm;

export const PAGES = [
  "README.md",
  ...readdirSync("docs").flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : [])),
];

export const proseOf = (page: string) => readFileSync(page, "utf8").replaceAll(FENCE, "");

export function blocksOf(page: string) {
  const text = readFileSync(page, "utf8");
  return [...text.matchAll(FENCE)].map(({ 2: language, 3: content, index }) => ({
    page,
    place: `${page}:${text.slice(0, index).split("\n").length}`,
    language,
    content,
  }));
}
