import { randomUUID } from 'node:crypto';
import { rpc, send } from '../../support/http.js';
import type { Target } from '../../support/http.js';
import { httpService } from '../../support/outside.js';
import { Cli } from '../../support/runlens.js';
import type { Server } from '../../support/runlens.js';

export const MB = 2 ** 20;
export const CAPPED = { NODE_OPTIONS: '--max-old-space-size=512' };
export const AT = '2026-03-02T10:00:00Z';

/** What Runlens said against the input, or undefined if it took it whole. */
export type Complaint = string | undefined;

export interface Case {
  attempt(this: void, size: number): Promise<Complaint>;
  past: RegExp;
  /** How far both sizes keep from the limit, where Runlens also counts a few bytes or steps around the input. */
  slack?: number;
  heavy?: true;
}

export let server: Server;
export let service: Awaited<ReturnType<typeof httpService>>;

afterAll(() => service.close());

export const fresh = (): string => `n${randomUUID().slice(0, 8)}`;
/** Words, since a long run of letters may be masked as a secret. */
export const filler = (length: number): string => 'a b.'.repeat(Math.ceil(length / 4)).slice(0, length);
export const times = <Item>(length: number, make: (i: number) => Item): Item[] =>
  Array.from({ length }, (_, i) => make(i));
export const names = (count: number): object => Object.fromEntries(times(count, (i) => [`k${i}`, 'v']));
export const nest = (levels: number): unknown => (levels === 0 ? 1 : { a: nest(levels - 1) });

export async function call(
  name: string,
  args: object,
  as: Target = server,
): Promise<{ answer: any; error: Complaint }> {
  const { json } = await rpc(as, 'tools/call', { name, arguments: args });
  const whole = JSON.parse(json.result.content[0].text);
  const { message } = whole.body?.error ?? whole;
  return {
    answer: whole.body?.response ?? whole,
    error: json.result.isError ? `${whole.status} ${message}` : undefined,
  };
}

export const complaint = async (...args: Parameters<typeof call>): Promise<Complaint> => (await call(...args)).error;

export async function answer(name: string, args: object): Promise<any> {
  const outcome = await call(name, args);
  if (outcome.error) throw new Error(`${name}: ${outcome.error}`);
  return outcome.answer;
}

export async function post(path: string, body: unknown, as: Target = server): Promise<Complaint> {
  const { status, json } = await send(as, `POST /api/v2${path}`, body);
  return status === 200 ? undefined : `${status} ${json?.error.message}`;
}

export const apply = (...definitions: object[]): Promise<Complaint> => post('/definitions', { definitions });
export const define = (...definitions: object[]): Promise<unknown> =>
  answer('apply_definitions', { body: { definitions } });

export async function tokenFor(body: object = {}): Promise<Target> {
  const { token } = await answer('create_token', { body: { user: 'admin', ...body } });
  return { url: server.url, token };
}

export const processOf = (elements: object[], fields: object = {}) => ({
  kind: 'Process',
  slug: fresh(),
  resources: ['services'],
  elements,
  ...fields,
});

/** Runs the process to its end. */
export async function execute(process: { slug: string }, body: object = {}): Promise<Complaint> {
  await define(process);
  const start = { resource_uuid: 'services', entity_uuid: 'ledger', process_uuid: process.slug, body };
  const started = await call('run_process', start);
  if (started.error) return started.error;
  const run_uuid = started.answer.instanceUUID;
  while ((await answer('wait_process_run', { run_uuid, until: 'end' })).timedOut);
  const { status, failureReason } = await answer('get_process_run', { run_uuid });
  return status === 'Completed' ? undefined : `${status} ${failureReason.finalMessage ?? failureReason.message}`;
}

export async function setUp(): Promise<void> {
  service = await httpService();
  server = await new Cli(undefined, CAPPED).serve();
  await define({ kind: 'Resource', slug: 'services' }, { kind: 'Entity', resource: 'services', slug: 'ledger' });
}
