/** What an answer tells of the run itself, apart from its identity and its place among other runs. */
export function telling(run: any): object {
  const { status, process, entity, startedAt, finishedAt, url, labels, steps, failureReason, unknown } = run;
  return { status, process, entity, startedAt, finishedAt, url, labels, steps, failureReason, unknown };
}

export const statusesOf = (run: any) => Object.fromEntries(run.steps.map((step: any) => [step.element, step.status]));

export const unknownOf = (run: any): string[] => run.unknown.map(({ fact }: any) => fact);
