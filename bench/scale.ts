import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { CALLS } from './calls.js';
import { loadHardStore } from './hard-store.js';
import { medians, printTable, timeMs } from './measure.js';
import { callTool, connectMcp, startServer } from './server.js';
import type { Server } from './server.js';

const USERS = ['admin', 'bound'];

async function open(folder: string, runs: number): Promise<{ server: Server; startMs: number }> {
  if (!existsSync(folder)) {
    const loading = await startServer(folder);
    await loadHardStore(loading, runs, Date.now()).finally(() => loading.stop());
  }
  let server!: Server;
  const startMs = await timeMs(async () => (server = await startServer(folder)));
  return { server, startMs };
}

/** Each read at each size, over MCP, for an admin and for a user with 5,000 bindings. The sizes take turns. */
export async function benchScale(folder: string, largest: number): Promise<void> {
  const sizes = [1000, 100_000, 1_000_000].filter((size) => size <= largest);
  const stores = [];
  for (const size of sizes) stores.push(await open(join(folder, `hard-${size}`), size));
  const servers = stores.map(({ server }) => server);
  try {
    const clientOf = async (server: Server, user: string): ReturnType<typeof connectMcp> =>
      connectMcp(server, (await server.rest<{ token: string }>('/tokens', { user })).token);
    const clients = await Promise.all([
      ...servers.map((server) => clientOf(server, USERS[0]!)),
      clientOf(servers.at(-1)!, USERS[1]!),
    ]);
    const rows: (string | number)[][] = [];
    for (const [label, tool, args] of CALLS) {
      const works = clients.map((client) => () => callTool(client, tool, args));
      const firstMs = await timeMs(works.at(-2)!);
      rows.push([
        `\`${tool}\`${label && `, ${label}`}`,
        ...(await medians(works, firstMs > 200 ? 3 : 15, firstMs > 200 ? 1 : 10)),
        firstMs,
      ]);
    }
    const runs = sizes.map((size) => size.toLocaleString('en'));
    printTable(['Over MCP, ms', ...runs, '5,000 bindings', 'First call'], rows);
    printTable(
      ['The server', ...runs],
      [
        ['Start, ms', ...stores.map(({ startMs }) => startMs)],
        ['Resident memory after these calls, MB', ...servers.map((server) => server.residentMb())],
      ],
    );
    await Promise.all(clients.map((client) => client.close()));
  } finally {
    await Promise.all(servers.map((server) => server.stop()));
  }
}
