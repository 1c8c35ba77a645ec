import type { JSX } from "preact";
import { type Allocation, isLive, type Port, type Task, tasksOf } from "../../api/allocations";
import { links } from "../../shell/links";
import { Badge, Button, Copy, Facts, format, Id, Nothing, Section, Table, Time, Why } from "../../ui";
import { Timeline } from "../../ui/timeline";
import { hostAndPort } from "../services/address";
import { AllocationChecks } from "../services/checks";
import { momentsOf } from "./events";
import { Usage } from "./usage";

type Props = { allocation: Allocation };

const allocationLink = (id: string): JSX.Element => <Id id={id} href={links.allocation(id)} />;

function Summary({ allocation }: Props): JSX.Element {
  const {
    JobID,
    Namespace,
    DeploymentID,
    EvalID,
    PreviousAllocation,
    NextAllocation,
    PreemptedByAllocation,
  } = allocation;
  const healthy = allocation.DeploymentStatus?.Healthy;
  return (
    <Section>
      <Facts
        items={[
          [
            "Job",
            <>
              <a href={links.job(JobID, Namespace)}>{JobID}</a> <Badge>v{allocation.JobVersion}</Badge>
            </>,
          ],
          ["Namespace", Namespace],
          ["Node", <a href={links.node(allocation.NodeID)}>{allocation.NodeName}</a>],
          ["Created", <Time at={allocation.CreateTime} />],
          ["Evaluation", <Id id={EvalID} href={links.evaluation(EvalID)} />],
          DeploymentID && [
            "Deployment",
            <>
              <Id id={DeploymentID} href={links.deployment(DeploymentID)} />{" "}
              {healthy != null && <Badge status={healthy ? "healthy" : "unhealthy"} />}
            </>,
          ],
          PreviousAllocation && ["Replaces", allocationLink(PreviousAllocation)],
          NextAllocation && ["Replaced by", allocationLink(NextAllocation)],
          PreemptedByAllocation && ["Preempted by", allocationLink(PreemptedByAllocation)],
        ]}
      />
    </Section>
  );
}

/** A lost or unknown allocation's tasks still have the state that its node last reported. */
function taskStatus({ state }: Task, allocation: Allocation): string {
  if (state?.State === "dead") return state.Failed ? "failed" : "complete";
  if (!isLive(allocation)) return allocation.ClientStatus;
  return state?.Events?.at(-1)?.Type === "Restarting" ? "restarting" : (state?.State ?? "pending");
}

function Tasks({ allocation }: Props): JSX.Element {
  const logsOf = (task: Task): string => links.allocation(allocation.ID, "logs", { task: task.Name });
  return (
    <Section title="Tasks" flush>
      <Table
        label="Tasks"
        rows={tasksOf(allocation)}
        rowKey={(task) => task.Name}
        href={logsOf}
        columns={[
          {
            title: "Name",
            cell: (task) => (
              <>
                <a href={logsOf(task)}>{task.Name}</a>{" "}
                {task.Lifecycle && <Badge>{task.Lifecycle.Sidecar ? "sidecar" : task.Lifecycle.Hook}</Badge>}
              </>
            ),
          },
          { title: "Status", cell: (task) => <Badge status={taskStatus(task, allocation)} /> },
          { title: "Driver", wide: true, cell: (task) => task.Driver },
          {
            title: "CPU",
            wide: true,
            align: "right",
            cell: ({ granted }) => granted && format.megahertz(granted.CPU),
          },
          {
            title: "Memory",
            wide: true,
            align: "right",
            cell: ({ granted }) => granted && format.megabytes(granted.MemoryMB),
          },
          {
            title: "Restarts",
            wide: true,
            align: "right",
            cell: ({ state }) => format.count(state?.Restarts ?? 0),
          },
          {
            title: "Started",
            wide: true,
            align: "right",
            cell: ({ state }) => <Time at={state?.StartedAt} />,
          },
          {
            title: "Open",
            align: "right",
            cell: (task) => (
              <span class="task-links">
                <Button small kind="quiet" icon="file" label={`Logs of ${task.Name}`} href={logsOf(task)} />
                <Button
                  small
                  kind="quiet"
                  icon="folder"
                  label={`Files of ${task.Name}`}
                  href={links.allocation(allocation.ID, "files", { path: task.Name })}
                />
              </span>
            ),
          },
        ]}
      />
    </Section>
  );
}

function Ports({ ports }: { ports: Port[] }): JSX.Element {
  const address = (port: Port): string => hostAndPort(port.HostIP, port.Value);
  return (
    <Section title="Ports" flush>
      <Table
        label="Ports"
        rows={ports}
        rowKey={(port) => `${port.Label} ${port.Value}`}
        columns={[
          { title: "Label", cell: (port) => port.Label },
          {
            title: "Address",
            cell: (port) => (
              <span class="id">
                <span class="mono">{address(port)}</span>
                <Copy text={address(port)} label="Copy the address" />
              </span>
            ),
          },
          ports.some((port) => port.To > 0) && {
            title: "Mapped to",
            align: "right",
            cell: (port) => (port.To > 0 ? port.To : <Nothing />),
          },
        ]}
      />
    </Section>
  );
}

function Reschedules({ allocation }: Props): JSX.Element | null {
  const attempts = allocation.RescheduleTracker?.Events;
  if (!attempts) return null;
  return (
    <Section title="Earlier attempts" flush>
      <Table
        label="Earlier attempts"
        rows={attempts.toReversed()}
        rowKey={(attempt) => attempt.PrevAllocID}
        href={(attempt) => links.allocation(attempt.PrevAllocID)}
        columns={[
          { title: "Allocation", cell: (attempt) => allocationLink(attempt.PrevAllocID) },
          { title: "Node", cell: ({ PrevNodeID }) => <Id id={PrevNodeID} href={links.node(PrevNodeID)} /> },
          { title: "Rescheduled", align: "right", cell: (attempt) => <Time at={attempt.RescheduleTime} /> },
        ]}
      />
    </Section>
  );
}

export function Overview({ allocation }: Props): JSX.Element {
  const ports = allocation.AllocatedResources?.Shared.Ports;
  const isRunning = allocation.ClientStatus === "running";
  const hasEndedBadly =
    ["failed", "lost"].includes(allocation.ClientStatus) || allocation.DesiredStatus !== "run";
  return (
    <>
      <Why kind="allocation" id={allocation.ID} namespace={allocation.Namespace} always={hasEndedBadly} />
      <Summary allocation={allocation} />
      {isRunning && <Usage allocation={allocation} />}
      <Tasks allocation={allocation} />
      <div class="columns">
        <Section title="Events">
          <Timeline moments={momentsOf(allocation)} />
        </Section>
        <div class="stack">
          {ports && <Ports ports={ports} />}
          {isRunning && <AllocationChecks id={allocation.ID} namespace={allocation.Namespace} />}
          <Reschedules allocation={allocation} />
        </div>
      </div>
    </>
  );
}
