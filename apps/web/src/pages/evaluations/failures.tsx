import type { JSX } from "preact";
import type { PlacementFailure } from "../../api/jobs";
import { format, Notice } from "../../ui";
import { obstaclesOf } from "./words";

interface Props {
  failures: Record<string, PlacementFailure> | null;
  isPlan?: boolean;
}

const obstaclesShown = 10;

export function PlacementFailures({ failures, isPlan }: Props): JSX.Element {
  return (
    <>
      {Object.entries(failures ?? {}).map(([group, failure]) => {
        const unplaced = format.plural(failure.CoalescedFailures + 1, "allocation");
        const tried = failure.NodesEvaluated > 1 ? ` among ${format.count(failure.NodesEvaluated)}` : "";
        const outcome = isPlan ? `would find no node${tried}` : `found no node${tried} at the last try`;
        const obstacles = obstaclesOf(failure);
        const more = obstacles.length - obstaclesShown;
        return (
          <Notice key={group} tone="warn" title={`${unplaced} of group ${group} ${outcome}`}>
            <ul class="obstacles">
              {obstacles.slice(0, obstaclesShown).map((text) => (
                <li key={text}>{text}</li>
              ))}
              {more > 0 && <li>And {format.plural(more, "more reason")}</li>}
            </ul>
          </Notice>
        );
      })}
    </>
  );
}
