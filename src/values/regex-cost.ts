/** The operations of compiling a pattern, judged from its text: `a{1000}` is short, and has a thousand instructions. */

const TOKEN = /\\[pPxu]\{[^{}]*\}|\\.|\[(?:\\.|[^\]\\])*\]?|\{(\d+)(?:,(\d*))?\}|./gs;
const RANGE_END = /-(?:\\[xu]\{([\da-fA-F]+)\}|\\u([\da-fA-F]{4})|([^\0-\x7f]))/gu;

const PER_PATTERN = 50;
const PER_CHARACTER = 3;
const PER_INSTRUCTION = 3;
const PER_UNICODE_CLASS = 300;
const PER_FOLDED_CHARACTER = 1 / 8;

function instructionsIn(source: string): number {
  const outer: number[] = [];
  let [sum, last] = [0, 0];
  for (const [token, least, most] of source.matchAll(TOKEN)) {
    if (token === "(") {
      outer.push(sum);
      [sum, last] = [0, 0];
    } else if (token === ")") {
      last = sum + 2;
      sum = last + (outer.pop() ?? 0);
    } else if (least) {
      // The library refuses a count past 1000, and says so.
      const copies = last * Math.min(Number(most || least), 1000);
      sum += copies;
      last += copies;
    } else [sum, last] = [sum + 1, 1];
  }
  return outer.reduce((total, part) => total + part, sum);
}

/** To ignore case, each character of a range is looked up. */
function foldedIn(source: string): number {
  let characters = 0;
  for (const [, braced, plain, end = ""] of source.matchAll(RANGE_END))
    characters += Math.min(end.codePointAt(0) ?? Number.parseInt(braced ?? plain ?? "", 16), 0x20000);
  return characters;
}

export function compileCost(source: string, flags: string): number {
  const ignoresCase = flags.includes("i") || /\(\?[msU]*i/.test(source);
  return (
    PER_PATTERN +
    source.length * PER_CHARACTER +
    instructionsIn(source) * PER_INSTRUCTION +
    (source.match(/\\p/gi)?.length ?? 0) * PER_UNICODE_CLASS +
    (ignoresCase ? foldedIn(source) * PER_FOLDED_CHARACTER : 0)
  );
}
