import { closeSync, openSync, writeSync } from 'node:fs';
import { openDatabase } from '#event-log/open-database';
import { unwrap } from '#operations/toolbox';
import { githubRun } from '../support/github-files.js';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { failedRun } from './fixtures.js';

export const SOUND = { ok: true, log: [], views: [], drift: [], hasMore: false };
export const WAITS = {
  kind: 'Process',
  slug: 'waits',
  resources: ['services'],
  elements: [{ id: 'hold', type: 'timer', delay: '1h' }],
};

/** Puts a row into every view. */
export async function fill(lens: Lens) {
  await lens.apply(
    { kind: 'Resource', slug: 'services' },
    { kind: 'Entity', resource: 'services', slug: 'api' },
    { kind: 'Source', slug: 'acme', type: 'github', path: 'acme' },
    { kind: 'Collection', slug: 'careful', tools: ['set_secret'], confirm: true },
    WAITS,
  );
  await lens.report(failedRun('a', { entity: 'api', log: 'Error: no\n', labels: { commit: 'c1' } }));
  await lens.call('import_runs', { body: githubRun() });
  await lens.call('report_source_sync', { source: 'acme', body: { tookMs: 1, windowMs: 1 } });
  await lens.call('report_entity_checks', {
    entity_uuid: 'api',
    body: { checks: [{ name: 'tls', status: 'passed' }] },
  });
  const secret = { name: 'key', body: { value: 'long enough' } };
  await lens.call('set_secret', secret);
  const { token } = await lens.call('create_token', { body: { user: 'admin', collections: ['careful'] } });
  await refusalOf(lens.instance.toolbox({ token }).call('set_secret', secret).then(unwrap));
  return (await lens.call('curated_run_process', { process: 'waits', entity: 'api' })).instanceUUID as string;
}

export function execIn(path: string, sql: string): void {
  openDatabase(path).exec(sql).close();
}

/** Overwrites the first page of a table or index, in a file that nothing has open. */
export function spoil(path: string, name: string): void {
  const db = openDatabase(path);
  const page = Number(db.prepare('SELECT rootpage FROM sqlite_schema WHERE name = ?').pluck().get(name));
  db.close();
  const file = openSync(path, 'r+');
  writeSync(file, Buffer.alloc(4096, 0xab), 0, 4096, (page - 1) * 4096);
  closeSync(file);
}

/** Makes a file too large to be checked at start. */
export const PADDING = 'CREATE TABLE padding AS SELECT zeroblob(9000000); DROP TABLE padding';

/** Reports runs one after another until it is stopped, and gives the keys that were acknowledged. */
export function keepReporting(lens: Lens, prefix: string) {
  const keys: string[] = [];
  const stop = new AbortController();
  const going = (async () => {
    while (!stop.signal.aborted) {
      const key = `${prefix}-${keys.length}`;
      const events = failedRun(key, { entity: 'api', log: `Error: ${key}\n` });
      await lens.report(events.slice(0, 2));
      await lens.report(events.slice(2));
      if ((await lens.get(key)).status !== 'Failed') throw new Error(`${key} was acknowledged and is not seen.`);
      keys.push(key);
    }
  })();
  return { keys, stop: () => (stop.abort(), going) };
}
