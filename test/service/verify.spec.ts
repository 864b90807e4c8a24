import { copyFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens, failedRun } from './fixtures.js';
import { PADDING, SOUND, execIn, fill, keepReporting } from './integrity-fixtures.js';

let lens: Lens;
let waiting: string;
eachWithLens(async (own) => (waiting = await fill((lens = own))));
const views = () => join(lens.folder, 'views.db');
const verify = () => lens.call('verify_store');
const many = (count: number) => Array.from({ length: count }, (_, n) => failedRun(`old-${n}`)).flat();

/** By table: a change to it, and the part in which it shows. */
const CHANGES: Record<string, [sql: string, part?: string]> = {
  definitions: ["SET definition = json_set(definition, '$.name', 'Other') WHERE definition ->> 'slug' = 'api'"],
  entity_versions: ['SET at = at + 1'],
  tokens: ["SET token = json_set(token, '$.expiresAt', null)"],
  checks: ["SET result = replace(result, 'passed', 'failed')"],
  sources: ["SET state = json_set(state, '$.error', 'no')"],
  confirmations: ['SET open_until = 0'],
  secrets: ["SET owner = 'eve'"],
  active_runs: ["SET process = 'other'"],
  runs: ["SET failure = 'All is well' WHERE key = 'a'", 'RunIndex.rows'],
  run_words: ["SET word = 'other' WHERE word = 'deploy'", 'RunIndex.rows'],
  run_blocks: ["SET columns = unhex('01' || substr(hex(columns), 3))", 'RunIndex.rows'],
};

describe('verify', () => {
  it('catches a row that was changed while nothing ran, in every table, and rebuild mends it', async () => {
    const { db } = lens.instance.services.follower.file;
    const tables = db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND name != 'checkpoint'").pluck();
    expect(tables.all()).toEqual(expect.arrayContaining(Object.keys(CHANGES)));
    for (const [table, [change, part = table]] of Object.entries(CHANGES)) {
      await lens.restart(() => execIn(views(), `UPDATE ${table} ${change}`));
      const { ok, drift } = await verify();
      expect([table, ok, drift]).toEqual([
        table,
        false,
        expect.arrayContaining([expect.objectContaining({ in: 'file', part })]),
      ]);
      await lens.call('rebuild_views');
      expect(await verify()).toEqual(SOUND);
    }
    expect(readdirSync(lens.folder).filter((name) => name.includes('.new'))).toEqual([]);
  });

  it('tells memory from the file, and names the row and its fields without their values', async () => {
    expect(await verify()).toEqual(SOUND);
    const { index, tokens } = lens.instance.services;
    const { uuid } = await lens.get('a');
    const [token] = tokens.all();
    execIn(views(), "DELETE FROM active_runs; INSERT INTO checks VALUES ('x', 'y', '{}')");
    index.table.columns.finishedAt[index.named('a')[0]!.id] = NaN;
    token!.user = 'eve';
    expect((await verify()).drift).toEqual([
      { in: 'memory', part: 'Tokens.byId', row: token!.id, problem: 'changed', fields: ['user'] },
      { in: 'memory', part: 'Tokens.byHash', row: token!.hash, problem: 'changed', fields: ['user'] },
      { in: 'memory', part: 'RunIndex.rows', row: `${uuid} attempt 1`, problem: 'changed', fields: ['finishedAt'] },
      { in: 'file', part: 'checks', row: 'x y', problem: 'unexpected' },
      { in: 'file', part: 'active_runs', row: waiting, problem: 'missing' },
      expect.objectContaining({ in: 'file', part: 'ActiveRuns.byUuid', problem: 'missing' }),
      expect.objectContaining({ in: 'file', part: 'ActiveRuns.byProcess', problem: 'missing' }),
    ]);
  });

  it('names some of many rows, within the byte budget', async () => {
    await lens.report(many(100));
    await lens.restart(() => execIn(views(), "UPDATE runs SET failure = 'x'"));
    const answer = await lens.tool('verify_store', { maxBytes: 2000 });
    expect(answer.content[0].text.length).toBeLessThanOrEqual(2000);
    expect(await verify()).toMatchObject({ ok: false, hasMore: true, drift: { length: 40 } });
  });

  it.each([
    ["DELETE FROM events WHERE type = 'StepStarted'", /^Events of run-\S+ are missing$/],
    ["DELETE FROM events WHERE type = 'LinesStored'", /^Events of log-\S+ are missing$/],
    [`DELETE FROM events WHERE type = 'RunStarted'; ${PADDING}`, /^Events of run-\S+ are missing$/],
    ["UPDATE events SET data = '{' WHERE type = 'LinesStored'", /^Event 1 of log-\S+ cannot be read$/],
  ])('finds what is wrong with the log after %s', async (sql, said) => {
    await lens.restart(() => execIn(join(lens.folder, 'events.db'), sql));
    expect(await verify()).toMatchObject({ ok: false, log: expect.arrayContaining([expect.stringMatching(said)]) });
  });

  it('is for admins, as rebuild is', async () => {
    await lens.apply(
      { kind: 'User', slug: 'max' },
      { kind: 'Role', slug: 'doorman', permissions: ['manage:access'] },
      { kind: 'RoleBinding', slug: 'max', role: 'doorman', user: 'max' },
    );
    for (const tool of ['verify_store', 'rebuild_views'])
      expect(await refusalOf(lens.call(tool, {}, 'max'))).toMatchObject({ status: 403 });
  });
});

describe('rebuild', () => {
  it('loses no write and no wait, and verify finds no drift under load', async () => {
    await lens.report(many(600));
    const wait = lens.call('wait_process_run', { run_uuid: waiting, until: 'end', timeoutSeconds: 45 });
    const writers = ['x', 'y'].map((prefix) => keepReporting(lens, prefix));
    for (const tool of ['verify_store', 'rebuild_views', 'verify_store']) {
      const before = writers[0]!.keys.length;
      expect(await lens.call(tool)).toEqual(tool === 'verify_store' ? SOUND : { durationMs: expect.any(Number) });
      expect(writers[0]!.keys.length).toBeGreaterThan(before);
    }
    await Promise.all(writers.map(({ stop }) => stop()));
    expect((await lens.list({ countOnly: true })).total).toBe(603 + writers.flatMap(({ keys }) => keys).length);

    lens.clock.now += 3_600_000;
    await lens.instance.services.dispatcher.start();
    expect(await wait).toMatchObject({ status: 'Completed', timedOut: false });
  });

  it('takes back the rights and the sight that drift gave', async () => {
    await lens.apply(
      { kind: 'User', slug: 'max' },
      { kind: 'RoleBinding', slug: 'max', role: 'viewer', user: 'max', scope: 'services/api' },
    );
    const seen = async () => (await lens.list({}, 'max')).total;
    const widen = "UPDATE definitions SET definition = json_remove(definition, '$.scope')";
    await lens.restart(() => execIn(views(), widen));
    expect(await seen()).toBe(3);
    await lens.call('rebuild_views');
    expect(await seen()).toBe(2);
  });

  it('gives way to a stop, and leaves the views as they were', async () => {
    await lens.report(many(300));
    const refusal = refusalOf(lens.call('rebuild_views'));
    await lens.restart(() => copyFileSync(views(), join(lens.folder, 'views.db.new')));
    expect([(await refusal).code, await verify()]).toEqual(['INTERRUPTED', SOUND]);
  });
});
