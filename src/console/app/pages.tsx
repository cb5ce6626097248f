/** The router. A page's code is fetched when it is first opened. `gateway/console/pages.ts` lists the sections too. */
import { Compass, TriangleAlert } from "lucide-react";
import { Component, lazy, type ReactNode, Suspense } from "react";
import { Link, Redirect, Route, Switch, useLocation } from "wouter";
import { Button } from "../components/button.tsx";
import { Empty, Loading } from "../components/states.tsx";

const Inbox = lazy(() => import("../pages/approvals/inbox.tsx"));
const Approval = lazy(() => import("../pages/approvals/approval.tsx"));
const Runs = lazy(() => import("../pages/runs/list.tsx"));
const Run = lazy(() => import("../pages/runs/run.tsx"));
const Workflows = lazy(() => import("../pages/workflows/list.tsx"));
const Workflow = lazy(() => import("../pages/workflows/workflow.tsx"));
const Designer = lazy(() => import("../pages/designer/page.tsx"));
const Builds = lazy(() => import("../pages/builds/queue.tsx"));
const Build = lazy(() => import("../pages/builds/build.tsx"));

class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError = (error: Error): { error: Error } => ({ error });

  override render(): ReactNode {
    const { error } = this.state;
    if (!error) return this.props.children;
    const reload = <Button onClick={() => location.reload()}>Reload</Button>;
    return (
      <Empty icon={TriangleAlert} tone="bad" title="This page cannot be shown" action={reload}>
        Stepwell may have been upgraded since this tab was opened, or be out of reach. ({error.message})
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
