import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Metadata, credentials } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import type { ServiceDefinition } from '@grpc/proto-loader';
import type { ReportedEvent } from '#runs/events';
import { encodeBatch, openReporter } from './grpc.js';
import { callTool, connectMcp } from './server.js';
import type { Server } from './server.js';

const PROTO = loadSync('runlens/v1/runlens.proto', { includeDirs: [join(import.meta.dirname, '../../proto')] });
const WATCH = (PROTO['runlens.v1.RunService'] as ServiceDefinition).WatchProcessRuns!;
const ENTITIES = 20;
/** Retention takes an hour at least, so reported runs are dated to expire half a minute after they arrive. */
const AGE_MS = 3_570_000;
const ABANDON_MS = 100;
const AGENT = String.raw`s/.*"attempt":"\([0-9][^"]*\)","role".*/{"type":"result","attempt":"\1","result":{}}/`;

/** One kind of work, and in every how many rounds it is done. */
export type Work = [name: string, every: number, work: (round: number) => Promise<unknown>];

const entityOf = (round: number): string => `service-${round % ENTITIES}`;
const processOf = (slug: string, ...elements: object[]): object => ({
  kind: 'Process',
  slug,
  resources: ['services'],
  elements,
});

export const definitionsFor = (receiverUrl: string): object[] => [
  { kind: 'Retention', runs: '1h' },
  { kind: 'Resource', slug: 'services', properties: { version: { type: 'string' } } },
  { kind: 'User', slug: 'visitor' },
  ...Array.from({ length: ENTITIES }, (_, i) => ({ kind: 'Entity', resource: 'services', slug: entityOf(i) })),
  {
    kind: 'Action',
    slug: 'call',
    type: 'http',
    request: { method: 'POST', url: receiverUrl, body: { service: '{{ entity.slug }}' } },
    idempotent: true,
    retry: { retries: 3, baseDelay: '200ms' },
  },
  { kind: 'AgentProvider', slug: 'brief', type: 'command', cwd: '/', command: ['sed', AGENT] },
  { kind: 'Action', slug: 'review', type: 'agent', role: 'reviewer', prompt: 'Review.', result: { type: 'object' } },
  processOf(
    'deploy',
    { id: 'start', type: 'task', action: 'call', next: ['settle'] },
    { id: 'settle', type: 'timer', delay: '1s', next: ['check'] },
    { id: 'check', type: 'task', action: 'call' },
  ),
  processOf('review', { id: 'review', type: 'task', action: 'review' }),
];

function reportedRun(run: string, round: number): ReportedEvent[] {
  const [at, step] = [new Date(Date.now() - AGE_MS).toISOString(), 'build'];
  const status = round % 3 === 0 ? 'Failed' : 'Completed';
  const lines = Array.from({ length: 50 }, (_, i) => `compiled src/module-${round}-${i}.ts\n`);
  return [
    { run, at, type: 'RunStarted', process: 'ci', entity: entityOf(round), labels: { branch: `b${round % 7}` } },
    { run, at, type: 'StepStarted', step },
    { run, at, type: 'LogAppended', step, offset: 0, text: `${lines.join('')}Error: test ${round} timed out\n` },
    { run, at, type: 'StepFinished', step, status: status === 'Failed' ? status : 'Success' },
    { run, at, type: 'RunFinished', status },
  ] as ReportedEvent[];
}

export async function openLoad(server: Server): Promise<{ works: Work[]; close(): Promise<void> }> {
  const [mcp, reporter] = [await connectMcp(server, server.adminToken), openReporter(server)];
  const tool = <Answer>(name: string, args: Record<string, unknown>): Promise<Answer> => callTool(mcp, name, args);
  const send = async (path: string, init: RequestInit = {}, token = server.adminToken): Promise<number> => {
    const reply = await fetch(server.url + path, { headers: { authorization: `Bearer ${token}` }, ...init });
    await reply.arrayBuffer();
    return reply.status;
  };
  const expectStatus = async (status: number, sent: Promise<number>): Promise<void> => {
    if ((await sent) !== status) throw new Error(`Expected ${status}, and got ${await sent}.`);
  };
  const abandon = (call: (signal: AbortSignal) => Promise<unknown>): Promise<unknown> => {
    const signal = AbortSignal.timeout(ABANDON_MS);
    return call(signal).catch((error: unknown) => (signal.aborted ? undefined : Promise.reject(error as Error)));
  };
  const execute = async (process: string, round: number): Promise<void> => {
    const subject = { resource_uuid: 'services', entity_uuid: entityOf(round), process_uuid: process };
    const body = process === 'review' ? { agentProviderRefs: { review: 'brief' } } : {};
    const { instanceUUID } = await tool<{ instanceUUID: string }>('run_process', { ...subject, body });
    await abandon((signal) => send(`/api/v2/process-runs/${instanceUUID}/wait`, { signal }));
    const { status } = await tool<{ status: string }>('wait_process_run', { run_uuid: instanceUUID });
    if (status !== 'Completed') throw new Error(`A run of ${process} ended as ${status}.`);
  };
  const reportAndDiagnose = async (round: number): Promise<void> => {
    const run = `rest-${round}`;
    await server.rest('/run-events', reportedRun(run, round));
    await tool(round % 2 ? 'get_process_run' : 'get_run_log', { run_uuid: run });
  };
  const watchOverGrpc = async (): Promise<void> => {
    const [client, metadata] = [new Client(server.grpcAddress!, credentials.createInsecure()), new Metadata()];
    metadata.set('authorization', `Bearer ${server.adminToken}`);
    const stream = client.makeServerStreamRequest(
      WATCH.path,
      WATCH.requestSerialize,
      WATCH.responseDeserialize,
      {},
      metadata,
    );
    await stream[Symbol.asyncIterator]().next();
    await sleep(ABANDON_MS);
    stream.on('error', () => client.close()).cancel();
  };
  const watchOverMcp = async (round: number): Promise<void> => {
    const { position } = await tool<{ position: string }>('watch_process_runs', { body: { timeoutSeconds: 0 } });
    const body = { position, process: 'review', entity: entityOf(round) };
    await abandon((signal) => mcp.callTool({ name: 'watch_process_runs', arguments: { body } }, { signal }));
  };
  const changeCatalog = async (round: number): Promise<void> => {
    const entity = { kind: 'Entity', resource: 'services', slug: 'passing', properties: { version: `${round}` } };
    await server.rest('/definitions', { definitions: [entity, { ...entity, slug: 'lasting' }] });
    await tool('delete_definition', { kind: 'Entity', reference: 'passing' });
  };
  const visit = async (): Promise<void> => {
    const { id, token } = await server.rest<{ id: string; token: string }>('/tokens', { user: 'visitor' });
    const visitor = await connectMcp(server, token);
    await visitor.listTools();
    await visitor.close();
    await expectStatus(403, send('/api/v2/tokens', { method: 'POST', body: '{"user":"admin"}' }, token));
    await tool('revoke_token', { token_id: id });
    await expectStatus(401, send('/api/v2/tokens', {}, token));
  };
  const query = (round: number): object => ({
    since: { last: `${60 + round}m` },
    ...[{ status: 'Failed' }, { groupBy: 'entity', metrics: true }, { groupBy: 'failure' }][round % 3],
  });
  return {
    works: [
      ['Runs reported over REST, and diagnosed', 1, reportAndDiagnose],
      ['Runs reported over gRPC', 1, (round) => reporter.send(encodeBatch(reportedRun(`grpc-${round}`, round)))],
      ['Queries', 1, (round) => tool('list_process_runs', { body: query(round) })],
      ['Failure reports', 7, () => server.rest('/failure-report', {})],
      ['Executed runs, each with an abandoned wait', 7, (round) => execute('deploy', round)],
      ['Agent tasks', 61, (round) => execute('review', round)],
      ['Abandoned watches over gRPC', 5, watchOverGrpc],
      ['Abandoned watches over MCP', 5, watchOverMcp],
      ['Catalog changes', 23, changeCatalog],
      ['Tokens made, refused and revoked', 19, visit],
      ['Calls for unknown runs', 3, (round) => expectStatus(404, send(`/api/v2/process-runs/none-${round}/wait`))],
      ['Scrapes', 11, () => expectStatus(200, send('/metrics'))],
    ],
    async close() {
      reporter.close();
      await mcp.close();
    },
  };
}
