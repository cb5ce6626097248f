import "./workflows.css";
import { useQuery } from "@tanstack/react-query";
import { SearchX, Workflow } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { reading } from "../../api/cache.ts";
import type { WorkflowRecord } from "../../api/records.ts";
import { path } from "../../api/request.ts";
import { Button } from "../../components/button.tsx";
import { KindIcon } from "../../components/graph/kind-icon.tsx";
import { Page } from "../../components/page.tsx";
import { Empty, Loaded } from "../../components/states.tsx";
import { Badge } from "../../components/status.tsx";
import { useIsOperator } from "../../session/session.ts";
import { NewLinks } from "../designer/links.tsx";
import { RunButton } from "./run-button.tsx";
import { ArmedBadge } from "./triggers.tsx";

const AT_ONCE = 100;

function Item({ workflow }: { workflow: WorkflowRecord }): ReactNode {
  const kinds = [...new Set(workflow.starts.map(({ kind }) => kind))];
  return (
    <li className="workflow">
      <KindIcon kind={kinds.find((kind) => kind !== "manual") ?? "manual"} />
      <div className="grow">
        <div className="row">
          <Link className="row-link clip" href={path`/workflows/${workflow.name}`}>
            {workflow.name}
          </Link>
          <ArmedBadge workflow={workflow} />
        </div>
        {workflow.description && <p className="faint small clip">{workflow.description}</p>}
      </div>
      <div className="row wide-only">
        {kinds.map((kind) => (
          <Badge key={kind}>{kind}</Badge>
        ))}
      </div>
      <RunButton workflow={workflow} isInList />
    </li>
  );
}

function Found({ workflows }: { workflows: WorkflowRecord[] }): ReactNode {
  const [search, setSearch] = useState("");
  const [count, setCount] = useState(AT_ONCE);
  const words = search.toLowerCase().split(/\s+/);
  const found = workflows.filter(({ name, description }) =>
    words.every((word) => `${name} ${description ?? ""}`.toLowerCase().includes(word)),
  );
  return (
    <>
      <search className="filters">
        <input
          className="input"
          type="search"
          aria-label="Search workflows"
          placeholder="Search"
          value={search}
          onChange={({ target }) => setSearch(target.value)}
        />
      </search>
      <div className="card clipped">
        {!found.length && <Empty icon={SearchX} title="No workflow matches" />}
        <ul aria-label="Workflows">
          {found.slice(0, count).map((workflow) => (
            <Item key={workflow.name} workflow={workflow} />
          ))}
        </ul>
        {found.length > count && (
          <div className="card-foot">
            <Button look="quiet" onClick={() => setCount(count + AT_ONCE)}>
              Show more
            </Button>
          </div>
        )}
      </div>
    </>
  );
}

export default function Workflows(): ReactNode {
  const query = useQuery({ ...reading<{ workflows: WorkflowRecord[] }>("/workflows"), refetchInterval: 10_000 });
  const isOperator = useIsOperator();
  const empty = (
    <div className="card">
      <Empty icon={Workflow} tone="accent" title="No workflows yet">
        {isOperator
          ? "Design one, or name their files under workflows in stepwell.yaml."
          : "An operator can give you access to one."}
      </Empty>
    </div>
  );
  return (
    <Page title="Workflows" about="What can be run here, and what starts it." actions={isOperator && <NewLinks />}>
      <Loaded query={query}>{({ workflows }) => (workflows.length ? <Found workflows={workflows} /> : empty)}</Loaded>
    </Page>
  );
}
