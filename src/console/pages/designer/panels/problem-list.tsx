import "./problem-list.css";
import { CircleAlert, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { isError, type Problem } from "../problems.ts";

const MAX_LISTED = 50;

/** With `onOpen`, each says where it is and leads there. */
export function ProblemList({ problems, onOpen }: { problems: Problem[]; onOpen?(problem: Problem): void }): ReactNode {
  return (
    <ul className="problems">
      {problems.slice(0, MAX_LISTED).map((problem, at) => {
        const Icon = isError(problem) ? CircleAlert : TriangleAlert;
        const place = problem.step ?? (problem.path ? undefined : `Line ${problem.line}`);
        return (
          <li key={at} data-tone={isError(problem) ? "bad" : "waiting"}>
            <Icon className="toned" role="img" aria-label={problem.severity} />
            {onOpen ? (
              <button type="button" className="prose" onClick={() => onOpen(problem)}>
                {place && <strong>{place}: </strong>}
                {problem.message}
              </button>
            ) : (
              <span className="prose">{problem.message}</span>
            )}
          </li>
        );
      })}
      {problems.length > MAX_LISTED && <li className="faint">And {problems.length - MAX_LISTED} more.</li>}
    </ul>
  );
}
