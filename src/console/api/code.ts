import { type ComponentType, lazy } from "react";
import { request } from "./request.ts";

/** A part whose code is fetched when it is first shown. If an outage kept the code from coming, that is what it throws. */
export const fetched = <Props>(load: () => Promise<{ default: ComponentType<Props> }>): ComponentType<Props> =>
  lazy(() =>
    load().catch(async (error) => {
      await request("GET", "/session");
      throw error;
    }),
  );
