import { Check, Copy, LoaderCircle, type LucideIcon } from "lucide-react";
import { type ComponentProps, type ReactNode, useState } from "react";

type ButtonProps = ComponentProps<"button"> & {
  look?: "primary" | "danger" | "quiet";
  compact?: boolean;
  icon?: LucideIcon;
  /** What it started is under way. */
  busy?: boolean;
};

export const Button = ({ look, compact, icon: Icon, busy, className, children, ...rest }: ButtonProps): ReactNode => (
  <button
    type="button"
    {...rest}
    className={["button", look, compact && "compact", className].filter(Boolean).join(" ")}
    disabled={busy || rest.disabled}
  >
    {busy ? <LoaderCircle className="spin" /> : Icon && <Icon />}
    {children}
  </button>
);

export const IconButton = ({ label, ...rest }: ButtonProps & { label: string }): ReactNode => (
  <Button look="quiet" compact className="square" aria-label={label} title={label} {...rest} />
);

/** Browsers have a clipboard only under TLS and on loopback. `text` may be costly to make. */
export function CopyButton({ what, text }: { what: string; text: () => string }): ReactNode {
  const [isCopied, setCopied] = useState(false);
  const copy = async (): Promise<void> => {
    await navigator.clipboard.writeText(text());
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  };
  return isSecureContext && <IconButton icon={isCopied ? Check : Copy} label={`Copy ${what}`} onClick={copy} />;
}
