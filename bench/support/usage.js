/** What a process and all its descendants use, from Linux's /proc. */
import { readdirSync, readFileSync } from "node:fs";

const TICK_MS = 10;
const read = (pid, file) => readFileSync(`/proc/${pid}/${file}`, "utf8");

function familyOf(pid) {
  const children = readdirSync(`/proc/${pid}/task`).flatMap(
    (task) => read(pid, `task/${task}/children`).match(/\d+/g) ?? [],
  );
  return [pid, ...children.flatMap(familyOf)];
}

export function usageOf(pid) {
  const each = familyOf(pid).map((member) => {
    const [user, system] = read(member, "stat").split(") ")[1].split(" ").slice(11, 13);
    return {
      name: read(member, "comm").trim(),
      mib: Number(/^Pss:\s+(\d+)/m.exec(read(member, "smaps_rollup"))[1]) / 1024,
      cpuMs: (Number(user) + Number(system)) * TICK_MS,
    };
  });
  const sum = (figure, among = each) => among.reduce((total, member) => total + member[figure], 0);
  const restate = each.filter(({ name }) => name.startsWith("restate"));
  return { mib: sum("mib"), cpuMs: sum("cpuMs"), restateMib: sum("mib", restate), restateCpuMs: sum("cpuMs", restate) };
}

export const memoryOf = ({ mib, restateMib }) => `${mib.toFixed(0)} MiB (Restate ${restateMib.toFixed(0)})`;
