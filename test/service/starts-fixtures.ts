import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Lens } from '../support/open-instance.js';

const entity = (slug: string, team: string, resource = 'services') => ({ kind: 'Entity', resource, slug, team });

/** ann, bob and cat operate what payments owns, and sam what search owns. vic sees everything, and operates `index`. */
export const CATALOG = [
  ...['payments', 'search', 'leads'].map((slug) => ({ kind: 'Team', slug })),
  { kind: 'User', slug: 'ann', teams: ['payments'] },
  { kind: 'User', slug: 'bob', teams: ['payments', 'leads'] },
  { kind: 'User', slug: 'cat', teams: ['payments', 'leads'] },
  { kind: 'User', slug: 'sam', teams: ['search'] },
  { kind: 'User', slug: 'vic' },
  { kind: 'Resource', slug: 'services', properties: { version: { type: 'string' } } },
  { kind: 'Resource', slug: 'vaults' },
  entity('ledger', 'payments'),
  entity('billing', 'payments'),
  entity('index', 'search'),
  entity('strongroom', 'search', 'vaults'),
  ...['payments', 'search'].map((team) => ({
    kind: 'RoleBinding',
    slug: team,
    role: 'operator',
    team,
    scope: 'ownTeam',
  })),
  { kind: 'RoleBinding', slug: 'vic-views', role: 'viewer', user: 'vic' },
  { kind: 'RoleBinding', slug: 'vic-operates', role: 'operator', user: 'vic', scope: 'services/index' },
  { kind: 'Action', slug: 'nothing', type: 'noop' },
];

export const task = (id: string, fields: object = {}) => ({ id, type: 'task', action: 'nothing', ...fields });
export const noop = (slug: string, fields: object = {}) => ({ kind: 'Action', slug, type: 'noop', ...fields });
export const HOLD = { id: 'hold', type: 'timer', delay: '1h' };

/** The process `deploy`. By default it waits for an hour, which on the test's clock is for ever. */
export const deploy = (fields: object = {}) => ({
  kind: 'Process',
  slug: 'deploy',
  resources: ['services'],
  elements: [HOLD],
  ...fields,
});

export const subject = (on = 'ledger', process = 'deploy') => ({
  resource_uuid: 'services',
  entity_uuid: on,
  process_uuid: process,
});

/** The process tools. Unless told otherwise, ann calls them for `deploy` on `ledger`. */
export function toolsOf(lens: () => Lens) {
  const wait = (run: string, args: object = {}, as = 'ann') =>
    lens().call('wait_process_run', { run_uuid: run, ...args }, as);
  return {
    wait,
    ended: (run: string) => wait(run, { until: 'end' }, 'admin'),
    check: (body: object = {}, as = 'ann', on?: string) =>
      lens().call('check_process_readiness', { ...subject(on), body }, as),
    start: async (body: object = {}, as = 'ann', on?: string): Promise<string> =>
      (await lens().call('run_process', { ...subject(on), body }, as)).instanceUUID,
    control: (run: string, action: string, body: object = {}, as = 'ann') =>
      lens().call('control_process_run', { run_uuid: run, body: { action, ...body } }, as),
    decide: (run: string, decision: string, as: string, body: object = {}) =>
      lens().call('decide_approval', { run_uuid: run, body: { decision, ...body } }, as),
    storeOf: async (run: string) => (await lens().call('curated_get_process_instance', { instance_uuid: run })).store,
    work: () => lens().instance.services.dispatcher.start(),
  };
}

export async function eventually(probe: () => unknown): Promise<void> {
  for (let tries = 0; !(await probe()); tries++) {
    if (tries === 3000) throw new Error(`This never came true: ${String(probe)}`);
    await sleep(10);
  }
}

/** A service that answers its requests as `script` says, one word each, and with 200 after that. */
export async function openService() {
  const script: ('ok' | 'fail' | 'hang' | 'drop')[] = [];
  const paths: string[] = [];
  const server = createServer((request, response) => {
    paths.push(request.url!);
    const answer = script.shift() ?? 'ok';
    if (answer === 'drop') request.socket.destroy();
    else if (answer !== 'hang') response.writeHead(answer === 'ok' ? 200 : 500).end('{"id":"r-1"}');
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    script,
    paths,
    action: (slug: string) => ({
      kind: 'Action',
      slug,
      type: 'http',
      request: { method: 'POST', url: `${origin}/${slug}` },
    }),
    close: () => new Promise((resolve) => server.close(resolve).closeAllConnections()),
  };
}

export type Service = Awaited<ReturnType<typeof openService>>;
