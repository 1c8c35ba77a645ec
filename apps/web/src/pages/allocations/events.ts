import { type Allocation, type TaskEvent, tasksOf } from "../../api/allocations";
import type { Tone } from "../../ui";
import type { Moment } from "../../ui/timeline";

function toneOfEvent(event: TaskEvent): Tone {
  if (event.FailsTask || /fail|unhealthy/i.test(event.Type)) return "bad";
  if (event.Type === "Terminated") return event.ExitCode || event.Signal ? "bad" : "idle";
  if (event.Type === "Started") return "good";
  return /restart|kill|signal/i.test(event.Type) ? "warn" : "idle";
}

/** The events of all of an allocation's tasks, oldest first. */
export function momentsOf(allocation: Allocation): Moment[] {
  const tasks = tasksOf(allocation);
  const events = tasks.flatMap(({ Name, state }) =>
    (state?.Events ?? []).map((event) => ({
      at: event.Time,
      tone: toneOfEvent(event),
      title: event.Type,
      subject: tasks.length > 1 ? Name : undefined,
      text: event.DisplayMessage,
    })),
  );
  // The node's clock may be behind the server's, so this one is not sorted.
  const placed: Moment = {
    at: allocation.CreateTime,
    tone: "info",
    title: "Placed",
    text: `On ${allocation.NodeName}`,
  };
  return [placed, ...events.sort((a, b) => a.at - b.at)];
}
