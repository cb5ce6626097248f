import "./workflows.css";
import { useMutation, useQuery } from "@tanstack/react-query";
import { Activity, Power, PowerOff, Trash2 } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import { useLocation } from "wouter";
import { tryParseJson, valueAt } from "../../../values/json.ts";
import { reading, refresh } from "../../api/cache.ts";
import type { WorkflowDetail } from "../../api/records.ts";
import { path, request } from "../../api/request.ts";
import { useChoice, useParameter } from "../../components/address.ts";
import { Button, CopyButton, IconButton } from "../../components/button.tsx";
import { Dialog } from "../../components/dialog.tsx";
import { WorkflowGraph } from "../../components/graph/graph.tsx";
import { everyStepOf } from "../../components/graph/outline.ts";
import { Facts, Page } from "../../components/page.tsx";
import { Empty, Loaded } from "../../components/states.tsx";
import { Tabs } from "../../components/tabs.tsx";
import { toast, toastFault } from "../../components/toasts.tsx";
import { Section, StepDefinition, StepPanel, Workbench } from "../../components/workbench.tsx";
import { YamlText, yamlOf } from "../../components/yaml-text.tsx";
import { useIsOperator } from "../../session/session.ts";
import { DesignLink } from "../designer/links.tsx";
import { RunsTable } from "../runs/table.tsx";
import { RunButton } from "./run-button.tsx";
import { ArmedBadge, hasTriggers, Triggers } from "./triggers.tsx";

const VIEWS = { graph: "Graph", source: "Source", runs: "Runs" };
const REFRESH_MS = 5000;

type Props = { workflow: WorkflowDetail };

function ArmButton({ workflow }: Props): ReactNode {
  const { name, armed } = workflow;
  const { mutate, isPending } = useMutation({
    mutationFn: () => request("POST", path`/workflows/${name}/${armed ? "disarm" : "arm"}`),
    onSuccess: () => refresh("workflows"),
    onError: toastFault,
  });
  if (armed && !hasTriggers(workflow)) return null;
  return (
    <Button icon={armed ? PowerOff : Power} busy={isPending} onClick={() => mutate()}>
      {armed ? "Disarm" : "Arm"}
    </Button>
  );
}

function DeleteButton({ workflow: { name } }: Props): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const [, navigate] = useLocation();
  const deleting = useMutation({
    mutationFn: () => request("DELETE", path`/workflows/${name}`),
    onSuccess() {
      toast(`Deleted ${name}.`);
      navigate("/workflows");
      return refresh("workflows");
    },
  });
  return (
    <>
      <IconButton icon={Trash2} label="Delete" onClick={() => setOpen(true)} />
      {isOpen && (
        <Dialog
          title={`Delete ${name}?`}
          verb="Delete workflow"
          look="danger"
          progress={deleting}
          onSubmit={deleting.mutate}
          onClose={() => setOpen(false)}
        >
          <p className="soft">
            Its triggers stop. Its live runs go on, unless its <code>unload</code> cancels them.
          </p>
        </Dialog>
      )}
    </>
  );
}

/** Only an operator may read it as it was written, with its comments. JSON has none, and is often one line. */
function useSource({ name, definition }: WorkflowDetail, isWanted: boolean): string | undefined {
  const isOperator = useIsOperator();
  const { data } = useQuery({
    ...reading<{ text: string }>(path`/workflows/${name}/text`),
    enabled: isWanted && isOperator,
    refetchInterval: REFRESH_MS,
  });
  const written = isOperator ? data?.text : undefined;
  return useMemo(() => {
    if (!isWanted) return undefined;
    const value = written === undefined ? definition : tryParseJson(written);
    return value === undefined ? written : yamlOf(value);
  }, [isWanted, written, definition]);
}

function Workflow({ workflow }: Props): ReactNode {
  const { name, description, definition, source, hash, input_schema } = workflow;
  const isOperator = useIsOperator();
  const [view, setView] = useChoice("view", VIEWS);
  const [selected, select] = useParameter("step");
  const steps = valueAt(definition, ["steps"]);
  const all = useMemo(() => everyStepOf(steps), [steps]);
  const text = useSource(workflow, view === "source");
  const step = all.find(({ site }) => site === selected);
  const facts = {
    Version: <code>{hash.slice(0, 8)}</code>,
    Steps: all.length,
    "Defined by": source === "configuration" ? "the configuration" : "the console or the API",
  };
  const panel = step ? (
    <StepPanel id={step.site} kind={step.kind} onClose={() => select(undefined)}>
      <StepDefinition step={step} />
    </StepPanel>
  ) : (
    <div className="panel card">
      <Section title="Triggers">
        <Triggers workflow={workflow} />
      </Section>
      <Section title="Workflow">
        <Facts of={facts} />
      </Section>
      {input_schema !== null && (
        <Section title="Input schema">
          <YamlText text={yamlOf(input_schema)} />
        </Section>
      )}
    </div>
  );
  const actions = (
    <>
      {isOperator && source === "runtime" && <DeleteButton workflow={workflow} />}
      {isOperator && <ArmButton workflow={workflow} />}
      {isOperator && <DesignLink name={name} isOwned={source !== "runtime"} />}
      <RunButton workflow={workflow} />
    </>
  );
  const tabs = (
    <>
      <Tabs label="View" tabs={VIEWS} chosen={view} onChoose={setView} />
      <span className="grow" />
      {text && <CopyButton what="the source" text={() => text} />}
    </>
  );
  return (
    <Page
      title={name}
      trail={[["Workflows", "/workflows"]]}
      badges={<ArmedBadge workflow={workflow} />}
      about={description && <p className="prose workflow-about">{description}</p>}
      actions={actions}
      width="full"
    >
      <Workbench tabs={tabs} panel={panel}>
        {view === "graph" && <WorkflowGraph steps={steps} selected={selected} onSelect={select} />}
        {text && <YamlText text={text} />}
        {view === "runs" && (
          <div className="scroller">
            <RunsTable filter={{ workflow: name }} empty={<Empty icon={Activity} title="It has no runs yet" />} />
          </div>
        )}
      </Workbench>
    </Page>
  );
}

export default function WorkflowPage({ params }: { params: { name: string } }): ReactNode {
  const query = useQuery({ ...reading<WorkflowDetail>(path`/workflows/${params.name}`), refetchInterval: REFRESH_MS });
  return <Loaded query={query}>{(workflow) => <Workflow workflow={workflow} />}</Loaded>;
}
