/** The ways into the designer from the workflow pages. */
import { PencilRuler, Plus, Sparkles } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { BUILDS, designerOf, NEW_WORKFLOW } from "./addresses.ts";

export const NewLinks = (): ReactNode => (
  <>
    <Link className="button" href={BUILDS}>
      <Sparkles />
      Generate with AI
    </Link>
    <Link className="button primary" href={NEW_WORKFLOW}>
      <Plus />
      New workflow
    </Link>
  </>
);

export const DesignLink = ({ name, isOwned }: { name: string; isOwned: boolean }): ReactNode => (
  <Link className="button" href={designerOf(name)}>
    <PencilRuler />
    {isOwned ? "Designer" : "Edit"}
  </Link>
);
