/** One start of one definition. */
export type StartRef = { workflow: string; hash: string; start: string };

/** What the catalog asks of the keeper behind a start. */
export interface Armable {
  /** It also comes for a start that is armed already: with a new `hash`, or after a restart. */
  arm(start: StartRef): null;
  disarm(start: StartRef): null;
}

export interface TriggerServices {
  /** Keyed by `<workflow>/<start>`. */
  Once: Armable;
}
