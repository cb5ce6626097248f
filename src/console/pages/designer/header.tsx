/** The small parts above the canvas. */
import { CircleAlert, CircleCheck, Play, TriangleAlert } from "lucide-react";
import { type ReactNode, useState } from "react";
import { asText } from "../../../values/json.ts";
import { Button } from "../../components/button.tsx";
import { counted, sentence } from "../../components/format.ts";
import { StartDialog } from "../workflows/start.tsx";
import { put, putAfter } from "./document/values.ts";
import { useEditor } from "./editor.ts";
import { isError, isUnder, type Problem } from "./problems.ts";

/** `isJudged`: a save has been tried, so an empty name is a fault. */
export function NameBox({ isReadable, isJudged }: { isReadable: boolean; isJudged: boolean }): ReactNode {
  const { document, problems, edit } = useEditor();
  const name = asText(document.name ?? "");
  return (
    <input
      className="input name-box"
      aria-label="Workflow name"
      aria-invalid={name ? problems.some((problem) => isUnder(problem, ["name"])) : isJudged}
      placeholder={isReadable ? "Name this workflow" : "Workflow"}
      spellCheck={false}
      autoCapitalize="off"
      disabled={!isReadable}
      value={name}
      onChange={({ target: { value } }) =>
        edit(
          (document) => (value ? putAfter(document, null, "name", value) : put(document, ["name"], undefined)),
          "name",
        )
      }
    />
  );
}

export function RunButton({ name, isChanged }: { name: string; isChanged: boolean }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button
        icon={Play}
        disabled={isChanged}
        title={isChanged ? "Save it first" : undefined}
        onClick={() => setOpen(true)}
      >
        Run
      </Button>
      {isOpen && <StartDialog name={name} onClose={() => setOpen(false)} />}
    </>
  );
}

type VerdictProps = {
  problems: Problem[];
  isChecked: boolean;
  isCurrent: boolean;
  error: Error | null;
  onClick(): void;
};

export function Verdict({ problems, isChecked, isCurrent, error, onClick }: VerdictProps): ReactNode {
  if (!isChecked && !error) return null;
  const errors = problems.filter(isError).length;
  const [tone, Icon, words] = error
    ? ["waiting", TriangleAlert, "Not checked"]
    : errors
      ? ["bad", CircleAlert, counted(errors, "problem")]
      : problems.length
        ? ["waiting", TriangleAlert, counted(problems.length, "warning")]
        : ["good", CircleCheck, "No problems"];
  return (
    <button
      type="button"
      className="badge verdict"
      data-tone={tone}
      aria-busy={!isCurrent && !error}
      aria-label={words}
      title={error ? sentence(error.message) : undefined}
      onClick={onClick}
    >
      <Icon />
      <span className="wide-only">{words}</span>
    </button>
  );
}
