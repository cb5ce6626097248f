import { Lock } from "lucide-react";
import type { ReactNode } from "react";
import { Empty } from "../../components/states.tsx";
import { useIsOperator } from "../../session/session.ts";

export const ForOperators = ({ children }: { children: ReactNode }): ReactNode =>
  useIsOperator() ? children : <Empty icon={Lock} title="Only operators design workflows" />;
