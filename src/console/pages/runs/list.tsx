import { useQuery } from "@tanstack/react-query";
import { Activity, SearchX } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { Link } from "wouter";
import { RUN_STATUSES } from "../../../protocol/runs.ts";
import { reading } from "../../api/cache.ts";
import type { WorkflowRecord } from "../../api/records.ts";
import { useParameter } from "../../components/address.ts";
import { capitalized, shortId } from "../../components/format.ts";
import { Page } from "../../components/page.tsx";
import { Empty } from "../../components/states.tsx";
import { Badge } from "../../components/status.tsx";
import { useIsOperator } from "../../session/session.ts";
import { RunsTable } from "./table.tsx";

const TYPING_MS = 300;

function KeyFilter(): ReactNode {
  const [key = "", setKey] = useParameter("key");
  const [typed, setTyped] = useState(key);
  useEffect(() => setTyped((typed) => (typed.trim() === key ? typed : key)), [key]);
  useEffect(() => {
    const timer = setTimeout(() => setKey(typed.trim()), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed, setKey]);
  return (
    <input
      className="input"
      type="search"
      aria-label="Key"
      placeholder="Exact key"
      value={typed}
      onChange={({ target }) => setTyped(target.value)}
    />
  );
}

export default function Runs(): ReactNode {
  const [workflow, setWorkflow] = useParameter("workflow");
  const [status, setStatus] = useParameter("status");
  const [key] = useParameter("key");
  const [parent] = useParameter("parent");
  const { data } = useQuery(reading<{ workflows: WorkflowRecord[] }>("/workflows"));
  // A deleted workflow may still have runs.
  const names = new Set([...(data?.workflows.map(({ name }) => name) ?? []), ...(workflow ? [workflow] : [])]);
  const isFiltered = Boolean(workflow ?? status ?? key ?? parent);
  const toWorkflows = (
    <Link className="button primary" href="/workflows">
      Choose a workflow
    </Link>
  );
  const empty = isFiltered ? (
    <Empty icon={SearchX} title="No run matches these filters" />
  ) : (
    <Empty icon={Activity} tone="accent" title="No runs yet" action={toWorkflows}>
      A run appears here as soon as it starts.
    </Empty>
  );
  return (
    <Page
      title="Runs"
      about={useIsOperator() ? "Every run, newest first." : "The runs that you started, newest first."}
    >
      <search className="filters">
        <select
          className="input"
          aria-label="Workflow"
          value={workflow ?? ""}
          onChange={({ target }) => setWorkflow(target.value)}
        >
          <option value="">All workflows</option>
          {[...names].map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        <select
          className="input"
          aria-label="Status"
          value={status ?? ""}
          onChange={({ target }) => setStatus(target.value)}
        >
          <option value="">Any status</option>
          {RUN_STATUSES.map((one) => (
            <option key={one} value={one}>
              {capitalized(one)}
            </option>
          ))}
        </select>
        <KeyFilter />
        {parent && <Badge tone="accent">Children of {shortId(parent)}</Badge>}
        {isFiltered && (
          <Link className="button quiet" href="/runs">
            Clear filters
          </Link>
        )}
      </search>
      <div className="card clipped">
        <RunsTable filter={{ workflow, status, key, parent }} empty={empty} />
      </div>
    </Page>
  );
}
