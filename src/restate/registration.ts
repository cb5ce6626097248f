/** Tells Restate where the services are. */
import type { RestateClient } from "./client.ts";

type Deployment = { id: string; uri?: string; services: { name: string }[] };

/**
 * A waiting run is tied to no deployment, so one deployment is overwritten in place. With `moving`, this
 * process is the only one, and slices that still dial an earlier address are pointed here.
 */
export async function register(restate: RestateClient, url: string, moving: boolean): Promise<void> {
  const uri = new URL(url).href;
  if (moving) {
    const { deployments } = await restate.admin<{ deployments: Deployment[] }>("GET", "/deployments");
    const ours = deployments.filter(({ services }) => services.some(({ name }) => name === `${restate.prefix}Run`));
    const [earlier] = ours;
    if (earlier && !ours.some((deployment) => deployment.uri === uri)) {
      await restate.admin("PATCH", `/deployments/${earlier.id}`, { uri, overwrite: true });
    }
  }
  await restate.admin("POST", "/deployments", { uri, force: true, breaking: true });
}
