import { z } from "zod";
import { getDeployment, pauseDeployment, pauseRun, resumeDeployment, resumeRun } from "../../operations/pausing.ts";
import { deploymentRecord, runRecord } from "../../operations/records.ts";
import { MAX_REASON_LENGTH } from "../../protocol/pauses.ts";
import { failures, optionalBody, type Routes, withId } from "../routing.ts";

const reason = z.string().max(MAX_REASON_LENGTH).nullish();
const beforeStep = z.string().max(1000).nullish().describe("Sets the breakpoint: the run pauses before this step");
const standing = { tags: ["deployment"], response: { 200: deploymentRecord, ...failures } };

const VERBS = [
  { verb: "pause", title: "Pause", ofRun: pauseRun, ofDeployment: pauseDeployment },
  { verb: "resume", title: "Resume", ofRun: resumeRun, ofDeployment: resumeDeployment },
];

export const pausingRoutes: Routes = async (app) => {
  const { deployment } = app;

  app.get("/deployment", { schema: { ...standing, summary: "Say whether the deployment is paused" } }, () =>
    getDeployment(deployment),
  );

  for (const { verb, title, ofRun, ofDeployment } of VERBS) {
    app.post(
      `/runs/:id/${verb}`,
      {
        schema: {
          tags: ["runs"],
          summary: `${title} a run: 200 once it has taken that, or 202 while it has yet to`,
          params: withId,
          body: optionalBody({ reason, before_step: beforeStep }),
          response: { 200: runRecord, 202: runRecord, ...failures },
        },
      },
      async ({ principal, params, body }, reply) => {
        const order = { reason: body.reason, beforeStep: body.before_step };
        const { run, isTaken } = await ofRun(deployment, principal, params.id, order);
        reply.code(isTaken ? 200 : 202);
        return run;
      },
    );

    app.post(
      `/deployment/${verb}`,
      { schema: { ...standing, summary: `${title} the whole deployment`, body: optionalBody({ reason }) } },
      ({ principal, body }) => ofDeployment(deployment, principal, body),
    );
  }
};
