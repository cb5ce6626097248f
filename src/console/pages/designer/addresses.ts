import { path } from "../../api/request.ts";

/** No workflow can be named `-`. */
export const NEW_WORKFLOW = "/workflows/-/new";
export const BUILDS = "/workflows/-/builds";

export const designerOf = (name: string): string => path`/workflows/${name}/edit`;
