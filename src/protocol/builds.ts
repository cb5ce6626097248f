/** A build is a run of a workflow that Stepwell writes, in which a model drafts a document and repairs it. */

/** That workflow's name, which no document can have. */
export const BUILD = "stepwell.build";
/** The name of the kind that checks a draft, and of the built-in that it calls. */
export const CHECK_DRAFT = "stepwell.check";

export const MAX_ATTEMPTS = 4;
export const MAX_LIVE_BUILDS = 2;
export const MAX_DESCRIPTION_LENGTH = 20_000;
