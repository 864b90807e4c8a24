import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Client } from '@modelcontextprotocol/client';
import { OPERATIONS } from '#instance/operations';
import { CALLS } from './calls.js';
import type { Call } from './calls.js';
import { openCaller } from './grpc.js';
import { FAILED_RUN, loadHardStore } from './hard-store.js';
import { medians, printTable, timeMs } from './measure.js';
import { RUNLENS, callTool, connectMcp, connectStdio, startServer } from './server.js';
import type { Server } from './server.js';

const SLOW_MS = 25;
/** By the tool and label of the call that each is the same as. */
const OVER_GRPC: Record<string, [method: string, request: object]> = {
  'list_process_runs first page': ['ListProcessRuns', {}],
  'get_process_run ': ['GetProcessRun', { runUuid: FAILED_RUN }],
  'check_process_readiness ': [
    'CheckProcessReadiness',
    { resourceUuid: 'services', entityUuid: 'service-0', processUuid: 'deploy' },
  ],
};

interface Store {
  folder: string;
  server: Server;
  startMs: number;
}

async function open(folder: string, runs: number): Promise<Store> {
  if (!existsSync(folder)) {
    const loading = await startServer(folder);
    await loadHardStore(loading, runs, Date.now()).finally(() => loading.stop());
  }
  let server!: Server;
  const startMs = await timeMs(async () => (server = await startServer(folder, ['--grpc-port', '0'])));
  return { folder, server, startMs };
}

async function clientOf({ server }: Store, user: string): Promise<Client> {
  return connectMcp(server, (await server.rest<{ token: string }>('/tokens', { user })).token);
}

function overRest({ server }: Store, [, tool, args]: Call): (() => unknown) | undefined {
  const { route } = OPERATIONS.find(({ name }) => name === tool)!;
  const path = route?.path.replaceAll(/:(\w+)/g, (_, name: string) => String(args[name]));
  return route && (() => server.rest(path!, route.method === 'GET' ? undefined : (args.body ?? {})));
}

/** Each read over MCP at each size, and at the largest for a user with 5,000 bindings and through the other interfaces. */
export async function benchScale(root: string, most: number): Promise<void> {
  const sizes = [1000, 100_000, 1_000_000].filter((size) => size <= most);
  const stores: Store[] = [];
  try {
    for (const size of sizes) stores.push(await open(join(root, `hard-${size}`), size));
    const largest = stores.at(-1)!;
    const clients = await Promise.all([
      ...stores.map((store) => clientOf(store, 'admin')),
      clientOf(largest, 'bound'),
      connectStdio(largest.folder, 'admin'),
    ]);
    const grpc = openCaller(largest.server);
    const rows: (string | number)[][] = [];
    for (const call of CALLS) {
      const [label, tool, args] = call;
      const unary = OVER_GRPC[`${tool} ${label}`];
      const works = [
        ...clients.map((client) => () => callTool(client, tool, args)),
        overRest(largest, call),
        unary && (() => grpc.call(...unary)),
      ];
      const firstMs = await timeMs(works[stores.length - 1]!);
      const isSlow = (await timeMs(works[stores.length - 1]!)) > SLOW_MS;
      const times = await medians(
        works.map((work) => work ?? (() => undefined)),
        isSlow ? 3 : 31,
        isSlow ? 1 : 20,
      );
      const command = [RUNLENS, '--data', largest.folder, 'call', tool, JSON.stringify(args)];
      const commandMs = await timeMs(() => execFileSync(process.execPath, command, { stdio: 'ignore' }));
      rows.push([
        `\`${tool}\`${label && `, ${label}`}`,
        ...times.map((ms, i) => (works[i] ? ms : '')),
        commandMs,
        firstMs,
      ]);
    }
    const runs = sizes.map((size) => size.toLocaleString('en'));
    printTable(['ms', ...runs, '5,000 bindings', 'stdio', 'REST', 'gRPC', '`runlens call`', 'First call'], rows);
    printTable(
      ['The server', ...runs],
      [
        ['Start, ms', ...stores.map(({ startMs }) => startMs)],
        ['Resident memory after these calls, MB', ...stores.map(({ server }) => server.residentMb())],
      ],
    );
    grpc.close();
    await Promise.all(clients.map((client) => client.close()));
  } finally {
    await Promise.all(stores.map(({ server }) => server.stop()));
  }
}
