import { useEffect, useState } from "react";
import { cache, refresh } from "../../api/cache.ts";
import { followEvents } from "../../api/events.ts";
import type { RunEventRecord } from "../../api/records.ts";
import { runOf } from "../../api/runs.ts";
import { History, isTopLevel } from "./history.ts";

const RENDER_EVERY_MS = 200;

/** Calls `work` soon, and never again before it has finished. */
function paced(work: () => unknown): () => void {
  let [isWanted, isBusy] = [false, false];
  return async () => {
    isWanted = true;
    if (isBusy) return;
    for (isBusy = true; isWanted; ) {
      await new Promise((resolve) => setTimeout(resolve, RENDER_EVERY_MS));
      isWanted = false;
      await work();
    }
    isBusy = false;
  };
}

/** The history changes in place, so `seq` says when. The run's record and its gates are read again as events come. */
export function useHistory(run: string): { history: History; seq: number } {
  const [history] = useState(() => new History());
  const [seq, setSeq] = useState(0);
  useEffect(() => {
    const stop = new AbortController();
    const render = paced(() => setSeq(history.seq));
    const readRun = paced(() => cache.invalidateQueries({ queryKey: runOf(run).queryKey }));
    const readGates = paced(() => refresh("approvals"));
    const take = (event: RunEventRecord): void => {
      history.take(event);
      render();
      if (event.type !== "step" || isTopLevel(event.step)) readRun();
      if (event.type === "step" ? event.kind === "approval" || event.kind === "human" : event.type.startsWith("gate."))
        readGates();
    };
    followEvents(run, take, stop.signal, history.seq);
    return () => stop.abort();
  }, [run, history]);
  return { history, seq };
}
