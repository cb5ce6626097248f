/** Brief word that something was done, or was not. */
import { CircleCheck } from "lucide-react";
import type { ReactNode } from "react";
import { Signal, useSignal } from "../api/signal.ts";
import { sentence } from "./format.ts";
import { Notice } from "./states.tsx";

type Toast = { id: number; text: string; tone: "good" | "bad" };

const shown = new Signal<Toast[]>([]);
let lastId = 0;

export function toast(text: string, tone: Toast["tone"] = "good"): void {
  const id = ++lastId;
  shown.set([...shown.get().slice(-2), { id, text, tone }]);
  setTimeout(() => shown.set(shown.get().filter((other) => other.id !== id)), tone === "bad" ? 8000 : 4000);
}

export const toastFault = (error: Error): void => toast(sentence(error.message), "bad");

export const Toasts = (): ReactNode => (
  <div className="toasts stack" aria-live="polite">
    {useSignal(shown).map(({ id, text, tone }) => (
      <Notice key={id} tone={tone} icon={tone === "good" ? CircleCheck : undefined}>
        {text}
      </Notice>
    ))}
  </div>
);
