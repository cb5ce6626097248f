/** YAML to read, lightly coloured. */
import type { ReactNode } from "react";
import { stringify } from "yaml";
import type { Json } from "../../values/json.ts";
import { LongText } from "./value.tsx";

const MAX_COLOURED_LENGTH = 60_000;

/** A line that is a comment, a key at the start of a line, or a placeholder. */
const TOKEN = /(^ *#.*)|(^[ -]{0,200}[\w.$][\w.$-]{0,200}:(?= |$))|(\{\{[^{}\n]*\}\})/gm;
const CLASSES = [undefined, "faint", "yaml-key", "yaml-placeholder"];

export const yamlOf = (value: Json): string => stringify(value, { lineWidth: 0, aliasDuplicateObjects: false });

function coloured(text: string): ReactNode {
  if (text.length > MAX_COLOURED_LENGTH) return <LongText text={text} atOnce={MAX_COLOURED_LENGTH} />;
  return text.split(TOKEN).map(
    (piece, at) =>
      piece && (
        <span key={at} className={CLASSES[at % CLASSES.length]}>
          {piece}
        </span>
      ),
  );
}

export const YamlText = ({ text }: { text: string }): ReactNode => <pre className="value prose">{coloured(text)}</pre>;
