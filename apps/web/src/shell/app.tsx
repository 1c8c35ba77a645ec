import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { useLocation } from "preact-iso";
import { reachable, token } from "../api/client";
import { retryNow } from "../api/feeds";
import { useStore } from "../api/store";
import { Button, Modal, Notice, Toasts } from "../ui";
import { Header } from "./header";
import { Navigation } from "./navigation";
import { Palette } from "./palette";
import { Router } from "./router";
import { overlay, ShortcutSheet, useShortcuts } from "./shortcuts";

function Disconnected(): JSX.Element | null {
  if (useStore(reachable)) return null;
  return (
    <div class="disconnected" role="alert">
      <Notice
        tone="warn"
        icon="offline"
        title="Disconnected"
        actions={
          <Button small onClick={retryNow}>
            Try now
          </Button>
        }
      >
        The agent at {location.host} does not answer, so this page may be out of date. It reconnects by
        itself.
      </Notice>
    </div>
  );
}

export function App(): JSX.Element {
  const { url, query } = useLocation();
  const secret = useStore(token);
  const shown = useStore(overlay);
  const [menuIsOpen, setMenuIsOpen] = useState(false);
  useEffect(() => setMenuIsOpen(false), [url]);
  useShortcuts();

  // Nothing that was read with one token, or in one region, stays on show under another.
  return (
    <>
      <a class="skip" href="#main">
        Skip to the page
      </a>
      <aside class="side">
        <Navigation />
      </aside>
      <div class="frame" key={`${secret} ${query.region}`}>
        <div class="top">
          <Header onMenu={() => setMenuIsOpen(true)} />
          <Disconnected />
        </div>
        <main id="main" tabIndex={-1}>
          <Router key={query.namespace} />
        </main>
      </div>
      {menuIsOpen && (
        <Modal class="drawer" label="Menu" light onClose={() => setMenuIsOpen(false)}>
          <Navigation />
        </Modal>
      )}
      {shown === "palette" && <Palette onClose={() => overlay.set(undefined)} />}
      {shown === "shortcuts" && <ShortcutSheet onClose={() => overlay.set(undefined)} />}
      <Toasts />
    </>
  );
}
