import type { ComponentChildren, JSX } from "preact";
import { Icon, type IconName } from "./icons";
import type { Tone } from "./status";

const icons: Record<Tone, IconName> = {
  good: "good",
  warn: "warning",
  bad: "error",
  info: "info",
  idle: "info",
};

interface NoticeProps {
  tone?: Tone;
  icon?: IconName;
  title?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Notice({ tone = "info", icon, title, actions, children }: NoticeProps): JSX.Element {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      <Icon name={icon ?? icons[tone]} />
      <div class="notice-text">
        {title && <strong>{title}</strong>}
        {children && <div>{children}</div>}
      </div>
      {actions && <div class="row">{actions}</div>}
    </div>
  );
}

interface EmptyProps {
  title: string;
  icon?: IconName;
  action?: ComponentChildren;
  /** What to do about it. */
  children?: ComponentChildren;
}

export function Empty({ title, icon = "empty", action, children }: EmptyProps): JSX.Element {
  return (
    <div class="empty">
      <span class="empty-icon">
        <Icon name={icon} />
      </span>
      <h3>{title}</h3>
      {children && <div class="muted">{children}</div>}
      {action && <div class="row">{action}</div>}
    </div>
  );
}
