import { join } from 'node:path';
import { Client, Metadata, credentials } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import type { ServiceDefinition } from '@grpc/proto-loader';
import type { ReportedEvent } from '#runs/events';
import type { Server } from './server.js';

const PROTO = loadSync('runlens/v1/runlens.proto', { includeDirs: [join(import.meta.dirname, '../../proto')] });
const SERVICE = PROTO['runlens.v1.RunService'] as ServiceDefinition;
const REPORT = SERVICE.ReportRunEvents!;

function messageOf({ run, type, at, ...fields }: ReportedEvent): object {
  const ms = Date.parse(at);
  const status =
    'status' in fields && `${type === 'RunFinished' ? 'RUN' : 'STEP'}_STATUS_${fields.status.toUpperCase()}`;
  return {
    run,
    at: { seconds: Math.floor(ms / 1000), nanos: (ms % 1000) * 1e6 },
    [type.replace(/^./, (first) => first.toLowerCase())]: { ...fields, ...(status && { status }) },
  };
}

export function encodeBatch(events: ReportedEvent[]): Buffer {
  return REPORT.requestSerialize({ events: events.map(messageOf) });
}

export interface Reporter {
  /** Resolves, once the batch is acknowledged, with how many of its events were new. */
  send(batch: Buffer): Promise<number>;
  close(): void;
}

function connect({ grpcAddress, adminToken }: Server): { client: Client; metadata: Metadata } {
  const metadata = new Metadata();
  metadata.set('authorization', `Bearer ${adminToken}`);
  return { client: new Client(grpcAddress!, credentials.createInsecure()), metadata };
}

export function openCaller(server: Server): { call(method: string, request: object): Promise<unknown>; close(): void } {
  const { client, metadata } = connect(server);
  return {
    call: (method, request) =>
      new Promise((resolve, reject) => {
        const { path, requestSerialize, responseDeserialize } = SERVICE[method]!;
        client.makeUnaryRequest(path, requestSerialize, responseDeserialize, request, metadata, (error, answer) =>
          error ? reject(error) : resolve(answer),
        );
      }),
    close: () => client.close(),
  };
}

/** One open stream of ReportRunEvents. */
export function openReporter(server: Server): Reporter {
  const { client, metadata } = connect(server);
  const stream = client.makeBidiStreamRequest(
    REPORT.path,
    (bytes: Buffer) => bytes,
    REPORT.responseDeserialize,
    metadata,
  );
  const answers = stream[Symbol.asyncIterator]();
  return {
    async send(batch) {
      stream.write(batch);
      return ((await answers.next()).value as { accepted: number }).accepted;
    },
    close() {
      stream.end();
      client.close();
    },
  };
}
