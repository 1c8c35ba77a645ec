// Drain, eligibility and purge.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { put, route } from "../../api/client";
import type { ClusterNode, Drain } from "../../api/nodes";
import { href, navigate } from "../../shell/links";
import { Button, Dialog, Field, Segmented, toast } from "../../ui";

const minute = 60e9;

const paces = {
  deadline: {
    label: "By a deadline",
    effect:
      "Services move at the pace of their migrate blocks, and batch work may finish. What is left at the deadline is stopped.",
  },
  patient: {
    label: "No deadline",
    effect:
      "Services move at the pace of their migrate blocks, and batch work may finish, however long that takes.",
  },
  forced: {
    label: "At once",
    effect: "Every allocation is stopped now, without waiting for its replacement.",
  },
};
type Pace = keyof typeof paces;

const paceOf = (drain: Drain | null): Pace =>
  !drain || drain.Deadline > 0 ? "deadline" : drain.Deadline < 0 ? "forced" : "patient";

interface DialogProps {
  node: ClusterNode;
  onClose: () => void;
}

function DrainDialog({ node, onClose }: DialogProps): JSX.Element {
  const present = node.DrainStrategy;
  const [pace, setPace] = useState(paceOf(present));
  const [minutes, setMinutes] = useState(
    String(present && present.Deadline > 0 ? Math.ceil(present.Deadline / minute) : 60),
  );
  const [keepsSystemJobs, setKeepsSystemJobs] = useState(present?.IgnoreSystemJobs ?? false);
  const [message, setMessage] = useState((present && node.LastDrain?.Meta?.message) ?? "");

  async function drain(): Promise<void> {
    const Deadline = { deadline: Number(minutes) * minute, patient: 0, forced: -1 }[pace];
    await put(route`/node/${node.ID}/drain`, {
      DrainSpec: { Deadline, IgnoreSystemJobs: keepsSystemJobs },
      Meta: message ? { message } : null,
    });
    toast(`Draining ${node.Name}`);
  }

  return (
    <Dialog
      title={`Drain ${node.Name}?`}
      action={present ? "Change the drain" : "Start the drain"}
      danger
      onSubmit={drain}
      onClose={onClose}
    >
      <p>
        Its allocations move to other nodes, or stop if none has room. It takes no new ones until you make it
        eligible again.
      </p>
      <div class="field">
        <Segmented
          label="Pace"
          value={pace}
          options={Object.entries(paces).map(([value, { label }]) => ({ value, label }))}
          onChange={(value) => setPace(value as Pace)}
        />
        <small>{paces[pace].effect}</small>
      </div>
      {pace === "deadline" && (
        <Field label="Minutes from now">
          <input
            type="number"
            required
            min={1}
            max={100_000}
            value={minutes}
            onInput={(event) => setMinutes(event.currentTarget.value)}
          />
        </Field>
      )}
      <Field label="Reason" hint="Optional. It is kept with the node, for others to see.">
        <input value={message} onInput={(event) => setMessage(event.currentTarget.value)} />
      </Field>
      <Field label="Keep system jobs running">
        <input
          type="checkbox"
          checked={keepsSystemJobs}
          onChange={(event) => setKeepsSystemJobs(event.currentTarget.checked)}
        />
      </Field>
    </Dialog>
  );
}

function CancelDialog({ node, onClose }: DialogProps): JSX.Element {
  const [eligible, setEligible] = useState(true);
  async function cancel(): Promise<void> {
    await put(route`/node/${node.ID}/drain`, { DrainSpec: null, MarkEligible: eligible });
    toast(`The drain of ${node.Name} has ended`);
  }
  return (
    <Dialog
      title={`End the drain of ${node.Name}?`}
      action="End the drain"
      onSubmit={cancel}
      onClose={onClose}
    >
      <p>What is still here stays, and what has moved does not come back.</p>
      <Field label="Make the node eligible for new work">
        <input
          type="checkbox"
          checked={eligible}
          onChange={(event) => setEligible(event.currentTarget.checked)}
        />
      </Field>
    </Dialog>
  );
}

function EligibilityButton({ node }: { node: ClusterNode }): JSX.Element {
  const wanted = node.SchedulingEligibility === "eligible" ? "ineligible" : "eligible";
  return (
    <Button
      icon={wanted === "eligible" ? "play" : "pause"}
      title={
        wanted === "eligible" ? "It takes new work again" : "It takes no new work, and keeps what it has"
      }
      onClick={() => put(route`/node/${node.ID}/eligibility`, { Eligibility: wanted })}
      done={`${node.Name} is ${wanted}`}
    >
      Make {wanted}
    </Button>
  );
}

function PurgeButton({ node }: { node: ClusterNode }): JSX.Element {
  async function purge(): Promise<void> {
    await put(route`/node/${node.ID}/purge`);
    navigate(href("/clients"));
  }
  const body = "The cluster forgets this node. If its agent comes back, it joins again.";
  return (
    <Button
      kind="danger"
      icon="trash"
      confirm={{ title: `Purge ${node.Name}?`, body, action: "Purge node" }}
      onClick={purge}
      done={`Purged ${node.Name}`}
    >
      Purge
    </Button>
  );
}

export function NodeActions({ node }: { node: ClusterNode }): JSX.Element {
  const [open, setOpen] = useState<"drain" | "cancel">();
  const close = (): void => setOpen(undefined);
  return (
    <>
      {node.DrainStrategy ? (
        <Button onClick={() => setOpen("cancel")}>End drain</Button>
      ) : (
        <EligibilityButton node={node} />
      )}
      {node.Status === "down" ? (
        <PurgeButton node={node} />
      ) : (
        <Button kind="danger" icon="leave" onClick={() => setOpen("drain")}>
          {node.DrainStrategy ? "Change drain" : "Drain"}
        </Button>
      )}
      {open === "drain" && <DrainDialog node={node} onClose={close} />}
      {open === "cancel" && <CancelDialog node={node} onClose={close} />}
    </>
  );
}
