import { fileURLToPath } from 'node:url';
import { Metadata, credentials, loadPackageDefinition, status } from '@grpc/grpc-js';
import type { ClientDuplexStream, ServiceError } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { protoPath as HEALTH_PROTO } from 'grpc-health-check';
import protobuf from 'protobufjs';

export const PROTO_FOLDER = fileURLToPath(new URL('../../proto', import.meta.url));

const definition = loadSync(['runlens/v1/runlens.proto', 'runlens/v1/refusal.proto', HEALTH_PROTO], {
  includeDirs: [PROTO_FOLDER],
  enums: String,
  longs: Number,
});
const packages: any = loadPackageDefinition(definition);

export const timestamp = (iso: string) => ({
  seconds: Math.floor(Date.parse(iso) / 1000),
  nanos: (Date.parse(iso) % 1000) * 1e6,
});

/** A stream's messages one by one. `next` rejects with the stream's error, and gives undefined at its end. */
function opened(stream: ClientDuplexStream<object, any>) {
  // A stream that a test leaves open ends in an error when its server does.
  stream.on('error', () => undefined);
  const messages = stream[Symbol.asyncIterator]();
  const next = async () => (await messages.next()).value;
  return { stream, next, send: (events: object[]) => (stream.write({ events }), next()) };
}

/** A stock client, made from the shipped files. */
export function connectGrpc(address: string, token?: string, more: Record<string, string> = {}) {
  const client = new packages.runlens.v1.RunService(address, credentials.createInsecure());
  const health = new packages.grpc.health.v1.Health(address, credentials.createInsecure());
  const metadata = new Metadata();
  for (const [name, value] of Object.entries({ ...(token && { authorization: `Bearer ${token}` }), ...more }))
    metadata.set(name, value);
  const unary = (send: (done: (error: Error | null, answer?: unknown) => void) => void) =>
    new Promise<any>((resolve, reject) => send((error, answer) => (error ? reject(error) : resolve(answer))));
  const asIs = (bytes: Buffer) => bytes;
  return {
    call: (method: string, request: object = {}) => unary((done) => client[method](request, metadata, done)),
    raw: (method: string, bytes: Buffer) =>
      unary((done) => client.makeUnaryRequest(`/runlens.v1.RunService/${method}`, asIs, asIs, bytes, metadata, done)),
    report: () => opened(client.ReportRunEvents(metadata)),
    watch: (request: object = {}) => opened(client.WatchProcessRuns(request, metadata)),
    health: (service = '') => unary((done) => health.Check({ service }, done)),
    watchHealth: () => opened(health.Watch({ service: '' })),
    close: () => [client, health].forEach((own) => own.close()),
  };
}

export type GrpcClient = ReturnType<typeof connectGrpc>;

const RICH_STATUS = protobuf
  .parse('syntax = "proto3"; message S { repeated A details = 3; } message A { string url = 1; bytes value = 2; }')
  .root.lookupType('S');

/** The status that a call ends in, with its Refusal. An answer is thrown. */
export async function statusOf(call: Promise<unknown>) {
  const { code, details, metadata } = await call.then(
    (answer) => Promise.reject(new Error(`Not refused: ${JSON.stringify(answer)}`)),
    (error: ServiceError) => error,
  );
  const [rich] = metadata.get('grpc-status-details-bin') as Buffer[];
  const detail = rich && (RICH_STATUS.decode(rich) as any).details[0];
  const refusal = detail && (definition[detail.url.split('/')[1]] as any).deserialize(detail.value);
  return { status: status[code], message: details, trailer: metadata.get('runlens-code')[0], ...refusal };
}
