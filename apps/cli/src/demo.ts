import { hash } from 'node:crypto';
import type { ReportedEvent } from '#runs/events';
import { sendEvents } from '#sources/send-events';
import { reporting } from './connect.js';
import type { Call } from './connect.js';

const HOUR_MS = 3_600_000;
const HOURS = 14 * 24;

const OWNERS = {
  'api-gateway': 'payments',
  ledger: 'payments',
  checkout: 'payments',
  indexer: 'search',
  'search-ui': 'search',
};
const PROCESSES = {
  deploy: ['build', 'migrate', 'roll-out'],
  ci: ['install', 'compile', 'test'],
  backup: ['snapshot', 'upload'],
};
const FAULTS: Record<string, string[]> = {
  migrate: ['Applying 0042_add_refunds', 'ERROR: relation "refunds" already exists', 'Rolling back'],
  'roll-out': ['Waiting for 3 replicas', 'Error: readiness probe failed: connect ECONNREFUSED 10.0.4.17:8080'],
  install: ['npm error code ERESOLVE', 'npm error ERESOLVE unable to resolve dependency tree'],
  compile: ["src/refund.ts(18,7): error TS2322: Type 'string' is not assignable to type 'number'."],
  test: ['FAIL src/totals.spec.ts', 'AssertionError: expected 1999 to equal 2000', '    at totals.spec.ts:31:20'],
  upload: ['Writing /var/backups/db.tar', 'tar: db.tar: Cannot write: No space left on device'],
};

/** Everything about a run follows from its hour, so a later start adds the hours since and repeats the rest. */
function* runOfHour(hour: number, attempt: number): Generator<ReportedEvent> {
  const dice = hash('sha256', `demo ${hour}`, 'buffer');
  const pick = <Item>(items: Item[], die: number): Item => items[dice[die]! % items.length]!;
  const [process, steps] = pick(Object.entries(PROCESSES), 0);
  const failing =
    dice[1]! < 60 || hour % 12 === 0
      ? pick(
          steps.filter((step) => FAULTS[step]),
          2,
        )
      : undefined;
  if (attempt === 2 && !(failing && dice[3]! < 64)) return;
  const base = { run: `demo-${hour}`, runAttempt: attempt };
  let clock = hour * HOUR_MS + (attempt - 1) * 1_200_000 + dice[4]! * 2000;
  const after = (ms: number): string => new Date((clock += ms)).toISOString();

  const labels = { demo: 'true', branch: 'main', commit: dice.toString('hex', 8, 28) };
  yield {
    ...base,
    type: 'RunStarted',
    at: after(0),
    process,
    entity: pick(Object.keys(OWNERS), 5),
    source: 'demo',
    initiator: pick(['dev1', 'dev2'], 6),
    labels,
  };
  for (const step of steps) {
    const fails = step === failing && attempt === 1;
    const lines = [`$ make ${step}`, ...(fails ? FAULTS[step]! : []), 'Cleaning up'];
    yield { ...base, type: 'StepStarted', at: after(500), step };
    yield { ...base, type: 'LogAppended', at: after(500), step, text: `${lines.join('\n')}\n`, offset: 0 };
    yield {
      ...base,
      type: 'StepFinished',
      at: after(5000 + dice[7]! * 400),
      step,
      status: fails ? 'Failed' : 'Success',
      exitCode: Number(fails),
    };
    if (fails) break;
  }
  yield { ...base, type: 'RunFinished', at: after(200), status: failing && attempt === 1 ? 'Failed' : 'Completed' };
}

/** Fills a folder with two weeks of made-up runs. Each has the source `demo` and the label `demo`. */
export async function loadDemo(call: Call, now: number): Promise<void> {
  const definitions = [
    ...['payments', 'search'].map((slug) => ({ kind: 'Team', slug, description: 'A demo team.' })),
    ...Object.entries({ admin: 'payments', dev1: 'payments', dev2: 'search' }).map(([slug, team]) => ({
      kind: 'User',
      slug,
      teams: [team],
    })),
    ...['payments', 'search'].map((team) => ({
      kind: 'RoleBinding',
      slug: `${team}-views`,
      role: 'viewer',
      team,
      scope: 'ownTeam',
    })),
    { kind: 'Resource', slug: 'services' },
    ...Object.entries(OWNERS).map(([slug, team]) => ({ kind: 'Entity', resource: 'services', slug, team })),
  ];
  await call('apply_definitions', { body: { definitions } });
  const hours = Array.from({ length: HOURS }, (_, back) => Math.floor(now / HOUR_MS) - HOURS + back);
  await sendEvents(
    reporting(call),
    hours.flatMap((hour) => [...runOfHour(hour, 1), ...runOfHour(hour, 2)]),
  );
}
