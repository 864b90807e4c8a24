import { rmSync } from 'node:fs';
import { describe, expect, it, jest } from '@jest/globals';
import { fileIn } from '#instance/data-folder';
import { FileImport } from '#sources/import-files';
import { storeOf } from '#sources/sync/source-store';
import { openInstance, refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { event, failedRun, iso, started } from './fixtures.js';
import { DAY, HOUR, MINUTE, ago, failsNow } from './monitoring-fixtures.js';
import { BASE, eachWithReceiver } from './notification-fixtures.js';
import { CATALOG, deploy } from './starts-fixtures.js';

let lens: Lens;
const { define, after, bodies } = eachWithReceiver((own) => (lens = own));
const messages = (slug?: string) => bodies(slug).map(({ data }) => data.incident.message);
const succeeds = (run: string) =>
  lens.report(ago(lens, 0, [started(run), event(run, 'RunFinished', { status: 'Completed' })]));
const logArrives = (run: string, text: string) =>
  lens.report(ago(lens, 0, [event(run, 'LogAppended', { step: 'build', offset: 0, text })]));

describe('an incident', () => {
  it('is announced once, across runs, a restart and a rebuild', async () => {
    await define();
    const timestamp = iso(lens.clock.now);
    const { runs } = await failsNow(lens, 'a', { entity: 'api' });
    await after();
    const [{ fingerprint }] = (await lens.call('get_failure_report')).incidents;
    expect(bodies()).toEqual([
      {
        type: 'incident.opened',
        timestamp,
        data: {
          notification: 'hook',
          url: `${BASE}/#/runs/${runs.a}`,
          run: expect.objectContaining({ uuid: runs.a, status: 'Failed', process: 'deploy', entity: 'api' }),
          incident: { fingerprint, category: 'disk', element: 'build', message: 'Error: disk full' },
        },
      },
    ]);
    for (const [i, between] of [undefined, () => rmSync(fileIn(lens.folder, 'views'))].entries()) {
      await failsNow(lens, `again-${i}`, { entity: 'web' });
      await lens.restart(between);
      await after();
    }
    await failsNow(lens, 'other', { log: 'Error: connection refused\n' });
    await after();
    expect(messages()).toEqual(['Error: disk full', 'Error: connection refused']);
  });

  it.each([
    ['not when mended but soon back', true, 5 * HOUR, 1],
    ['when mended and quiet', true, 7 * HOUR, 2],
    ['not when it was never mended', false, 6 * DAY, 1],
    ['after a week in any case', false, 7 * DAY, 2],
  ])('is new again %s', async (_, mended, gap, count) => {
    await define();
    await failsNow(lens, 'a');
    await after();
    if (mended) await succeeds('fine');
    await after(gap);
    await failsNow(lens, 'b');
    await after();
    expect(bodies()).toHaveLength(count);
  });

  it('stays one for as long as it keeps coming, also once its stream is summarised', async () => {
    await define();
    for (let i = 0; i < 4; i++) {
      await failsNow(lens, `r${i}`);
      await after();
      await after(3 * DAY);
    }
    const { log, catalog } = lens.instance.services;
    const stream = `notification-${catalog.of('Notification').withKey('hook')!.uuid}`;
    const events = await log.read(stream);
    await log.append(
      stream,
      events.length,
      Array.from({ length: 1000 }, () => events.at(-1)!),
    );
    await after();
    expect((await log.read(stream)).map(({ type }) => type)).toEqual(['LedgerSummarised']);
    expect(await lens.call('verify_store')).toMatchObject({ ok: true });
    await lens.restart();
    await failsNow(lens, 'last');
    await after();
    expect(bodies()).toHaveLength(1);
  });

  it('is not looked for while nothing changes, and is found as soon as something does', async () => {
    await define({ events: 'incident' });
    await failsNow(lens, 'a');
    await after();
    await after(1000);
    const scans = jest.spyOn(lens.instance.services.index.table.words.source, 'codeOf');
    await after(1000);
    expect(scans).not.toHaveBeenCalled();
    await failsNow(lens, 'b', { log: 'Error: timed out\n' });
    for (const ms of [1000, 1000, 8000]) await after(ms);
    expect(scans).toHaveBeenCalled();
    expect(messages()).toEqual(['Error: disk full', 'Error: timed out']);
  });

  it('waits for a log that is a little late', async () => {
    await define();
    await failsNow(lens, 'a', { log: undefined });
    await after(30_000);
    await logArrives('a', 'Error: disk full\n');
    await after(1000);
    expect(bodies()).toEqual([]);
    await after(10_000);
    expect(messages()).toEqual(['Error: disk full']);
  });

  it('is not announced again for a log that is very late, which hides no other failure', async () => {
    await define();
    await failsNow(lens, 'a', { log: undefined });
    await after();
    await failsNow(lens, 'b', { log: undefined });
    await after(1000);
    await logArrives('a', 'Error: disk full\n');
    await logArrives('b', 'Error: connection refused\n');
    await failsNow(lens, 'c');
    await after();
    await failsNow(lens, 'd', { log: undefined });
    await after();
    expect(messages()).toEqual([null, 'Error: connection refused', null]);
  });

  it('is never earlier than the definition, backfilled, or a recording', async () => {
    await failsNow(lens, 'before');
    lens.clock.now += 1;
    await define();
    lens.clock.now += 2 * HOUR;
    await lens.report(
      ago(lens, HOUR, [
        ...failedRun('backfilled'),
        started('asks'),
        event('asks', 'ApprovalRequested', { step: 'go' }),
      ]),
    );
    const elsewhere = await openInstance(iso(lens.clock.now));
    await failsNow(elsewhere, 'recorded');
    await lens.call('import_recording', { body: await elsewhere.call('export_run', { run_uuid: 'recorded' }) });
    await elsewhere.close();
    await after();
    expect(bodies()).toEqual([]);
    await failsNow(lens, 'live');
    await lens.restart();
    await after(3 * HOUR);
    expect(messages()).toEqual(['Error: disk full']);
  });

  it('is not read into an old log that has no times, whose file is new', async () => {
    await define();
    const files = new FileImport({});
    files.addLog({ path: 'copied.log', text: 'Error: disk full\n', modifiedAt: lens.clock.now });
    const text = `${iso(lens.clock.now - 1000)} Starting\n${iso(lens.clock.now)} Error: timed out\n`;
    files.addLog({ path: 'dated.log', text, modifiedAt: lens.clock.now });
    await lens.report([...files.events()]);
    await after();
    expect((await lens.list({ status: 'Failed', countOnly: true })).total).toBe(2);
    expect(messages()).toEqual([expect.stringContaining('timed out')]);
  });

  it('is announced when its Source finds it after an outage, but not from an import, a first sync or a new repository', async () => {
    const source = (slug: string) => lens.apply({ kind: 'Source', slug, type: 'github', path: slug });
    const failure = (cause: string, ms: number, entity = 'repositories/acme/old') =>
      ago(lens, ms, failedRun(cause, { source: 'github', entity, log: `Error: ${cause}\n` }));
    const finds = (slug: string, events: any[]) => {
      const { services, access } = lens.instance;
      const definition = services.catalog.of('Source').withKey(slug)!;
      return storeOf(definition, (user) => access.callerFrom({ user }), services).report(events);
    };
    await define();
    await source('acme');
    await finds('acme', failure('long ago', 48 * HOUR));
    lens.clock.now += 5 * HOUR;
    await finds('acme', failure('disk full', 4 * HOUR));
    await finds('acme', failure('access denied', 4 * HOUR, 'repositories/acme/new'));
    await lens.report(failure('timed out', 4 * HOUR));
    lens.clock.now += 1;
    await source('other');
    await finds('other', failure('no such host', 3 * HOUR));
    await after();
    expect(messages()).toEqual(['Error: disk full']);
  });

  it('is not dug up by a wider filter, or by defining the Notification again', async () => {
    await define({ process: 'other' });
    await failsNow(lens, 'a');
    await after();
    await define();
    await after();
    await lens.call('delete_definition', { kind: 'Notification', reference: 'hook' });
    await failsNow(lens, 'b');
    await after();
    await define();
    await after();
    expect(bodies()).toEqual([]);
  });

  it('goes to those whose filters it passes, even if its start arrives last', async () => {
    await lens.apply(...CATALOG, { kind: 'Entity', resource: 'services', slug: 'shop', team: 'payments' });
    const fits = {
      team: 'Payments',
      process: 'Dep*',
      entity: 'shop',
      resource: 'services',
      source: 'report',
      labels: { pr: 7 },
    };
    const misses = {
      team: 'search',
      process: 'dep',
      entity: 'ledger',
      resource: 'vaults',
      source: 'exec',
      labels: { pr: 8 },
      events: 'approval',
    };
    await define(fits);
    for (const [name, value] of Object.entries(misses)) await define({ ...fits, [name]: value }, name);
    const [start, ...rest] = ago(
      lens,
      0,
      failedRun('a', { entity: 'shop', labels: { pr: '7' }, log: 'Error: disk full\n' }),
    );
    await lens.report(rest);
    await after(1000);
    await lens.report([start]);
    await after();
    expect(['hook', ...Object.keys(misses)].filter((slug) => bodies(slug).length > 0)).toEqual(['hook']);
  });
});

it('announces each approval and decision once', async () => {
  await define();
  const ask = (id: string, next?: string[]) => ({
    id,
    type: 'decision',
    question: `${id}?`,
    answers: ['yes', 'no'],
    to: id,
    next,
  });
  await lens.apply(...CATALOG, deploy({ elements: [ask('first', ['second']), ask('second')] }));
  const { instanceUUID } = await lens.call('curated_run_process', { process: 'deploy', entity: 'ledger' });
  await after(0);
  await lens.restart();
  await after();
  await lens.call('decide_approval', { run_uuid: instanceUUID, body: { decision: 'yes' } });
  await after();
  await lens.report(ago(lens, 0, [started('a'), event('a', 'ApprovalRequested', { step: 'go' })]));
  await after(0);
  await lens.report(ago(lens, -MINUTE, [event('a', 'ApprovalRequested', { step: 'go', title: 'Go' })]));
  await after();
  expect(bodies().map(({ type, data: { approval } }) => [type, approval.kind, approval.element])).toEqual([
    ['approval.requested', 'decision', 'first'],
    ['approval.requested', 'decision', 'second'],
    ['approval.requested', 'approval', 'go'],
  ]);
});

describe('the definition', () => {
  it.each([
    [{ format: 'slack', signingSecret: undefined }, /Slack address is a secret/],
    [{ url: 'https://hooks.slack.com/services/T0/B0/abc' }, /Slack address is a secret/],
    [{ url: 'https://example.com/?key=1' }, /no credentials or query/],
    [{ urlSecret: 'also' }, /one address/],
    [{ signingSecret: undefined }, /needs a key/],
    [{ team: 'nobody' }, /Team .*nobody.* is not defined/],
    [{ process: [] }, /list of 1 to 500/],
    [{ quietFor: '8d' }, /up to 7d/],
  ])('is refused with %j', async (fields, message) => {
    expect((await refusalOf(define(fields))).message).toMatch(message);
  });

  it('is for admins, and keeps what it names from being deleted', async () => {
    await lens.apply(
      { kind: 'Team', slug: 'red' },
      { kind: 'User', slug: 'author' },
      { kind: 'Role', slug: 'author', permissions: ['read', 'manage:definitions'] },
      { kind: 'RoleBinding', slug: 'author', user: 'author', role: 'author' },
    );
    const body = { definitions: [{ kind: 'Notification', slug: 'own', format: 'slack', urlSecret: 'x' }] };
    expect((await refusalOf(lens.call('apply_definitions', { body }, 'author'))).message).toMatch(/needs an admin/);
    await define({ team: 'red' });
    expect((await refusalOf(lens.call('delete_definition', { kind: 'Team', reference: 'red' }))).code).toBe('IN_USE');
  });
});
