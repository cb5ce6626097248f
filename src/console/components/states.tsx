/** What a page shows when it has nothing to show: empty, loading or at fault. */
import { CircleAlert, Info, type LucideIcon, SearchX, TriangleAlert, WifiOff } from "lucide-react";
import type { ReactNode } from "react";
import { isOutage, statusOf } from "../api/request.ts";
import { Button } from "./button.tsx";
import { sentence } from "./format.ts";

export type Tone = "plain" | "accent" | "good" | "busy" | "waiting" | "bad" | "held";

type EmptyProps = { icon: LucideIcon; title: string; tone?: Tone; action?: ReactNode; children?: ReactNode };

export const Empty = ({ icon: Icon, title, tone = "plain", action, children }: EmptyProps): ReactNode => (
  <div className="empty" data-tone={tone}>
    <Icon />
    <h2>{title}</h2>
    {children && <p className="soft prose">{children}</p>}
    {action}
  </div>
);

export const Loading = (): ReactNode => (
  <div className="loading" role="progressbar" aria-label="Loading">
    <span />
    <span />
    <span />
  </div>
);

export const NotAnswering = (): ReactNode => (
  <Empty icon={WifiOff} tone="waiting" title="Stepwell is not answering">
    This will load by itself when it is back.
  </Empty>
);

type NoticeProps = { tone?: Tone; icon?: LucideIcon; children: ReactNode };

export function Notice({ tone = "plain", icon, children }: NoticeProps): ReactNode {
  const Icon = icon ?? (tone === "bad" ? CircleAlert : Info);
  return (
    <div className="notice" data-tone={tone} role={tone === "bad" ? "alert" : undefined}>
      <Icon />
      <div className="grow prose">{children}</div>
    </div>
  );
}

/** Why something that the user asked for was not done. */
export const Fault = ({ error }: { error: Error | null }): ReactNode =>
  error && <Notice tone="bad">{sentence(error.message)}</Notice>;

interface LoadedProps<Data> {
  query: { data: Data | undefined; error: Error | null; refetch(): unknown };
  /** For a 404, in place of the API's words. */
  missing?: ReactNode;
  children(data: Data): ReactNode;
}

/** What has been read stays on the page through an outage. */
export function Loaded<Data>({ query: { data, error, refetch }, missing, children }: LoadedProps<Data>): ReactNode {
  if (error && statusOf(error) === 404) {
    const detail = sentence(error.message);
    return (
      missing ?? (
        <Empty icon={SearchX} title="Not found">
          {detail} It may have been deleted, or belong to someone else.
        </Empty>
      )
    );
  }
  if (data !== undefined) return children(data);
  if (!error) return <Loading />;
  if (isOutage(error)) return <NotAnswering />;
  const retry = <Button onClick={() => refetch()}>Try again</Button>;
  return (
    <Empty icon={TriangleAlert} tone="bad" title="This could not be loaded" action={retry}>
      {sentence(error.message)}
    </Empty>
  );
}

type Paged = { hasNextPage: boolean; isFetchingNextPage: boolean; fetchNextPage(): unknown };

export const ShowMore = ({ query }: { query: Paged }): ReactNode =>
  query.hasNextPage && (
    <Button look="quiet" busy={query.isFetchingNextPage} onClick={() => query.fetchNextPage()}>
      Show more
    </Button>
  );
