import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { DEFINITIONS, completed, dbos, inProcess, overRest, race, subjectOf } from './contenders.js';
import type { Contender, Started } from './contenders.js';
import { medians, printTable } from './measure.js';
import { RUNLENS, callTool, connectMcp, startServer } from './server.js';
import type { Server } from './server.js';

async function timeCalls(server: Server, folder: string): Promise<void> {
  const client = await connectMcp(server, server.adminToken);
  const cli =
    (...args: string[]) =>
    (): unknown =>
      execFileSync(process.execPath, [RUNLENS, '--data', folder, ...args]);
  const works: Record<string, () => unknown> = {
    '`check_process_readiness`': () => callTool(client, 'check_process_readiness', subjectOf(0)),
    '`run_process` and `wait_process_run`': async () => {
      const { instanceUUID } = await callTool<Started>(client, 'run_process', subjectOf(0));
      completed(await callTool(client, 'wait_process_run', { run_uuid: instanceUUID }));
    },
    '`runlens check`': cli('check', 'three-steps', 'service-0'),
    '`runlens run --follow`': cli('run', 'three-steps', 'service-0', '--follow'),
  };
  const times = await medians(Object.values(works), 11, 2);
  printTable(
    ['One at a time', 'ms'],
    Object.keys(works).map((name, i) => [name, times[i]!]),
  );
  await client.close();
}

export async function benchEngine(folder: string, postgresUrl: string): Promise<void> {
  const served = join(folder, 'served');
  const server = await startServer(served);
  const contenders = new Map<string, Contender>();
  try {
    await server.rest('/definitions', { definitions: DEFINITIONS });
    contenders.set('DBOS on PostgreSQL, in process', await dbos(postgresUrl));
    contenders.set('Runlens, in process', await inProcess({ folder: join(folder, 'embedded') }));
    contenders.set('Runlens, through REST', overRest(server));
    await race(contenders);
    await timeCalls(server, served);
  } finally {
    for (const contender of contenders.values()) await contender.close();
    await server.stop();
  }
}
