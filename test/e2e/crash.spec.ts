import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { failedRun, rest, send } from '../support/http.js';
import { Cli } from '../support/runlens.js';
import type { Server } from '../support/runlens.js';

const SENDERS = 8;
const KILL_AFTER = [1, 25, 90, 200];

/** Reports runs from several senders, and kills the server in their midst. */
async function reportUntilKilled(server: Server, killAfter: number) {
  const [acknowledged, inDoubt]: [string[], string[]] = [[], []];
  const report = async (sender: number) => {
    for (let i = 0; ; i++) {
      const key = `${killAfter}/${sender}/${i}`;
      const events = failedRun(key, undefined, { entity: `services/s${killAfter}-${i % 5}` });
      const answer = await send(server, 'POST /api/v2/run-events', events).catch(() => undefined);
      if (!answer) return void inDoubt.push(key);
      expect(answer.status).toBe(200);
      if (acknowledged.push(key) === killAfter) server.child.kill('SIGKILL');
    }
  };
  await Promise.all(Array.from({ length: SENDERS }, (_, sender) => report(sender)));
  await server.ended;
  const eventsOf = (keys: string[]) =>
    keys.flatMap((key) =>
      failedRun(key, undefined, { entity: `services/s${killAfter}-${Number(key.split('/')[2]) % 5}` }),
    );
  return {
    acknowledged: eventsOf(acknowledged),
    inDoubt: eventsOf(inDoubt),
    runs: acknowledged.length + inDoubt.length,
  };
}

const rowsOf = async (server: Server) =>
  (await rest(server, 'POST /process-runs/query', { limit: 500, maxBytes: 1_000_000 })).items;

it('loses no acknowledged event to SIGKILL, and lists afterwards what the log holds', async () => {
  const cli = new Cli();
  let server = await cli.serve();
  let total = 0;
  for (const killAfter of KILL_AFTER) {
    const { acknowledged, inDoubt, runs } = await reportUntilKilled(server, killAfter);
    server = await cli.serve();
    const listed = (await rowsOf(server)).map(({ uuid }: any) => uuid);
    const again = await rest(server, 'POST /run-events', acknowledged);
    expect(again).toMatchObject({ accepted: 0, duplicates: acknowledged.length });
    expect(listed).toEqual(expect.arrayContaining(Object.values(again.runs)));

    await rest(server, 'POST /run-events', inDoubt);
    total += runs;
    const failures = (await rowsOf(server)).map(({ failure }: any) => failure);
    expect(failures).toEqual(Array(total).fill('migrate: ERROR: relation "orders" does not exist'));
  }

  const rows = await rowsOf(server);
  await server.stop();
  rmSync(join(cli.data, 'views.db'));
  expect(await rowsOf(await cli.serve())).toEqual(rows);
});
