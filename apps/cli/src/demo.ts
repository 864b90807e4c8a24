import { hash } from 'node:crypto';
import type { Instance } from '#instance/instance';
import type { Page } from '#operations/paging';
import type { ReportedEvent } from '#runs/events';
import { sendEvents } from '#sources/send-events';
import { callsOver, reporting } from './connect.js';
import { RELEASE, RELEASES, releaseOf } from './demo-release.js';

const HOUR_MS = 3_600_000;
const HOURS = 14 * 24;

const OWNERS = {
  'api-gateway': 'payments',
  ledger: 'payments',
  checkout: 'payments',
  indexer: 'search',
  'search-ui': 'search',
};
const NEEDS: Record<string, string[]> = {
  checkout: ['api-gateway', 'ledger'],
  'api-gateway': ['ledger'],
  'search-ui': ['indexer', 'api-gateway'],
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

/** Leaves a call waiting for a person's confirmation, unless one does already. Its token is shown to nobody. */
async function holdCall(instance: Instance): Promise<void> {
  const call = callsOver(instance.toolbox({}));
  if ((await call<Page<unknown>>('list_confirmations', {})).total > 0) return;
  const body = { user: 'release-bot', name: 'demo', collections: ['careful'], expires: '2h' };
  const { token } = await call<{ token: string }>('create_token', { body });
  await instance.toolbox({ token }).call('curated_run_process', releaseOf('indexer', '1.9.0'));
}

/**
 * Fills a folder with two weeks of made-up runs, each with the source `demo` and the label `demo`, and starts a few
 * that are executed once the dispatcher runs.
 */
export async function loadDemo(instance: Instance, now: number): Promise<void> {
  const call = callsOver(instance.toolbox({}));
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
    { kind: 'Resource', slug: 'services', properties: { language: { type: 'string' } } },
    ...Object.entries(OWNERS).map(([slug, team]) => ({
      kind: 'Entity',
      resource: 'services',
      slug,
      team,
      properties: { language: team === 'search' ? 'typescript' : 'go' },
      relations: NEEDS[slug]?.map((other) => ({ type: 'depends_on', to: `services/${other}` })),
    })),
    ...RELEASE,
    // It does not poll, so nothing is ever asked of GitHub.
    {
      kind: 'Source',
      slug: 'example',
      type: 'github',
      path: 'example',
      poll: false,
      entities: { 'example/*': 'services/*' },
    },
  ];
  await call('apply_definitions', { body: { definitions } });
  const hours = Array.from({ length: HOURS }, (_, back) => Math.floor(now / HOUR_MS) - HOURS + back);
  await sendEvents(
    reporting(call),
    hours.flatMap((hour) => [...runOfHour(hour, 1), ...runOfHour(hour, 2)]),
  );
  await call('report_source_sync', {
    source: 'example',
    body: { tookMs: 30 * HOUR_MS, windowMs: 30 * 24 * HOUR_MS, repositories: ['example/search-ui'] },
  });
  for (const start of RELEASES) await callsOver(instance.toolbox({ as: 'release-bot' }))('curated_run_process', start);
  await holdCall(instance);
}
