import type { Json } from "../values/json.ts";

/** The id of an output that is too large for its run's record has a dot, and so never looks like this. */
export const ARTIFACT_ID = /^art_[0-9a-f]{32}$/;

export type Artifact = {
  name: string;
  mime: string;
  size: number;
  sha256: string;
  sensitive: boolean;
  /** The run that made it, and that run's principal. */
  run: string;
  principal: string | null;
};

/** A run that asks for an artifact. One that a trigger started has no principal. */
export type Asker = { principal: string | null };

export interface ArtifactServices {
  /** Keyed by the artifact's id. */
  Artifact: {
    /** It is kept for `retentionMs` after its run has ended. */
    create(artifact: Artifact & { content: Json; retentionMs?: number }): true;
    describe(none: null): Artifact | null;
    /** False if there is none that this asker may have. */
    get(asker: Asker): (Artifact & { content: Json }) | false;
    delete(asker: Asker): boolean;
    review(none: null): null;
  };
}
