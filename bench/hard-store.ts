import { DAY_MS, inBatches } from './history.js';
import type { Server } from './server.js';

const BINDINGS = 5000;
export const LONG_RUN = 'long-run';
export const FAILED_RUN = 'failed-run';
export const QUIET_RUN = 'quiet-run';
const STEPS = 10_000;
const PROCESSES = 300;
const LATE_SHARE = 0.1;

const entitiesFor = (runs: number): number => Math.max(BINDINGS, runs / 10);

function definitionsFor(runs: number): object[] {
  const entity = (_: unknown, i: number): object => ({
    kind: 'Entity',
    resource: 'services',
    slug: `service-${i}`,
    team: `team-${i % 50}`,
    properties: { tier: i % 4 },
    relations: [{ type: 'depends_on', to: `services/service-${Math.floor(i / 3)}` }],
  });
  return [
    ...Array.from({ length: 50 }, (_, i) => ({ kind: 'Team', slug: `team-${i}` })),
    { kind: 'User', slug: 'bound' },
    { kind: 'Resource', slug: 'services', properties: { tier: { type: 'number' } } },
    { kind: 'Action', slug: 'nothing', type: 'noop' },
    {
      kind: 'Process',
      slug: 'deploy',
      resources: ['services'],
      elements: [{ id: 'go', type: 'task', action: 'nothing' }],
    },
    ...Array.from({ length: entitiesFor(runs) }, entity),
    ...Array.from({ length: BINDINGS }, (_, i) => ({
      kind: 'RoleBinding',
      slug: `bound-${i}`,
      role: 'operator',
      user: 'bound',
      scope: `services/service-${i}`,
    })),
  ];
}

/**
 * A year of runs in which a few processes and entities have most, every run has a commit of its own, failures come in
 * thousands of kinds, and a tenth of the runs arrive up to a year late.
 */
function* hardEvents(count: number, end: number): Generator<object[]> {
  let seed = 7_411;
  const random = (): number => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
  const skewed = (size: number): number => Math.floor(size ** random()) - 1;
  const word = (n: number): string =>
    Array.from(n.toString(26), (digit) => 'abcdefghijklmnopqrstuvwxyz'[parseInt(digit, 26)]).join('');
  for (let i = 0; i < count; i++) {
    const startedAt = Math.floor(end - 365 * DAY_MS * (1 - (random() < LATE_SHARE ? random() * i : i) / count));
    const [run, at] = [`run-${i}`, new Date(startedAt + Math.floor(random() * 600_000)).toISOString()];
    const status = random() < 0.1 ? 'Failed' : 'Completed';
    const entity = `service-${i % 2 ? skewed(entitiesFor(count)) : (i / 2) % entitiesFor(count)}`;
    const labels = { commit: Math.floor(random() * 2 ** 31).toString(16), branch: `branch-${skewed(1000)}` };
    const message = `Error: the module ${word(skewed(5000))} is not there`;
    yield [
      {
        run,
        type: 'RunStarted',
        at: new Date(startedAt).toISOString(),
        process: `job-${skewed(PROCESSES)}`,
        entity,
        labels,
      },
      ...(status === 'Failed' ? [{ run, type: 'StepFinished', at, step: 'main', status, message }] : []),
      { run, type: 'RunFinished', at, status },
    ];
  }
}

/** The first two are of the busiest process, entity and failure, so that their history is the longest. */
function singleRuns(now: number): object[] {
  const at = (ms: number): string => new Date(now - 3_600_000 + ms).toISOString();
  const failing = (run: string, steps: number, entity = 'service-0', module = 'a'): object[] => [
    { run, type: 'RunStarted', at: at(0), process: 'job-0', entity, labels: { branch: 'branch-0' } },
    ...Array.from({ length: steps }, (_, i) => [
      { run, type: 'StepStarted', at: at(i), step: `step-${i}` },
      { run, type: 'StepFinished', at: at(i + 1), step: `step-${i}`, status: i + 1 < steps ? 'Success' : 'Failed' },
    ]).flat(),
    {
      run,
      type: 'LogAppended',
      at: at(steps),
      step: `step-${steps - 1}`,
      text: `building\nError: the module ${module} is not there\n`,
    },
    { run, type: 'RunFinished', at: at(steps), status: 'Failed' },
  ];
  return [...failing(LONG_RUN, STEPS), ...failing(FAILED_RUN, 3), ...failing(QUIET_RUN, 3, 'service-4001', 'zz')];
}

export const asNdjson = (events: object[]): string => events.map((event) => JSON.stringify(event)).join('\n');

export async function loadHardStore(server: Server, runs: number, now: number): Promise<void> {
  for (const definitions of inBatches(definitionsFor(runs), 20_000)) await server.rest('/definitions', { definitions });
  let sending: Promise<unknown> = Promise.resolve();
  for (const batch of inBatches(hardEvents(runs, now), 5000)) {
    const body = asNdjson(batch.flat());
    await sending;
    sending = server.rest('/run-events', body);
  }
  await sending;
  await server.rest('/run-events', singleRuns(now));
}
