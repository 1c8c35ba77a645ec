// Buttons, and the dialogs in which they ask first.
import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../api/client";
import { Icon, type IconName } from "./icons";
import { Notice } from "./notice";
import { toast } from "./toast";

interface ModalProps {
  class?: string;
  label?: string;
  labelledBy?: string;
  /** Whether a click outside closes it, as suits one with nothing to lose. */
  light?: boolean;
  onClose: () => void;
  children: ComponentChildren;
}

/** A native modal dialog, open for as long as it is rendered. */
export function Modal({
  class: style,
  label,
  labelledBy,
  light,
  onClose,
  children,
}: ModalProps): JSX.Element {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    // Closing it gives the focus back to what had it.
    return () => dialog?.close();
  }, []);
  return (
    <dialog
      ref={element}
      class={style}
      aria-label={label}
      aria-labelledby={labelledBy}
      onClose={(event) => event.currentTarget.isConnected && onClose()}
      onClick={(event) => light && event.target === element.current && onClose()}
    >
      {children}
    </dialog>
  );
}

interface DialogProps {
  title: string;
  onClose: () => void;
  /** The dialog closes once this resolves, and shows the error if it rejects. */
  onSubmit?: () => unknown;
  /** The label of the button that submits. */
  action?: string;
  danger?: boolean;
  disabled?: boolean;
  wide?: boolean;
  children?: ComponentChildren;
}

export function Dialog(props: DialogProps): JSX.Element {
  const { title, onClose, onSubmit, action = "Save", danger, disabled, wide, children } = props;
  const heading = useId();
  const [busy, setBusy] = useState(false);
  const [problem, setProblem] = useState("");

  async function submit(event: Event): Promise<void> {
    const form = event.currentTarget as HTMLFormElement;
    event.preventDefault();
    event.stopPropagation();
    if (busy) return;
    setBusy(true);
    try {
      await onSubmit?.();
      onClose();
    } catch (error) {
      // The dialog may have been closed meanwhile, and a failure must still be seen.
      if (form.isConnected) setProblem(messageOf(error));
      else toast(messageOf(error), "bad");
      setBusy(false);
    }
  }

  return (
    <Modal class={wide ? "dialog roomy" : "dialog"} labelledBy={heading} light={!onSubmit} onClose={onClose}>
      <form onSubmit={(event) => void submit(event)}>
        <h2 id={heading}>{title}</h2>
        <div class="dialog-body">
          {children}
          {problem && <Notice tone="bad">{problem}</Notice>}
        </div>
        <footer>
          <Button onClick={onClose}>{onSubmit ? "Cancel" : "Close"}</Button>
          {onSubmit && (
            <Button type="submit" kind={danger ? "destructive" : "primary"} disabled={disabled} busy={busy}>
              {action}
            </Button>
          )}
        </footer>
      </form>
    </Modal>
  );
}

interface ButtonProps {
  /** "danger" begins something destructive, and "destructive" is the last word on it. */
  kind?: "primary" | "danger" | "destructive" | "quiet";
  icon?: IconName;
  /** Needed if there is only an icon. */
  label?: string;
  title?: string;
  small?: boolean;
  type?: "submit";
  disabled?: boolean;
  busy?: boolean;
  pressed?: boolean;
  href?: string;
  /** While a promise that it returns is open, the button is busy. A rejection is shown. */
  onClick?: () => unknown;
  /** Asks first. */
  confirm?: { title: string; body?: ComponentChildren; action: string };
  /** What a toast says on success. */
  done?: string;
  children?: ComponentChildren;
}

export function Button(props: ButtonProps): JSX.Element {
  const { kind, icon, label, title = label, href, onClick, confirm, done, children } = props;
  const [working, setWorking] = useState(false);
  const [asking, setAsking] = useState(false);
  const busy = props.busy === true || working;

  async function perform(): Promise<void> {
    const outcome = onClick?.();
    if (outcome instanceof Promise) {
      setWorking(true);
      await outcome.finally(() => setWorking(false));
    }
    if (done) toast(done);
  }

  function click(): void {
    if (busy) return;
    if (confirm) setAsking(true);
    else perform().catch((error: unknown) => toast(messageOf(error), "bad"));
  }

  const look = {
    class: ["button", kind, props.small && "small", !children && "bare"].filter(Boolean).join(" "),
    "aria-label": label,
    title,
  };
  const content = [icon && <Icon key="icon" name={icon} />, children];
  if (href !== undefined) {
    return (
      <a {...look} href={href}>
        {content}
      </a>
    );
  }
  return (
    <>
      <button
        {...look}
        type={props.type ?? "button"}
        disabled={props.disabled}
        aria-busy={busy || undefined}
        aria-pressed={props.pressed}
        onClick={click}
      >
        {content}
      </button>
      {asking && confirm && (
        <Dialog
          title={confirm.title}
          action={confirm.action}
          danger={kind === "danger"}
          onSubmit={perform}
          onClose={() => setAsking(false)}
        >
          {confirm.body && <div>{confirm.body}</div>}
        </Dialog>
      )}
    </>
  );
}
