/** Tells Restate where the services are. */
import type { RestateClient } from "./client.ts";

type Deployment = { id: string; uri?: string; services: { name: string }[] };

async function deploymentsOf(restate: RestateClient): Promise<Deployment[]> {
  const { deployments } = await restate.admin<{ deployments: Deployment[] }>("GET", "/deployments");
  return deployments.filter(({ services }) => services.some(({ name }) => name === `${restate.prefix}Run`));
}

/** False also while Restate does not answer. */
export const isForgotten = (restate: RestateClient): Promise<boolean> =>
  deploymentsOf(restate).then(
    (ours) => !ours.length,
    () => false,
  );

/**
 * A waiting run is tied to no deployment, so one deployment is overwritten in place. With `moving`, this
 * process is the only one, and slices that still dial an earlier address are pointed here.
 */
export async function register(restate: RestateClient, url: string, moving: boolean): Promise<void> {
  const uri = new URL(url).href;
  if (moving) {
    const ours = await deploymentsOf(restate);
    const [earlier] = ours;
    if (earlier && !ours.some((deployment) => deployment.uri === uri)) {
      await restate.admin("PATCH", `/deployments/${earlier.id}`, { uri, overwrite: true });
    }
  }
  await restate.admin("POST", "/deployments", { uri, force: true, breaking: true });
}
