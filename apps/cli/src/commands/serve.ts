import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { levels, pino, stdTimeFunctions } from 'pino';
import type { Logger } from 'pino';
import { stateOf } from '#access/tokens';
import { ADMIN } from '#catalog/definitions';
import { Outage } from '#event-log/storage-errors';
import { NODE_ROLES } from '#instance/background';
import type { NodeRole } from '#instance/background';
import { commonConfiguration } from '#instance/clients/mcp-clients';
import { codeOf, fileIn, readIfPresent, writePrivate } from '#instance/data-folder';
import type { Instance } from '#instance/instance';
import { takeFolder } from '#instance/local-connection';
import { matchWord } from '#operations/json';
import { API_PREFIX } from '#operations/openapi';
import { LOOPBACK } from '#server/gate';
import { startServer } from '#server/start-server';
import type { RunningServer, ServerOptions } from '#server/start-server';
import { UsageError, checkUrl, numberIn, redisAddress, variable } from '../settings.js';
import type { Settings } from '../settings.js';
import { stopSignal } from '../stop-signal.js';
import { print } from '../terminal.js';

const DEFAULT_PORT = '7411';

interface Options {
  port?: string;
  grpcPort?: string;
  host?: string;
  publicUrl?: string;
  role?: string;
  demo?: boolean;
}

function portOf(given: string, setting: string): number {
  if (/^\d{1,5}$/.test(given) && Number(given) < 65_536) return Number(given);
  throw new UsageError(`${setting} must be a number from 0 to 65535, not "${given}".`);
}

function clusterOf({ eventLog }: Settings, flags: Options): { role: NodeRole; redis?: string } {
  const [given = 'all', redis] = [flags.role ?? variable('ROLE'), redisAddress()];
  const role = matchWord(NODE_ROLES, given.trim());
  if (!role) throw new UsageError(`--role (RUNLENS_ROLE) must be one of ${NODE_ROLES.join(', ')}, not "${given}".`);
  if (eventLog && flags.demo) throw new UsageError('--demo would put made-up runs into RUNLENS_EVENT_LOG. Unset that.');
  if (!eventLog && (role !== 'all' || redis)) {
    const setting = role === 'all' ? 'RUNLENS_REDIS' : `--role ${role}`;
    throw new UsageError(`${setting} is for nodes that share an event log. Set RUNLENS_EVENT_LOG too.`);
  }
  return { role, redis };
}

function createLogger(): Logger {
  const level = variable('LOG_LEVEL')?.toLowerCase() ?? 'info';
  const known = [...Object.keys(levels.values), 'silent'];
  if (!known.includes(level))
    throw new UsageError(`RUNLENS_LOG_LEVEL must be one of ${known.join(', ')}, not "${level}".`);
  return pino(
    { level, base: null, timestamp: stdTimeFunctions.isoTime, formatters: { level: (name) => ({ level: name }) } },
    // With the log on a full disk, pino's own destination ends the server, or keeps it from ever exiting.
    process.stderr,
  );
}

/** Whoever can read the folder is admin anyway, so a missing or revoked token there is replaced. Gives its id. */
async function ensureAdminToken({ services: { tokens, now } }: Instance, path: string): Promise<string> {
  const token = tokens.withSecret(readIfPresent(path) ?? '');
  if (token && stateOf(token, now()) === 'active') return token.id;
  const { id, secret } = await tokens.issue({ user: ADMIN, name: 'admin.token', expiresAt: null });
  writePrivate(path, `${secret}\n`);
  return id;
}

function explainPortInUse(port: number, host: string, flag: string): (error: unknown) => never {
  return (error) => {
    throw codeOf(error) === 'EADDRINUSE'
      ? new Error(`Port ${port} on ${host} is in use. Choose another with ${flag}.`)
      : error;
  };
}

async function startGrpc(instance: Instance, options: ServerOptions): Promise<RunningServer> {
  const { startGrpcServer } = await import('#server/grpc/start-grpc-server');
  return startGrpcServer(instance, options).catch(explainPortInUse(options.port, options.host, '--grpc-port'));
}

function welcome(base: string, signIn: string, { folder, encryptionKey }: Settings, demo: boolean): string[] {
  const command = `${process.env.npm_lifecycle_event ? 'npx ' : ''}runlens --data ${/^[\w./-]+$/.test(folder) ? folder : JSON.stringify(folder)}`;
  return [
    ...(demo ? ['', 'DEMO: these runs are made-up examples, kept apart from your own data.'] : []),
    '',
    `  dashboard    ${base}/${signIn}`,
    `  data         ${folder}`,
    `  admin token  ${fileIn(folder, 'adminToken')}`,
    `  try          ${command} runs --failed`,
    `  OpenAPI      ${base}${API_PREFIX}/openapi.json`,
    '',
    'MCP client on this machine (read-only, needs no token):',
    `  ${JSON.stringify(commonConfiguration({ folder, encryptionKey }))}`,
    `MCP client over HTTP (read-only; for RUNLENS_TOKEN, run: ${command} token create --user admin --collection diagnose):`,
    `  ${JSON.stringify(commonConfiguration({ folder, url: base }))}`,
    `For one client's own form and where it belongs, run: ${command} connect CLIENT`,
  ];
}

export async function serve(settings: Settings, flags: Options): Promise<void> {
  const { demo = false } = flags;
  const { role, redis } = clusterOf(settings, flags);
  const port = portOf(flags.port ?? variable('PORT') ?? DEFAULT_PORT, '--port (RUNLENS_PORT)');
  const grpcGiven = flags.grpcPort ?? variable('GRPC_PORT');
  const grpcPort = grpcGiven === undefined ? undefined : portOf(grpcGiven, '--grpc-port (RUNLENS_GRPC_PORT)');
  const host = (flags.host ?? variable('HOST') ?? '127.0.0.1').toLowerCase();
  if (host === '') throw new UsageError('--host is empty.');
  const publicUrl = checkUrl('--public-url', flags.publicUrl ?? variable('PUBLIC_URL'));
  const callsPerMinute = numberIn('RATE_LIMIT', 1, 9_999_999_999, 'calls a minute');
  const drainSeconds = numberIn('DRAIN_SECONDS', 0, 86_400, 'seconds');
  const worksOnly = role === 'worker';
  const logger = createLogger();
  // On a large machine V8 lets garbage reach three times the live heap, which with a large catalog is most of the memory.
  setFlagsFromString('--heap-growing-percent=50');
  const folder = demo ? join(settings.folder, 'demo') : settings.folder;

  const owner = await takeFolder(
    {
      ...settings,
      folder,
      callsPerMinute,
      onFault: (err) => (err instanceof Outage ? logger.error(err.message) : logger.error({ err }, 'fault')),
      onNotice: (message) => logger.warn(message),
    },
    () => logger.warn({ folder }, 'waiting for another runlens process to finish its work and give up the folder'),
  );
  try {
    const stopped = stopSignal();
    const { instance } = owner;
    if (redis) await instance.background.connect(redis);
    const adminToken = worksOnly ? undefined : await ensureAdminToken(instance, fileIn(folder, 'adminToken'));
    if (demo) await (await import('../demo.js')).loadDemo(instance, Date.now());
    await instance.services.meter.start();
    const server = await startServer(instance, { host, port, publicUrl, worksOnly, logger }).catch(
      explainPortInUse(port, host, '--port'),
    );
    const grpc =
      grpcPort === undefined || worksOnly
        ? undefined
        : await startGrpc(instance, { host, port: grpcPort, logger }).catch(async (error: unknown) => {
            await server.close();
            throw error;
          });
    const base = publicUrl?.replace(/\/+$/, '') ?? server.url;
    if (!worksOnly || publicUrl) instance.services.toolServer.serveAt(base);
    instance.background.start(role, base, (leads) =>
      logger.info(leads ? 'this node leads' : 'this node no longer leads'),
    );
    // Where others can reach the server, whoever reads its output is not to become admin by that.
    const isLocal = LOOPBACK.test(host) && publicUrl === undefined;
    const signIn =
      isLocal && adminToken
        ? `#/sign-in?code=${server.sessions.offer(adminToken)}  (signs in once, within 15 minutes)`
        : '';
    print(
      `listening on ${server.url}`,
      ...(grpc ? [`gRPC on ${grpc.url}`] : []),
      ...(worksOnly ? ['This node is a worker.'] : welcome(base, signIn, { ...settings, folder }, demo)),
    );
    logger.info({ signal: await stopped }, 'stopping');
    await Promise.all([server.close(), grpc?.close(), instance.windDown(drainSeconds && drainSeconds * 1000)]);
  } finally {
    await owner.release();
  }
}
