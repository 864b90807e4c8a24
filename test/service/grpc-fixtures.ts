import { afterEach, beforeEach } from '@jest/globals';
import { pino } from 'pino';
import { startGrpcServer } from '#server/grpc/start-grpc-server';
import type { RunningServer } from '#server/start-server';
import { connectGrpc, timestamp } from '../support/grpc.js';
import type { GrpcClient } from '../support/grpc.js';
import { openInstance } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { AT } from './fixtures.js';
import { CATALOG, deploy } from './starts-fixtures.js';

export const at = timestamp(AT);
export const start = (run: string, fields: object = {}) => ({ run, at, runStarted: { process: 'build', ...fields } });

/** Gives each test of the file a store and a gRPC server of its own. */
export function eachWithGrpc() {
  const clients: GrpcClient[] = [];
  const listen = () =>
    startGrpcServer(own.lens.instance, { host: '127.0.0.1', port: 0, logger: pino({ level: 'error' }) });
  const own = {
    lens: undefined as unknown as Lens,
    server: undefined as unknown as RunningServer,
    connect(token?: string, metadata?: Record<string, string>) {
      clients.push(connectGrpc(own.server.url, token, metadata));
      return clients.at(-1)!;
    },
    async as(user: string, terms: object = {}) {
      const { id, token } = await own.lens.call('create_token', { body: { user, ...terms } });
      return { ...own.connect(token), id, token };
    },
    async restart() {
      await own.server.close();
      await own.lens.restart();
      own.server = await listen();
    },
  };
  beforeEach(async () => {
    own.lens = await openInstance();
    await own.lens.apply(...CATALOG, deploy({ parameters: { version: { type: 'string', required: true } } }));
    own.server = await listen();
  });
  afterEach(async () => {
    for (const client of clients.splice(0)) client.close();
    await own.server.close();
    await own.lens.close();
  });
  return own;
}
