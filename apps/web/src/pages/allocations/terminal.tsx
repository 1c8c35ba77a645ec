// A command runs only once somebody presses Connect, so that no link can run one.
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { type Allocation, isLive, likeliestTask, tasksOf } from "../../api/allocations";
import { Button, Empty, Notice, Picker, Section, Toolbar } from "../../ui";
import type { Command, Standing } from "./terminal-session";

const shell = "export TERM=xterm-256color; command -v bash >/dev/null && exec bash; exec sh";

/** Words with spaces between them. Quotes keep words together. */
function wordsOf(line: string): string[] {
  const words = line.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? ["/bin/sh", "-c", `'${shell}'`];
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}

interface ScreenProps {
  command: Command;
  isConnected: boolean;
  onStanding: (standing: Standing) => void;
}

function Screen({ command, isConnected, onStanding }: ScreenProps): JSX.Element {
  const host = useRef<HTMLDivElement>(null);
  const hangUp = useRef<() => void>();
  useEffect(() => {
    const ending = new AbortController();
    import("./terminal-session").then(
      ({ startSession }) => {
        if (host.current && !ending.signal.aborted)
          hangUp.current = startSession(host.current, command, ending.signal, onStanding);
      },
      () =>
        onStanding({ phase: "failed", text: "Could not load the terminal. Reload the page to try again." }),
    );
    return () => ending.abort();
  }, [command, onStanding]);
  useEffect(() => {
    if (!isConnected) hangUp.current?.();
  }, [isConnected]);
  return (
    <div class="terminal-screen">
      <div ref={host} />
    </div>
  );
}

export function TerminalTab({
  allocation,
  hidden,
}: {
  allocation: Allocation;
  hidden: boolean;
}): JSX.Element {
  const running = isLive(allocation)
    ? tasksOf(allocation).filter((each) => each.state?.State === "running")
    : [];
  const [picked, pick] = useState("");
  const [line, setLine] = useState("");
  const [command, setCommand] = useState<Command>();
  const [standing, setStanding] = useState<Standing>();
  const task = (running.find((each) => each.Name === picked) ?? likeliestTask(running))?.Name;
  const isConnected = standing?.phase === "connecting" || standing?.phase === "open";

  function submit(event: Event): void {
    event.preventDefault();
    if (isConnected) return setStanding({ phase: "ended", text: "Disconnected" });
    if (task === undefined) return;
    setCommand({ allocation: allocation.ID, namespace: allocation.Namespace, task, words: wordsOf(line) });
    setStanding({ phase: "connecting", text: "Connecting…" });
  }

  return (
    <div hidden={hidden}>
      <Section flush>
        {(task !== undefined || isConnected) && (
          <form class="terminal-form" onSubmit={submit}>
            <Toolbar>
              {running.length > 1 && !isConnected && (
                <Picker
                  label="Task"
                  value={task ?? ""}
                  options={running.map((each) => each.Name)}
                  onChange={pick}
                />
              )}
              <input
                class="mono terminal-command"
                aria-label="Command"
                placeholder="bash, or else sh"
                spellcheck={false}
                autocapitalize="off"
                disabled={isConnected}
                value={line}
                onInput={(event) => setLine(event.currentTarget.value)}
              />
              <Button
                type="submit"
                kind={isConnected ? undefined : "primary"}
                icon={isConnected ? "close" : "terminal"}
              >
                {isConnected ? "Disconnect" : "Connect"}
              </Button>
            </Toolbar>
          </form>
        )}
        {standing?.phase === "failed" && <Notice tone="bad">{standing.text}</Notice>}
        {command ? (
          <>
            <Screen command={command} isConnected={isConnected} onStanding={setStanding} />
            <footer class="pane-footer" data-live={standing?.phase === "open"}>
              <span role="status">{standing?.phase === "failed" ? "Disconnected" : standing?.text}</span>
              <span>Shift+Tab leaves the terminal</span>
            </footer>
          </>
        ) : (
          <Empty
            icon="terminal"
            title={task === undefined ? "No task is running" : `Run a command in ${task}`}
          >
            {task === undefined
              ? "A terminal needs a running task. The logs and files may tell what happened."
              : "It has the task's environment, files and limits, and ends when you leave this allocation."}
          </Empty>
        )}
      </Section>
    </div>
  );
}
