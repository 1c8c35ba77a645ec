// Restart, signal and stop.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { type Allocation, tasksOf } from "../../api/allocations";
import { put, route } from "../../api/client";
import { Button, Dialog, Field, toast } from "../../ui";

const signals = [
  "SIGHUP",
  "SIGINT",
  "SIGQUIT",
  "SIGTERM",
  "SIGKILL",
  "SIGUSR1",
  "SIGUSR2",
  "SIGSTOP",
  "SIGCONT",
];

interface DialogProps {
  allocation: Allocation;
  onClose: () => void;
}

interface TaskFieldProps {
  allocation: Allocation;
  value: string;
  onChange: (task: string) => void;
}

function TaskField({ allocation, value, onChange }: TaskFieldProps): JSX.Element {
  return (
    <Field label="Task">
      <select value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        <option value="">All that are running</option>
        {tasksOf(allocation).map(({ Name, state }) => (
          <option key={Name} value={Name} disabled={state?.State !== "running"}>
            {Name}
          </option>
        ))}
      </select>
    </Field>
  );
}

function RestartDialog({ allocation, onClose }: DialogProps): JSX.Element {
  const [task, setTask] = useState("");
  const [fromStart, setFromStart] = useState(false);
  async function restart(): Promise<void> {
    await put(route`/client/allocation/${allocation.ID}/restart`, {
      TaskName: task,
      AllTasks: !task && fromStart,
    });
    toast(`Restarting ${task || allocation.Name}`);
  }
  return (
    <Dialog
      title={`Restart ${allocation.Name}?`}
      action="Restart"
      danger
      onSubmit={restart}
      onClose={onClose}
    >
      <p>Its processes are stopped and started again, on the same node and with the same files.</p>
      <TaskField allocation={allocation} value={task} onChange={setTask} />
      {!task && tasksOf(allocation).some((each) => each.Lifecycle) && (
        <Field label="Also run the tasks that have finished">
          <input
            type="checkbox"
            checked={fromStart}
            onChange={(event) => setFromStart(event.currentTarget.checked)}
          />
        </Field>
      )}
    </Dialog>
  );
}

function SignalDialog({ allocation, onClose }: DialogProps): JSX.Element {
  const [task, setTask] = useState("");
  const [signal, setSignal] = useState("SIGHUP");
  async function send(): Promise<void> {
    await put(route`/client/allocation/${allocation.ID}/signal`, { Task: task, Signal: signal });
    toast(`Sent ${signal} to ${task || allocation.Name}`);
  }
  return (
    <Dialog
      title={`Signal ${allocation.Name}?`}
      action={`Send ${signal}`}
      danger
      onSubmit={send}
      onClose={onClose}
    >
      <Field label="Signal" hint="Most signals end a program that does not handle them.">
        <select value={signal} onChange={(event) => setSignal(event.currentTarget.value)}>
          {signals.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </Field>
      <TaskField allocation={allocation} value={task} onChange={setTask} />
    </Dialog>
  );
}

export function AllocationActions({ allocation }: { allocation: Allocation }): JSX.Element {
  const [open, setOpen] = useState<"restart" | "signal">();
  const close = (): void => setOpen(undefined);
  const isStopping = allocation.DesiredStatus !== "run";
  const runs = tasksOf(allocation).some((task) => task.state?.State === "running");
  return (
    <>
      <Button icon="restart" disabled={isStopping} onClick={() => setOpen("restart")}>
        Restart
      </Button>
      <Button icon="pulse" disabled={!runs} onClick={() => setOpen("signal")}>
        Signal
      </Button>
      <Button
        kind="danger"
        icon="stop"
        disabled={isStopping}
        confirm={{
          title: `Stop ${allocation.Name}?`,
          body: "Its tasks are stopped, and the job places a new allocation instead. To run fewer, scale the job.",
          action: "Stop allocation",
        }}
        onClick={() => put(route`/allocation/${allocation.ID}/stop`)}
        done={`Stopping ${allocation.Name}`}
      >
        Stop
      </Button>
      {open === "restart" && <RestartDialog allocation={allocation} onClose={close} />}
      {open === "signal" && <SignalDialog allocation={allocation} onClose={close} />}
    </>
  );
}
