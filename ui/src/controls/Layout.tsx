import { CircleAlert, CircleCheck, Info, type LucideIcon, TriangleAlert, X } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";

import { IconButton } from "./Button";
import { isComposing } from "./composing";
import { t } from "./strings";

export type Tone = "plain" | "accent" | "good" | "warn" | "bad";

export function Badge({
  tone = "plain",
  icon: Icon,
  children,
}: {
  tone?: Tone;
  icon?: LucideIcon;
  children: ReactNode;
}) {
  return (
    <span className={`badge tone-${tone}`}>
      {Icon && <Icon />}
      {children}
    </span>
  );
}

const NOTICE_ICONS = { plain: Info, accent: Info, good: CircleCheck, warn: TriangleAlert, bad: CircleAlert };

export function Notice({
  tone = "plain",
  action,
  children,
}: {
  tone?: Tone;
  action?: ReactNode;
  children: ReactNode;
}) {
  const Icon = NOTICE_ICONS[tone];
  return (
    <div className={`notice tone-${tone}`}>
      <Icon />
      <div className="grow">{children}</div>
      {action}
    </div>
  );
}

export function Empty({
  icon: Icon,
  title,
  children,
}: {
  icon: LucideIcon;
  title: string;
  children?: ReactNode;
}) {
  return (
    <div className="empty">
      <Icon />
      <strong>{title}</strong>
      {children}
    </div>
  );
}

export function Section({
  title,
  action,
  children,
}: {
  title: string;
  action?: ReactNode;
  children: ReactNode;
}) {
  return (
    <div className="section stack tight">
      <div className="row">
        <h3 className="grow">{title}</h3>
        {action}
      </div>
      {children}
    </div>
  );
}

interface PanelProps {
  /** Its name for a screen reader, and its heading unless there is a `title`. */
  label: string;
  title?: ReactNode;
  actions?: ReactNode;
  className?: string;
  /** Takes the focus when it opens. */
  autoFocus?: boolean;
  onClose: () => void;
  children: ReactNode;
}

/** A region with a heading. Escape closes it. */
export function Panel({ label, title, actions, className = "", autoFocus, onClose, children }: PanelProps) {
  const element = useRef<HTMLElement>(null);
  useEffect(() => {
    if (autoFocus) element.current?.focus({ preventScroll: true });
  }, [autoFocus]);
  return (
    <section
      ref={element}
      className={`panel ${className}`}
      aria-label={label}
      tabIndex={-1}
      onKeyDown={(event) => {
        if (event.key !== "Escape" || isComposing(event.nativeEvent)) return;
        if ((event.target as Element).closest("dialog")) return;
        event.stopPropagation();
        onClose();
      }}
    >
      <div className="panel-head row">
        <h2 className="row grow">{title ?? label}</h2>
        {actions}
        <IconButton small icon={X} label={t.close} onClick={onClose} />
      </div>
      <div className="panel-body">{children}</div>
    </section>
  );
}

const IS_MAC = navigator.userAgent.includes("Mac OS");
const KEY_NAMES: Record<string, string> = {
  mod: IS_MAC ? "⌘" : "Ctrl",
  escape: "Esc",
  delete: "Del",
  "=": "+",
};

/** A shortcut, written as commands have it: `mod+shift+z`. */
export function Keys({ keys }: { keys: string }) {
  return (
    <span className="keys" aria-hidden>
      {keys.split("+").map((key) => (
        <kbd key={key}>{KEY_NAMES[key] ?? key.charAt(0).toUpperCase() + key.slice(1)}</kbd>
      ))}
    </span>
  );
}
