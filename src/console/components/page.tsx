import { ChevronRight } from "lucide-react";
import { Fragment, type ReactNode, useEffect } from "react";
import { Link } from "wouter";

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Stepwell`;
  }, [title]);
}

interface PageProps {
  title: string;
  /** In place of the title, on the page itself. */
  heading?: ReactNode;
  /** The pages above this one. */
  trail?: [name: string, href: string][];
  badges?: ReactNode;
  /** A line under the title. */
  about?: ReactNode;
  actions?: ReactNode;
  width?: "narrow" | "full";
  children: ReactNode;
}

export function Page({ title, heading, trail, badges, about, actions, width, children }: PageProps): ReactNode {
  useTitle(title);
  useEffect(() => void scrollTo(0, 0), []);
  return (
    <div className={`page ${width ?? ""}`}>
      <div className="page-head">
        <div>
          {trail && (
            <nav className="trail row" aria-label="Breadcrumbs">
              {trail.map(([name, href]) => (
                <Fragment key={href}>
                  <Link className="clip" href={href}>
                    {name}
                  </Link>
                  <ChevronRight />
                </Fragment>
              ))}
            </nav>
          )}
          <div className="row wrap">
            <h1>{heading ?? title}</h1>
            {badges}
          </div>
          {about && <div className="soft">{about}</div>}
        </div>
        {actions && <div className="row wrap">{actions}</div>}
      </div>
      {children}
    </div>
  );
}

/** Those without a value are left out. */
export const Facts = ({ of }: { of: Record<string, ReactNode> }): ReactNode => (
  <dl className="facts">
    {Object.entries(of)
      .filter(([, value]) => value)
      .map(([name, value]) => (
        <Fragment key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </Fragment>
      ))}
  </dl>
);
