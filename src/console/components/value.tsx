/** JSON of any size, as a tree of text. Only what is unfolded is in the page. */
import { type ReactNode, useState } from "react";
import type { Json } from "../../values/json.ts";
import { counted, formatCount } from "./format.ts";

const ENTRIES_AT_ONCE = 100;
const CHARACTERS_AT_ONCE = 2000;
/** About how many lines are unfolded at first. */
const ROOM = 150;

type Nested = Exclude<Json, null | boolean | number | string>;

const isNested = (value: Json): value is Nested =>
  typeof value === "object" && value !== null && Object.keys(value).length > 0;

/** These would turn around what follows them, so that an amount of 900 read as 009. */
const OVERRIDES = /[\u202D\u202E]/g;
const spelled = (character: string): string => `\\u${character.charCodeAt(0).toString(16)}`;

export function LongText({ text, atOnce = CHARACTERS_AT_ONCE }: { text: string; atOnce?: number }): ReactNode {
  const [length, setLength] = useState(atOnce);
  return (
    <>
      {text.slice(0, length).replace(OVERRIDES, spelled)}
      {text.length > length && (
        <button type="button" className="link" onClick={() => setLength(length * 10)}>
          … {formatCount(text.length - length)} more characters
        </button>
      )}
    </>
  );
}

const Leaf = ({ value }: { value: Json }): ReactNode =>
  typeof value === "string" ? (
    <span className="value-string prose">
      "<LongText text={value} />"
    </span>
  ) : (
    <span className="value-literal">{JSON.stringify(value)}</span>
  );

function Branch({ name, value, room }: { name: string; value: Nested; room: number }): ReactNode {
  const size = Object.keys(value).length;
  const [isOpen, setOpen] = useState(size <= room && name !== "headers");
  return (
    <details open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <span className="value-key prose">{name}:</span>{" "}
        <span className="faint">{counted(size, Array.isArray(value) ? "item" : "key")}</span>
      </summary>
      {isOpen && <Entries value={value} room={room} />}
    </details>
  );
}

function Entries({ value, room }: { value: Nested; room: number }): ReactNode {
  const [count, setCount] = useState(ENTRIES_AT_ONCE);
  const keys = Object.keys(value);
  const share = room / Math.max(1, Object.values(value).slice(0, ENTRIES_AT_ONCE).filter(isNested).length) - 1;
  return (
    <ul>
      {keys.slice(0, count).map((key) => {
        const child = (value as Record<string, Json>)[key] ?? null;
        return (
          <li key={key}>
            {isNested(child) ? (
              <Branch name={key} value={child} room={share} />
            ) : (
              <>
                <span className="value-key prose">{key}:</span> <Leaf value={child} />
              </>
            )}
          </li>
        );
      })}
      {keys.length > count && (
        <li>
          <button type="button" className="link" onClick={() => setCount(count * 3)}>
            … {formatCount(keys.length - count)} more
          </button>
        </li>
      )}
    </ul>
  );
}

export const Value = ({ value }: { value: Json }): ReactNode => (
  <div className="value">{isNested(value) ? <Entries value={value} room={ROOM} /> : <Leaf value={value} />}</div>
);
