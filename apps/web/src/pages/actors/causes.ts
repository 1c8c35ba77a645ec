interface Step {
  Number: number;
  Cause: number;
}

/** Puts each step beneath its cause, with the newest chain first. One whose cause is gone begins a chain. */
export function inChains<T extends Step>(steps: T[]): { step: T; depth: number }[] {
  const effects = new Map(steps.map((step) => [step.Number, [] as T[]]));
  const firsts: T[] = [];
  for (const step of steps) (effects.get(step.Cause) ?? firsts).push(step);
  const chain = (step: T, depth: number): { step: T; depth: number }[] => [
    { step, depth },
    ...(effects.get(step.Number) ?? []).flatMap((effect) => chain(effect, depth + 1)),
  ];
  return firsts.reverse().flatMap((step) => chain(step, 0));
}
