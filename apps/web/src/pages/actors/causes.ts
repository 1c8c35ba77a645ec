interface Step {
  Number: number;
  Cause: number;
}

/**
 * Puts each step beneath its cause, with the newest chain first. An effect is left out unless it, or
 * something that it causes, `matters`.
 */
export function inChains<T extends Step>(
  steps: T[],
  matters: (step: T) => boolean,
): { step: T; depth: number }[] {
  const effects = new Map(steps.map((step) => [step.Number, [] as T[]]));
  const firsts: T[] = [];
  for (const step of steps) (effects.get(step.Cause) ?? firsts).push(step);
  function chain(step: T, depth: number): { step: T; depth: number }[] {
    const beneath = (effects.get(step.Number) ?? []).flatMap((effect) => chain(effect, depth + 1));
    return depth === 0 || beneath.length > 0 || matters(step) ? [{ step, depth }, ...beneath] : [];
  }
  return firsts.reverse().flatMap((step) => chain(step, 0));
}
