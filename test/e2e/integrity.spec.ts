import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import Database from 'better-sqlite3';
import { Cli, newFolder, runlens, until } from '../support/runlens.js';
import type { Server } from '../support/runlens.js';

async function rest({ url, token }: Server, path: string, body?: unknown): Promise<any> {
  const request = body === undefined ? {} : { method: 'POST', body: JSON.stringify(body) };
  const reply = await fetch(`${url}/api/v2${path}`, { ...request, headers: { authorization: `Bearer ${token}` } });
  return { status: reply.status, ...((await reply.json()) as object) };
}

const at = '2026-05-24T10:00:00Z';
const eventsOf = (run: string) => [
  { run, at, type: 'RunStarted', process: 'deploy' },
  { run, at, type: 'RunFinished', status: 'Failed', message: `Error: ${randomBytes(8).toString('hex')}` },
];
const report = (server: Server, run: string) => rest(server, '/run-events', eventsOf(run));
const count = async (server: Server) => (await rest(server, '/process-runs/query', { limit: 500 })).response.total;

it('restores and verifies a backup that was taken under load, and catches a changed view row', async () => {
  const [old, fresh, backups] = [new Cli(), new Cli(), newFolder()];
  const server = await old.serve();
  const stop = new AbortController();
  let acknowledged = 0;
  const load = ['a', 'b', 'c'].map(async (writer) => {
    for (let n = 0; !stop.signal.aborted; n++, acknowledged++)
      expect((await report(server, `${writer}${n}`)).status).toBe(200);
  });
  await until(() => acknowledged > 30);
  const before = acknowledged;
  const [said, remote] = await Promise.all([
    old.text(['backup', backups]),
    runlens(['--url', server.url, '--token', server.token, 'verify']),
  ]);
  stop.abort();
  await Promise.all(load);
  await server.stop();
  expect([said, remote.code, acknowledged > before]).toEqual([
    expect.stringContaining('key is NOT in the backup'),
    0,
    true,
  ]);

  expect(await fresh.text(['restore', backups, '--key-file', join(old.data, 'encryption.key')])).toMatch(
    /^Restored \d+ events/,
  );
  expect(await fresh.text(['verify'])).toContain('the views agree');
  const views = new Database(join(fresh.data, 'views.db'));
  expect(views.prepare('SELECT count(*) FROM runs').pluck().get()).toBeGreaterThanOrEqual(before);
  views.exec("UPDATE runs SET failure = 'All is well' WHERE key = 'a0'").close();
  expect(await fresh.run(['verify'])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/file +RunIndex.rows +\S+ attempt 1 +changed[^]*runlens rebuild/),
  });
});

// A limit on file size, unlike a small file system, needs no privileges. util-linux's prlimit sets it on a live process.
(process.platform === 'linux' ? it : it.skip)(
  'refuses writes on a full disk, answers reads, and recovers',
  async () => {
    const server = await new Cli().serve();
    const limit = (bytes: string) => execFileSync('prlimit', [`--pid=${server.child.pid}`, `--fsize=${bytes}:`]);
    let logged = '';
    server.child.stderr.on('data', (bytes: Buffer) => (logged += bytes.toString()));
    for (let n = 0; n < 20; n++) await report(server, `early-${n}`);

    // The views are saved two seconds after a write, so these runs are so far in the log and in memory alone.
    limit('1');
    await until(() => logged.includes('ViewFile.commit') || report(server, 'refused').then(() => false));
    expect(await report(server, 'refused')).toMatchObject({
      status: 507,
      error: { code: 'DISK_FULL', hint: expect.stringContaining('Make room') },
    });
    expect(await rest(server, '/store/rebuild', {})).toMatchObject({ status: 507 });
    expect([await count(server), (await rest(server, '/process-runs/early-19')).response.status]).toEqual([
      20,
      'Failed',
    ]);
    expect((await fetch(`${server.url}/readyz`)).status).toBe(200);

    limit('unlimited');
    expect([(await report(server, 'late')).status, await count(server)]).toEqual([200, 21]);
    expect((await rest(server, '/store/verification')).response.ok).toBe(true);
    expect((await server.stop()).code).toBe(0);
  },
);
