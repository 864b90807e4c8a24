import { describe, expect, it } from '@jest/globals';
import { MAX_EXPORTED_RUNS } from '#runs/query/export-process-runs';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { AT, eachWithLens, event, failedRun, iso, started } from './fixtures.js';

let lens: Lens;
eachWithLens((own) =>
  (lens = own).apply(
    { kind: 'Team', slug: 'payments' },
    { kind: 'Resource', slug: 'services' },
    { kind: 'Entity', resource: 'services', slug: 'ledger', team: 'payments' },
    { kind: 'Entity', resource: 'services', slug: 'stray' },
  ),
);

const passed = (run: string, fields: object = {}) => [
  started(run, fields),
  event(run, 'RunFinished', { status: 'Completed' }),
];
const hoursOn = (hours: number, events: object[]) =>
  events.map((own) => ({ ...own, at: iso(Date.parse(AT) + hours * 3_600_000) }));
const drill = (body: object) => lens.call('drill_process_runs', { body });
const csv = (body: object = {}): Promise<string> => lens.call('export_process_runs', { body });

describe('drill_process_runs', () => {
  it('finds the runs of every group, those under null too', async () => {
    await lens.report([
      ...failedRun('a', { entity: 'ledger', initiator: 'ann', labels: { branch: 'main' }, message: 'No space' }),
      ...failedRun('b', { entity: 'stray', message: 'No route' }),
      ...passed('c', { entity: 'ledger' }),
      ...passed('d'),
      event('e', 'RunFinished', { status: 'Completed' }),
    ]);
    for (const name of ['process', 'initiator', 'entity', 'team', 'failure', 'step', 'labels.branch']) {
      const { groups } = await drill({ groupBy: name });
      expect([name, groups.some(({ key }: any) => key === null)]).toEqual([name, true]);
      for (const { key, count } of groups) {
        const named = name === 'labels.branch' ? { labels: { branch: key } } : { [name]: key };
        expect([name, key, (await drill(key === null ? { without: name } : named)).total]).toEqual([name, key, count]);
      }
    }
    const { nextCursor: cursor } = await drill({ without: 'step', limit: 2 });
    expect(await drill({ cursor })).toMatchObject({ total: 3, returned: 1 });
    expect((await refusalOf(drill({ without: 'day' }))).message).toContain('without');
  });

  it('finds the attempts that the report counts for a flaky step', async () => {
    const { runs } = await lens.report([
      ...failedRun('flaked', { entity: 'ledger', labels: { commit: 'a' } }),
      ...hoursOn(1, passed('same', { entity: 'ledger', labels: { commit: 'a' } })),
      ...hoursOn(2, failedRun('broken', { entity: 'ledger', labels: { commit: 'b' } })),
      ...hoursOn(3, [
        event('retried', 'StepFinished', { step: 'build', status: 'Failed' }),
        event('retried', 'StepFinished', { step: 'build', attempt: 2, status: 'Success' }),
        ...passed('retried'),
      ]),
    ]);
    const { flakySteps } = await lens.call('get_failure_report', { body: { since: AT } });
    expect(flakySteps).toEqual([{ process: 'deploy', element: 'build', count: 2 }]);
    const { items } = await drill({ process: 'deploy', flakyStep: 'build', anyAttempt: true });
    expect(items.map(({ uuid }: any) => uuid)).toEqual([runs.retried, runs.flaked]);
  });
});

describe('export_process_runs', () => {
  it('writes the matching rows, newest first, with nothing where a fact is missing', async () => {
    const { runs } = await lens.report([
      ...failedRun('a', { entity: 'ledger', message: 'Error: "é", twice' }),
      ...hoursOn(1, [event('b', 'RunFinished', { status: 'Timeout' }), ...passed('c')]),
    ]);
    expect((await csv({ status: ['failed', 'timeout'] })).split('\r\n')).toEqual([
      '\uFEFFuuid,attempt,status,process,resource,entity,team,initiator,source,startedAt,finishedAt,durationMs,failure',
      expect.stringMatching(`^"${runs.b}",1,"Timeout",,,,,,.*,,"2026-05-24T11:00:00.000Z",,`),
      `"${runs.a}",1,"Failed","deploy","services","ledger","payments",,"report","2026-05-24T10:00:00.000Z","2026-05-24T10:00:00.000Z",0,"build: Error: ""é"", twice"`,
      '',
    ]);
  });

  it('keeps what a spreadsheet would run as text', async () => {
    const cells = {
      '=1+1': "'=1+1",
      '+1': "'+1",
      '-1+2': "'-1+2",
      '@SUM(A1)': "'@SUM(A1)",
      'a;=1+1': "a;'=1+1",
      'a-b': 'a-b',
    };
    await lens.report(Object.keys(cells).flatMap((initiator, i) => passed(`run-${i}`, { initiator })));
    const text = await csv();
    for (const cell of Object.values(cells)) expect(text).toContain(`,"${cell}",`);
  });

  it('refuses what it would have to cut', async () => {
    expect((await refusalOf(csv({ limit: 5 }))).message).toContain('limit');
    const many = Array.from({ length: MAX_EXPORTED_RUNS }, (_, i) => started(`run-${i}`));
    await lens.report([...many, ...passed('last')]);
    expect((await csv({ status: 'Running' })).split('\r\n')).toHaveLength(MAX_EXPORTED_RUNS + 2);
    expect(await refusalOf(csv())).toMatchObject({ status: 413, message: expect.stringContaining('20001 runs') });
  }, 60_000);
});

it('lists the decisions that each caller may answer', async () => {
  const process = (slug: string, element: object) => ({
    kind: 'Process',
    slug,
    resources: ['services'],
    elements: [element],
  });
  const roles = { ann: 'operator', bob: 'operator', eve: 'viewer', out: 'operator' };
  await lens.apply(
    ...Object.entries(roles).flatMap(([user, role]) => [
      { kind: 'User', slug: user, teams: user === 'out' ? [] : ['payments'] },
      { kind: 'RoleBinding', slug: user, user, role },
    ]),
    { kind: 'Action', slug: 'ship', type: 'noop' },
    process('gated', { id: 'ship', type: 'task', action: 'ship', approval: { teams: ['payments'], required: 2 } }),
    process('asks', {
      id: 'ask',
      type: 'decision',
      question: 'Go on?',
      answers: ['yes', 'no'],
      deciders: { users: ['out'] },
    }),
  );
  const { instanceUUID } = await lens.call('curated_run_process', { process: 'gated', entity: 'ledger' }, 'ann');
  await lens.call('curated_run_process', { process: 'asks', entity: 'ledger' }, 'ann');
  await lens.report([
    started('elsewhere', { entity: 'ledger' }),
    event('elsewhere', 'ApprovalRequested', { step: 'gate' }),
  ]);
  const asked = async (as: string) =>
    (await lens.call('list_my_decisions', {}, as)).items.map(({ kind, element }: any) => `${kind} ${element}`);
  expect(await Promise.all(Object.keys(roles).map(asked))).toEqual([[], ['approval ship'], [], ['decision ask']]);
  await lens.call('decide_approval', { run_uuid: instanceUUID, body: { decision: 'approve' } }, 'bob');
  expect(await asked('bob')).toEqual([]);
});
