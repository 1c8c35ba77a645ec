// Joins xterm.js, which is loaded only with this file, to the exec WebSocket.
import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import "@xterm/xterm/css/xterm.css";
import { currentToken, route, socketUrl } from "../../api/client";
import { themeColor } from "../../shell/theme";
import { format } from "../../ui";

export interface Command {
  allocation: string;
  namespace: string;
  task: string;
  words: string[];
}

export interface Standing {
  phase: "connecting" | "open" | "ended" | "failed";
  text: string;
}

interface Frame {
  stdout?: { data?: string };
  stderr?: { data?: string };
  exited?: boolean;
  result?: { exit_code?: number };
}

// A browser cannot slow a WebSocket's sender, so output past this backlog is dropped.
const longestBacklog = 2 ** 19;
const bytesPerMessage = 16 * 1024;

/** Takes the place of xterm's <style> elements, which the policy forbids: see vite.config.ts. */
class AdoptedStyle extends HTMLElement {
  readonly #sheet = new CSSStyleSheet();

  override set textContent(rules: string) {
    this.#sheet.replaceSync(rules);
  }

  connectedCallback(): void {
    document.adoptedStyleSheets = [...document.adoptedStyleSheets, this.#sheet];
  }

  disconnectedCallback(): void {
    document.adoptedStyleSheets = document.adoptedStyleSheets.filter((sheet) => sheet !== this.#sheet);
  }
}
customElements.define("adopted-style", AdoptedStyle);

const bytesOf = (binary: string): Uint8Array => Uint8Array.from(binary, (letter) => letter.charCodeAt(0));

function openScreen(host: HTMLElement, signal: AbortSignal): Terminal {
  const { color, backgroundColor } = getComputedStyle(host);
  const terminal = new Terminal({
    fontFamily: themeColor("--mono"),
    fontSize: 13,
    lineHeight: 1.2,
    scrollback: 5000,
    minimumContrastRatio: 3,
    theme: { foreground: color, background: backgroundColor },
  });
  const fitting = new FitAddon();
  terminal.loadAddon(fitting);
  terminal.attachCustomKeyEventHandler((event) => !(event.key === "Tab" && event.shiftKey));
  terminal.open(host);
  fitting.fit();
  terminal.focus();
  const resizing = new ResizeObserver(() => host.clientWidth > 0 && fitting.fit());
  resizing.observe(host);
  signal.addEventListener("abort", () => {
    resizing.disconnect();
    terminal.dispose();
  });
  return terminal;
}

/** Feeds the screen as fast as it draws. What has waited longest is dropped, so the end is always seen. */
function outputTo(terminal: Terminal): (base64: string) => void {
  const waiting: string[] = [];
  let backlog = 0;
  let isDrawing = false;
  let hasSkipped = false;

  function drawWaiting(): void {
    isDrawing = waiting.length > 0;
    if (!isDrawing) return;
    if (hasSkipped) terminal.write("\r\n\x1b[0;2m[Output comes too fast: some is skipped]\x1b[0m\r\n");
    terminal.write(bytesOf(waiting.splice(0).join("")), drawWaiting);
    backlog = 0;
    hasSkipped = false;
  }

  return (base64) => {
    const piece = atob(base64);
    waiting.push(piece);
    backlog += piece.length;
    while (backlog > longestBacklog && waiting.length > 1) {
      backlog -= waiting.shift()?.length ?? 0;
      hasSkipped = true;
    }
    if (!isDrawing) drawWaiting();
  };
}

/** `signal` ends the command and removes the screen. What this returns ends only the command. */
export function startSession(
  host: HTMLElement,
  { allocation, namespace, task, words }: Command,
  signal: AbortSignal,
  report: (standing: Standing) => void,
): () => void {
  const terminal = openScreen(host, signal);
  const output = outputTo(terminal);
  const query = { namespace, task, command: JSON.stringify(words), tty: true, ws_handshake: true };
  const socket = new WebSocket(socketUrl(route`/client/allocation/${allocation}/exec`, query));
  const unsent: string[] = [];
  const send = (message: object): void => {
    if (socket.readyState === WebSocket.CONNECTING) unsent.push(JSON.stringify(message));
    else if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
  };
  const sendSize = (): void => send({ tty_size: { width: terminal.cols, height: terminal.rows } });
  const sendInput = (bytes: Uint8Array): void => {
    for (let at = 0; at < bytes.length; at += bytesPerMessage) {
      send({ stdin: { data: btoa(String.fromCharCode(...bytes.subarray(at, at + bytesPerMessage))) } });
    }
  };
  const hangUp = (): void => {
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
  };

  send({ version: 1, auth_token: currentToken() });
  sendSize();
  terminal.onResize(sendSize);
  terminal.onData((text) => sendInput(new TextEncoder().encode(text)));
  terminal.onBinary((binary) => sendInput(bytesOf(binary)));

  socket.onopen = () => {
    for (const message of unsent.splice(0)) socket.send(message);
    report({ phase: "open", text: `Connected to ${task}` });
  };
  socket.onmessage = ({ data }: MessageEvent<string>) => {
    const { stdout, stderr, exited, result } = JSON.parse(data) as Frame;
    for (const piece of [stdout?.data, stderr?.data]) if (piece) output(piece);
    if (!exited) return;
    hangUp();
    report({ phase: "ended", text: `Exited with code ${result?.exit_code ?? 0}` });
  };
  socket.onclose = ({ reason }) =>
    report({
      phase: "failed",
      text: format.capitalize(reason || "The connection to the task's node failed."),
    });
  signal.addEventListener("abort", hangUp);
  return hangUp;
}
