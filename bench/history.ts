export const DAY_MS = 86_400_000;
export const TEAMS = 50;
export const ENTITIES = 5000;
const PROCESSES = 200;
const CAUSES = ['connect ECONNREFUSED', 'relation does not exist', 'quota exceeded', 'expected 1 to equal 2'];

export interface Run {
  key: string;
  process: string;
  entity: string;
  team: string;
  status: 'Completed' | 'Failed';
  startedAt: number;
  finishedAt: number;
}

export const teamOf = (entity: number): string => `team-${entity % TEAMS}`;

/** A year of runs that ends at `end`, oldest first, a tenth of them failed. The same count gives the same runs. */
export function* history(count: number, end: number): Generator<Run> {
  let seed = 20_260_525;
  const random = (): number => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
  for (let i = 0; i < count; i++) {
    const entity = Math.floor(random() * ENTITIES);
    const startedAt = Math.floor(end - 365 * DAY_MS * (1 - (i + random()) / count));
    yield {
      key: `run-${i}`,
      process: `process-${Math.floor(random() * PROCESSES)}`,
      entity: `service-${entity}`,
      team: teamOf(entity),
      status: random() < 0.1 ? 'Failed' : 'Completed',
      startedAt,
      finishedAt: startedAt + Math.floor(random() * 600_000),
    };
  }
}

export function eventsOf({ key: run, process, entity, status, startedAt, finishedAt }: Run): object[] {
  const at = new Date(finishedAt).toISOString();
  const message = `Error: ${CAUSES[finishedAt % CAUSES.length]} in ${process}`;
  return [
    { run, type: 'RunStarted', at: new Date(startedAt).toISOString(), process, entity },
    ...(status === 'Failed' ? [{ run, type: 'StepFinished', at, step: 'main', status, message }] : []),
    { run, type: 'RunFinished', at, status },
  ];
}

export function* inBatches<Item>(items: Iterable<Item>, size: number): Generator<Item[]> {
  let batch: Item[] = [];
  for (const item of items) {
    if (batch.push(item) < size) continue;
    yield batch;
    batch = [];
  }
  if (batch.length > 0) yield batch;
}
