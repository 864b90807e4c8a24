import type { Lens } from '../support/open-instance.js';

/** The time so many seconds into the fixtures' morning. */
export const at = (seconds: number) =>
  new Date(Date.parse('2026-05-25T09:00:00Z') + seconds * 1000).toISOString().replace('.000', '');

let count = 0;
export const freshUid = () => `uid-${++count}`;

/** Posts each body on its own, and gives the one run that they make. */
export async function imported(lens: Lens, ...bodies: unknown[]) {
  const uuids = new Set<string>();
  for (const body of bodies)
    for (const uuid of Object.values<string>((await lens.call('import_runs', { body })).runs)) uuids.add(uuid);
  if (uuids.size !== 1) throw new Error(`They made ${uuids.size} runs.`);
  return lens.get([...uuids][0]!);
}

export const statusesOf = (run: any) => Object.fromEntries(run.steps.map((step: any) => [step.element, step.status]));

export const factsOf = (run: any) => run.unknown.map(({ fact }: any) => fact);

/** What must not depend on the order of arrival. */
export function stateOf({ status, attempt, process, entity, startedAt, finishedAt, steps, failureReason }: any) {
  return { status, attempt, process, entity, startedAt, finishedAt, steps, failureReason };
}
