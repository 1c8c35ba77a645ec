// What an operator can do to a whole job.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { del, put, route } from "../../api/client";
import { href, links, navigate } from "../../shell/links";
import { Button, format } from "../../ui";
import { DispatchDialog } from "./dispatch";
import type { JobProps } from "./page";
import { startAgain } from "./submit";

function stopWarning({ row }: JobProps): string {
  if (row.Children) return "It will launch no more children. Those that run now go on.";
  const live = row.Allocations.Running + row.Allocations.Starting;
  const effect =
    live > 0 ? `This stops ${format.plural(live, "allocation")}.` : "Nothing more will be placed.";
  return `${effect} The job is kept for now, and you can start it again.`;
}

export function JobActions({ job, row }: JobProps): JSX.Element {
  const [dispatching, setDispatching] = useState(false);
  const { ID: id, Namespace: namespace, ParentID: parent } = job;
  const isStopped = row.State === "stopped";
  const hasEnded = isStopped || row.State === "complete" || row.State === "failed";

  async function purge(): Promise<void> {
    await del(route`/job/${id}`, { namespace, purge: true });
    navigate(parent ? links.job(parent, namespace) : href("/jobs"));
  }

  return (
    <>
      {row.Periodic && !isStopped && (
        <Button
          kind="primary"
          icon="play"
          confirm={{
            title: `Launch ${id} now?`,
            body: "This makes a child outside its schedule.",
            action: "Launch",
          }}
          onClick={() => put(route`/job/${id}/periodic/force`, undefined, { namespace })}
          done={`Launched ${id}`}
        >
          Launch now
        </Button>
      )}
      {row.Parameterized && !isStopped && (
        <Button kind="primary" icon="play" onClick={() => setDispatching(true)}>
          Dispatch
        </Button>
      )}
      {dispatching && <DispatchDialog job={job} onClose={() => setDispatching(false)} />}
      {isStopped && (
        <Button
          kind="primary"
          icon="play"
          confirm={{
            title: `Start ${id} again?`,
            body: "It will run as it stands, as a new version.",
            action: "Start job",
          }}
          onClick={() => startAgain(job)}
          done={`Started ${id}`}
        >
          Start
        </Button>
      )}
      {row.State === "failed" && (
        <Button
          kind="primary"
          icon="restart"
          confirm={{
            title: `Retry ${id}?`,
            body: "Its failed allocations are placed again.",
            action: "Retry",
          }}
          onClick={() =>
            put(route`/job/${id}/evaluate`, { EvalOptions: { ForceReschedule: true } }, { namespace })
          }
          done={`Retrying ${id}`}
        >
          Retry
        </Button>
      )}
      <Button icon="edit" href={links.job(id, namespace, "edit")}>
        Edit
      </Button>
      {!isStopped && row.State !== "complete" && (
        <Button
          kind="danger"
          icon="stop"
          confirm={{ title: `Stop ${id}?`, body: stopWarning({ job, row }), action: "Stop job" }}
          onClick={() => del(route`/job/${id}`, { namespace })}
          done={`Stopped ${id}`}
        >
          Stop
        </Button>
      )}
      {hasEnded && (
        <Button
          kind="danger"
          icon="trash"
          confirm={{
            title: `Purge ${id}?`,
            body: "This deletes the job and all its versions. It cannot be undone.",
            action: "Purge job",
          }}
          onClick={purge}
          done={`Purged ${id}`}
        >
          Purge
        </Button>
      )}
    </>
  );
}
