import "@fontsource-variable/inter";
import "@fontsource-variable/jetbrains-mono";
import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/surfaces.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { cache } from "./api/cache.ts";
import { Pages } from "./app/pages.tsx";
import { Shell } from "./app/shell.tsx";
import { Toasts } from "./components/toasts.tsx";
import { SignedIn } from "./session/signed-in.tsx";

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={cache}>
      <SignedIn>
        <Shell>
          <Pages />
        </Shell>
      </SignedIn>
      <Toasts />
    </QueryClientProvider>
  </StrictMode>,
);
