/** Each kind's icon, in the colour of its family. */
import {
  Bot,
  Box,
  Braces,
  CalendarClock,
  CircleAlert,
  Columns3,
  Database,
  FileText,
  Flag,
  Globe,
  Hourglass,
  ListFilter,
  type LucideIcon,
  Mail,
  Merge,
  MessageSquareText,
  MessagesSquare,
  Pause,
  Play,
  Plug,
  Radio,
  Repeat,
  Rows3,
  Search,
  ShieldCheck,
  Sparkles,
  Split,
  UserCheck,
  Webhook,
  Workflow,
  Wrench,
  Zap,
} from "lucide-react";
import type { ReactNode } from "react";
import type { Tone } from "../states.tsx";

const FAMILIES: [Tone, LucideIcon, kinds: string][] = [
  ["accent", Play, "manual start once"],
  ["accent", CalendarClock, "schedule"],
  ["accent", Repeat, "loop"],
  ["accent", Webhook, "webhook"],
  ["accent", Zap, "signal event stream correlate subscribe"],
  ["accent", MessagesSquare, "a2a"],
  ["accent", Flag, "finish end"],
  ["plain", Split, "switch branch"],
  ["plain", Columns3, "parallel race"],
  ["plain", Rows3, "foreach batch"],
  ["plain", Repeat, "iterate"],
  ["plain", Merge, "join"],
  ["plain", CircleAlert, "fail"],
  ["plain", ShieldCheck, "assert validate"],
  ["plain", Braces, "assign transform map reduce parse"],
  ["plain", ListFilter, "filter sort dedupe chunk"],
  ["plain", FileText, "template artifact"],
  ["plain", Database, "memory checkpoint"],
  ["waiting", UserCheck, "approval"],
  ["waiting", MessageSquareText, "human message a2a.wait"],
  ["waiting", Pause, "pause"],
  ["waiting", Hourglass, "sleep wait workflow.wait"],
  ["waiting", CalendarClock, "schedule.wait"],
  ["waiting", Webhook, "webhook.wait"],
  ["busy", Globe, "http"],
  ["busy", Plug, "capability mcp"],
  ["busy", Wrench, "tool"],
  ["busy", Mail, "notify"],
  ["busy", Radio, "emit workflow.signal"],
  ["busy", Workflow, "workflow"],
  ["busy", MessagesSquare, "a2a.send a2a.delegate"],
  ["busy", Search, "knowledge search"],
  ["held", Bot, "agent subagent"],
  ["held", Sparkles, "think classify route judge extract summarize decide"],
];

const LOOKS = new Map(
  FAMILIES.flatMap(([tone, Icon, kinds]) => kinds.split(" ").map((kind) => [kind, { tone, Icon }] as const)),
);

/** A kind such as `memory.get` that has no look of its own takes that of `memory`. */
export function KindIcon({ kind }: { kind: string }): ReactNode {
  const { tone, Icon } = LOOKS.get(kind) ?? LOOKS.get(kind.split(".")[0] ?? "") ?? { tone: "plain", Icon: Box };
  return (
    <span className="kind-icon" data-tone={tone}>
      <Icon />
    </span>
  );
}
