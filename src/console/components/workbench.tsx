/** The page of a run or a workflow: a stage with its tabs, and a panel beside it. On a phone they are stacked. */
import "./workbench.css";
import { X } from "lucide-react";
import {
  createContext,
  type KeyboardEvent,
  type ReactNode,
  use,
  useEffect,
  useId,
  useLayoutEffect,
  useRef,
} from "react";
import type { JsonObject } from "../../values/json.ts";
import { IconButton } from "./button.tsx";
import { KindIcon } from "./graph/kind-icon.tsx";
import type { OutlineStep } from "./graph/outline.ts";
import { YamlText, yamlOf } from "./yaml-text.tsx";

type WorkbenchProps = { tabs: ReactNode; urgent?: ReactNode; panel: ReactNode; children: ReactNode };

/** What led the keyboard into the step's panel. */
const OpenerContext = createContext<{ current: HTMLElement | null }>({ current: null });

/** Enter on what selects a step, which `data-step` marks, goes on to that step's panel. */
export function Workbench({ tabs, urgent, panel, children }: WorkbenchProps): ReactNode {
  const aside = useRef<HTMLDivElement>(null);
  const opener = useRef<HTMLElement>(null);
  function enter({ key, target }: KeyboardEvent): void {
    if (key !== "Enter" || !(target as Element).matches("[data-step], .react-flow__node")) return;
    opener.current = target as HTMLElement;
    aside.current?.querySelector<HTMLElement>(".panel > .card-head")?.focus();
  }
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: it hears the keys of the controls inside it
    <div className="workbench" onKeyUp={enter}>
      <div className="stage card">
        <div className="card-head">{tabs}</div>
        {children}
      </div>
      <div className="aside" ref={aside}>
        {urgent}
        <OpenerContext value={opener}>{panel}</OpenerContext>
      </div>
    </div>
  );
}

export function Section({
  title,
  action,
  children,
}: {
  title: string;
  action?: ReactNode;
  children: ReactNode;
}): ReactNode {
  const id = useId();
  return (
    <section className="section" aria-labelledby={id}>
      <div className="row">
        <h3 id={id} className="grow">
          {title}
        </h3>
        {action}
      </div>
      {children}
    </section>
  );
}

type StepPanelProps = { id: string; kind: string; badge?: ReactNode; onClose(): void; children: ReactNode };

export function StepPanel({ id, kind, badge, onClose, children }: StepPanelProps): ReactNode {
  const head = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (id) head.current?.scrollIntoView({ block: "nearest" });
  }, [id]);
  const opener = use(OpenerContext);
  useLayoutEffect(() => {
    const panel = head.current?.parentElement;
    return () => void (panel?.contains(document.activeElement) && opener.current?.focus({ preventScroll: true }));
  }, [opener]);
  return (
    <section className="panel card" aria-label={`Step ${id}`} onKeyDown={({ key }) => key === "Escape" && onClose()}>
      <div className="card-head" ref={head} tabIndex={-1}>
        <KindIcon kind={kind} />
        <h2 className="grow prose">{id}</h2>
        {badge}
        <IconButton icon={X} label="Close" onClick={onClose} />
      </div>
      {children}
    </section>
  );
}

/** A container's bodies are on the graph. */
const withoutBodies = ({ written, bodies }: OutlineStep): JsonObject =>
  Object.fromEntries(Object.entries(written).filter(([key]) => !bodies.some(({ path }) => path[0] === key)));

export const StepDefinition = ({ step, action }: { step: OutlineStep; action?: ReactNode }): ReactNode => (
  <Section title="Definition" action={action}>
    <YamlText text={yamlOf(withoutBodies(step))} />
  </Section>
);
