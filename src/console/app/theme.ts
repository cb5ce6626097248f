import { Signal } from "../api/signal.ts";

export const THEMES = ["system", "light", "dark"] as const;
export type Theme = (typeof THEMES)[number];

const KEY = "stepwell-theme";

export const theme = new Signal<Theme>("system");

theme.subscribe(() => {
  document.documentElement.dataset.theme = theme.get();
  localStorage.setItem(KEY, theme.get());
});
theme.set(THEMES.find((one) => one === localStorage.getItem(KEY)) ?? "system");
