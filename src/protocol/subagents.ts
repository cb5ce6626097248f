/** A subagent is a child run of a workflow that Stepwell writes for it. */

/** That workflow's name, which no document can have. */
export const SUBAGENT = "stepwell.subagent";
