/** What surrounds every page: the navigation, the account, and word of a lost connection or a paused deployment. */
import "./shell.css";
import { useInfiniteQuery, useMutation, useQuery } from "@tanstack/react-query";
import { Activity, Inbox, LogOut, type LucideIcon, Monitor, Moon, Pause, Sun, WifiOff, Workflow } from "lucide-react";
import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { openGates } from "../api/approvals.ts";
import { reading, refresh } from "../api/cache.ts";
import type { DeploymentRecord } from "../api/records.ts";
import { isLost, request } from "../api/request.ts";
import { useSignal } from "../api/signal.ts";
import { Button, IconButton } from "../components/button.tsx";
import { toastFault } from "../components/toasts.tsx";
import { signOut, useIsOperator, usePrincipal } from "../session/session.ts";
import logo from "./logo.svg";
import { THEMES, type Theme, theme } from "./theme.ts";

const THEME_ICONS: Record<Theme, LucideIcon> = { system: Monitor, light: Sun, dark: Moon };

type SectionProps = { href: string; icon: LucideIcon; name: string; children?: ReactNode };

function Section({ href, icon: Icon, name, children }: SectionProps): ReactNode {
  const [address] = useLocation();
  return (
    <Link href={href} aria-current={address.startsWith(href) ? "page" : undefined}>
      <Icon />
      <span>{name}</span>
      {children}
    </Link>
  );
}

function WaitingCount(): ReactNode {
  const { data, hasNextPage } = useInfiniteQuery({ ...openGates(), refetchInterval: 10_000 });
  const count = data?.pages.flatMap(({ approvals }) => approvals).filter((gate) => gate.may_answer).length;
  return count ? (
    <span className="badge" data-tone="waiting">
      {count}
      {hasNextPage && "+"}
    </span>
  ) : null;
}

function Account(): ReactNode {
  const { id, role } = usePrincipal();
  const chosen = useSignal(theme);
  const following = THEMES[(THEMES.indexOf(chosen) + 1) % THEMES.length] as Theme;
  return (
    <div className="account">
      <span className="avatar wide-only" data-tone="accent" aria-hidden>
        {[...id][0]}
      </span>
      <div className="grow">
        <div className="clip">{id}</div>
        <div className="faint wide-only">{role}</div>
      </div>
      <IconButton icon={THEME_ICONS[chosen]} label={`Theme: ${chosen}`} onClick={() => theme.set(following)} />
      <IconButton icon={LogOut} label="Sign out" onClick={() => signOut().catch(toastFault)} />
    </div>
  );
}

function Banner(): ReactNode {
  const isOperator = useIsOperator();
  const { data } = useQuery({ ...reading<DeploymentRecord>("/deployment"), refetchInterval: 10_000 });
  const resume = useMutation({
    mutationFn: () => request("POST", "/deployment/resume"),
    onSuccess: () => refresh(),
    onError: toastFault,
  });
  if (useSignal(isLost)) {
    return (
      <div className="banner" data-tone="waiting" role="alert">
        <WifiOff />
        <span>
          <strong>Connection lost.</strong> What you see may be out of date. Reconnecting…
        </span>
      </div>
    );
  }
  if (data?.status !== "paused") return null;
  return (
    <div className="banner" data-tone="held" role="status">
      <Pause />
      <span className="prose">
        <strong>{data.by} has paused all runs.</strong> {data.reason}
      </span>
      {isOperator && (
        <Button compact busy={resume.isPending} onClick={() => resume.mutate()}>
          Resume all
        </Button>
      )}
    </div>
  );
}

export const Shell = ({ children }: { children: ReactNode }): ReactNode => (
  <div className="shell">
    <a className="skip button" href="#main">
      Skip to the content
    </a>
    <header className="sidebar">
      <Link className="brand" href="/">
        <img src={logo} alt="" width={26} height={26} />
        Stepwell
      </Link>
      <nav aria-label="Sections">
        <Section href="/approvals" icon={Inbox} name="Approvals">
          <WaitingCount />
        </Section>
        <Section href="/runs" icon={Activity} name="Runs" />
        <Section href="/workflows" icon={Workflow} name="Workflows" />
      </nav>
      <Account />
    </header>
    <main id="main" tabIndex={-1}>
      <Banner />
      {children}
    </main>
  </div>
);
