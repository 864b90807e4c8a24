import { readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterEach, beforeEach, describe, expect, it } from '@jest/globals';
import Database from 'better-sqlite3';
import { FORMAT_VERSION } from '#event-log/event-log';
import { diagnoseRun, replayRun } from '#testing/testing';
import { openInstance } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { toolsOf } from './starts-fixtures.js';

// What is here was written by earlier versions. It is never made again: each later version must go on reading it.
const STORED = fileURLToPath(new URL('../stored', import.meta.url));
const read = (name: string) => readFileSync(join(STORED, name), 'utf8');
const named = (ending: string) => readdirSync(STORED).filter((name) => name.endsWith(ending));

describe.each(named('.sql'))('the data folder %s', (dump) => {
  const answers: any[] = JSON.parse(read(dump.replace(/sql$/, 'json')));
  let lens: Lens;
  beforeEach(async () => {
    lens = await openInstance('2099-01-01T00:00:00Z', Buffer.alloc(32).toString('base64'));
    await lens.restart(() => {
      for (const name of readdirSync(lens.folder)) rmSync(join(lens.folder, name));
      new Database(join(lens.folder, 'events.db')).exec(read(dump)).close();
    });
  });
  afterEach(() => lens.close());

  it('opens, and answers as it did', async () => {
    expect((await lens.list({}, 'ann')).items.map(({ uuid }: any) => uuid)).toEqual(answers.map(({ uuid }) => uuid));
    for (const answer of answers) expect(await lens.get(answer.uuid)).toMatchObject(answer);
    expect((await lens.call('list_tokens')).items[0]).toMatchObject({ user: 'ann', state: 'active' });
    if (read(dump).includes('RunExpired')) {
      await expect(lens.get('expired')).rejects.toMatchObject({ code: 'EXPIRED' });
      expect(await lens.call('get_run_log', { run_uuid: 'purged' })).toMatchObject({ removed: 'purged' });
    }
    if (read(dump).includes('TaskBegun')) {
      const run = { run_uuid: answers.find(({ summary }) => summary.startsWith('mend')).uuid };
      expect((await lens.call('get_agent_tasks', run)).items).toMatchObject([
        { verdict: 'accepted', skills: [{ name: 'careful' }] },
      ]);
      expect(JSON.stringify(await lens.call('curated_get_skill', { name: 'careful', label: 'stable' }))).toContain(
        'Read it twice.',
      );
      expect((await lens.call('get_project_state')).stalePlans.items).toMatchObject([{ plan: 'plans/first' }]);
      expect(
        lens.instance.services.catalog
          .of('Entity')
          .all()
          .filter(({ resource }) => resource === 'sandboxes'),
      ).toHaveLength(1);
      expect((await lens.call('curated_get_workspace_templates')).total).toBe(1);
    }
    expect(await lens.call('verify_store')).toMatchObject({ ok: true });
    const db = new Database(join(lens.folder, 'events.db'), { readonly: true });
    expect(db.pragma('user_version', { simple: true })).toBe(FORMAT_VERSION);
    db.close();
  });

  it('has its unfinished runs finished, and all of them then replay', async () => {
    const { work, decide, ended } = toolsOf(() => lens);
    await work();
    await decide(answers.find(({ entity }) => entity === 'three').uuid, 'approve', 'admin');
    const executed = answers.filter(({ summary }) => /^(?:deploy|mend)/.test(summary));
    for (const { uuid, status } of executed) {
      const wanted = status === 'Failed' ? status : 'Completed';
      expect((await ended(uuid)).status).toBe(wanted);
      const file = join(lens.folder, 'run.ndjson');
      writeFileSync(file, await lens.call('export_run', { run_uuid: uuid }));
      expect(replayRun(file)).toMatchObject({ divergence: null, status: wanted });
    }
    expect(executed.filter(({ status }) => /Wait|Created/.test(status))).toHaveLength(3);
  });
});

it.each(named('.ndjson'))('the recording %s still imports, and replays or is diagnosed', async (name) => {
  const [file, lens] = [join(STORED, name), await openInstance()];
  const { runs } = await lens.call('import_recording', { body: read(name) });
  const { status, failureReason } = await lens.get(Object.values(runs)[0] as string).finally(() => lens.close());
  expect([status.toLowerCase(), diagnoseRun(file).message]).toEqual([
    name.split(/[-.]/)[1],
    failureReason?.message ?? null,
  ]);
  if (name.startsWith('executed'))
    expect(replayRun(file, { against: join(STORED, 'definitions.yaml') }).divergence).toBeNull();
});
