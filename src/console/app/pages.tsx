/** The router. A page's code is fetched when it is first opened. `gateway/console/pages.ts` lists the sections too. */
import { Compass, TriangleAlert } from "lucide-react";
import { Component, type ReactNode, Suspense, useEffect } from "react";
import { Link, Redirect, Route, Switch, useLocation } from "wouter";
import { fetched } from "../api/code.ts";
import { isLost, isOutage } from "../api/request.ts";
import { useSignal } from "../api/signal.ts";
import { Button } from "../components/button.tsx";
import { Empty, Loading, NotAnswering } from "../components/states.tsx";

const Inbox = fetched(() => import("../pages/approvals/inbox.tsx"));
const Approval = fetched(() => import("../pages/approvals/approval.tsx"));
const Runs = fetched(() => import("../pages/runs/list.tsx"));
const Run = fetched(() => import("../pages/runs/run.tsx"));
const Workflows = fetched(() => import("../pages/workflows/list.tsx"));
const Workflow = fetched(() => import("../pages/workflows/workflow.tsx"));
const Designer = fetched(() => import("../pages/designer/page.tsx"));
const Builds = fetched(() => import("../pages/builds/queue.tsx"));
const Build = fetched(() => import("../pages/builds/build.tsx"));

/** A browser does not ask twice for a module that it failed to get, short of a reload. */
function ReloadWhenBack(): ReactNode {
  const isDown = useSignal(isLost);
  useEffect(() => void (isDown || location.reload()), [isDown]);
  return <NotAnswering />;
}

class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError = (error: Error): { error: Error } => ({ error });

  override render(): ReactNode {
    const { error } = this.state;
    if (!error) return this.props.children;
    if (isOutage(error)) return <ReloadWhenBack />;
    const reload = <Button onClick={() => location.reload()}>Reload</Button>;
    return (
      <Empty icon={TriangleAlert} tone="bad" title="This page cannot be shown" action={reload}>
        Stepwell may have been upgraded since this tab was opened. ({error.message})
      </Empty>
    );
  }
}

export function Pages(): ReactNode {
  const [address] = useLocation();
  const home = (
    <Link className="button" href="/">
      Go to the start
    </Link>
  );
  return (
    <Boundary key={address}>
      <Suspense fallback={<Loading />}>
        <Switch>
          <Route path="/">
            <Redirect to="/approvals" replace />
          </Route>
          <Route path="/approvals" component={Inbox} />
          <Route path="/approvals/:id" component={Approval} />
          <Route path="/runs" component={Runs} />
          <Route path="/runs/:id" component={Run} />
          <Route path="/workflows" component={Workflows} />
          <Route path="/workflows/:name" component={Workflow} />
          <Route path="/workflows/:name/edit" component={Designer} />
          <Route path="/workflows/-/new" component={Designer} />
          <Route path="/workflows/-/builds" component={Builds} />
          <Route path="/workflows/-/builds/:id" component={Build} />
          <Route>
            <Empty icon={Compass} title="There is no such page" action={home} />
          </Route>
        </Switch>
      </Suspense>
    </Boundary>
  );
}
