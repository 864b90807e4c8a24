import { describe, expect, it, jest } from '@jest/globals';
import { RateLimit } from '#access/rate-limit';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens, failedRun } from './fixtures.js';
import { adminOf, collection, max } from './oversight-fixtures.js';
import { CATALOG, deploy, noop, subject } from './starts-fixtures.js';

const SECRET = 'plum-orchard-river';
const parameters = { version: { type: 'string' }, phrase: { type: 'secret' } };

let lens: Lens;
eachWithLens((own) => (lens = own).apply(...CATALOG, deploy({ parameters })));
const { rebuild, remove, storedBytes, tokenFor } = adminOf(() => lens);
const query = (body: object = {}, as?: string) => lens.call('query_audit', { body }, as);
const starting = (body: unknown) => ({ ...subject(), body });

it('records who called what, with what, how it ended and how long it took, across a rebuild', async () => {
  const agent = await tokenFor('ann');
  const args = starting({ selectedProperties: { version: '2', phrase: SECRET } });
  await agent.call('run_process', args);
  await refusalOf(agent.call('query_audit'));
  await refusalOf(agent.call('no_such_tool'));
  await agent.call('describe_me');
  await rebuild();
  const { items } = await query({ user: 'ann' });
  expect(items.map(({ tool, status, code }: any) => [tool, status, code])).toEqual([
    ['describe_me', 200, undefined],
    ['no_such_tool', 404, 'UNKNOWN_TOOL'],
    ['query_audit', 403, 'FORBIDDEN'],
    ['run_process', 200, undefined],
  ]);
  expect(items[3]).toEqual({
    at: '2026-05-25T12:00:00.000Z',
    user: 'ann',
    token: agent.id,
    tool: 'run_process',
    kind: 'execute',
    via: 'tool',
    arguments: starting({ selectedProperties: { version: '2', phrase: '***' } }),
    status: 200,
    durationMs: expect.any(Number),
  });
  expect((await query({ token: agent.id, refused: true, countOnly: true })).total).toBe(2);
});

it('records a held call, its approval and its carrying out', async () => {
  await lens.apply(collection('operate', { confirm: true }));
  const { confirmation }: any = await refusalOf(lens.call('run_process', subject(), 'ann'));
  await lens.call('decide_confirmation', { confirmation_id: confirmation.id, body: { decision: 'approve' } });
  expect((await query({ kind: 'execute' })).items.map(({ user, via, status }: any) => [user, via, status])).toEqual([
    ['admin', 'tool', 200],
    ['ann', 'confirmation', 200],
    ['ann', 'tool', 428],
  ]);
});

it('is read with read:audit alone', async () => {
  await lens.apply(...max(['read:audit']));
  expect((await query({}, 'max')).total).toBe(2);
  expect((await refusalOf(query({}, 'vic'))).status).toBe(403);
});

it('stores nothing before it answers a read, and many reads in one append', async () => {
  const append = jest.spyOn(lens.instance.services.log, 'append');
  const timer = jest.spyOn(globalThis, 'setTimeout').mockReturnValue(setTimeout(() => undefined));
  for (let i = 0; i < 300; i++) await lens.call('describe_me');
  timer.mockRestore();
  expect(append).not.toHaveBeenCalled();
  expect((await query({ tool: 'describe_me', countOnly: true })).total).toBe(300);
  expect(append).toHaveBeenCalledTimes(1);
});

it('pages over days without a gap or a repeat while calls arrive', async () => {
  for (let i = 0; i < 60; i++) {
    if (i % 25 === 0) lens.clock.now += 86_400_000;
    await lens.call('get_resources', { limit: i + 1 });
    await lens.instance.services.audit.flush();
  }
  const limits: number[] = [];
  for (let cursor: string | undefined | null; cursor !== null;) {
    const page = await query({ tool: 'get_resources', since: { last: '7d' }, limit: 7, cursor });
    limits.push(...page.items.map((row: any) => row.arguments.limit));
    cursor = page.nextCursor;
    await lens.call('get_resources');
  }
  expect(limits).toEqual(Array.from({ length: 60 }, (_, i) => 60 - i));
});

describe('the stored bytes', () => {
  it.each<[string, object]>([
    ['set_secret', { name: 'key', body: { value: SECRET } }],
    ['set_secret', { name: 'key', body: JSON.stringify({ value: SECRET }) }],
    ['set_secret', { name: 'key', body: `{"value":"${SECRET}` }],
    ['set_secret', { name: 'key', body: SECRET }],
    ['set_secret', { name: 'key', body: [SECRET] }],
    ['set_secret', { name: 'key', body: { valeu: SECRET } }],
    ['set_secrte', { name: 'key', body: { value: SECRET } }],
    ['run_process', starting({ selectedProperties: { phrase: SECRET }, context: { note: `is ${SECRET}` } })],
    ['run_process', starting({ selectedProperties: { frase: SECRET } })],
    ['run_process', starting({ selectedProperties: `phrase=${SECRET}` })],
    ['run_process', starting({ actions: { hold: JSON.stringify({ frase: SECRET }) } })],
    ['check_process_readiness', starting({ context: { password: SECRET } })],
    ['curated_run_process', { process: 'deploy', entity: 'ledger', properties: JSON.stringify({ phrase: SECRET }) }],
    ['report_run_events', { body: failedRun('a', { parameters: { password: SECRET } }) }],
    ['apply_definitions', { body: { files: { name: 'a.yaml', text: `url: https://me:${SECRET}@example.test` } } }],
  ])('hold no secret after %s %j', async (tool, args) => {
    await lens.tool(tool, args);
    expect(await storedBytes()).not.toContain(SECRET);
  });

  it('hold no secret that was sent to a deleted process', async () => {
    await remove('Process', 'deploy');
    await lens.tool('run_process', starting({ selectedProperties: { phrase: SECRET } }));
    expect(await storedBytes()).not.toContain(SECRET);
  });

  it('hold no token that was revoked by its secret', async () => {
    const { token } = await tokenFor('ann');
    await lens.call('revoke_token', { token_id: token });
    expect(await storedBytes()).not.toContain(token);
  });
});

it('is not blinded by a secret parameter that has the name of an argument', async () => {
  await lens.apply(noop('cover', { parameters: { body: { type: 'secret' }, entity_uuid: { type: 'secret' } } }));
  await lens.call('run_process', starting({ idempotencyKey: 'k' }));
  await lens.apply({ kind: 'Team', slug: 'new' });
  expect((await query({ limit: 2 })).items.map((row: any) => row.arguments)).toEqual([
    { body: { definitions: [{ kind: 'Team', slug: 'new' }] } },
    starting({ idempotencyKey: 'k' }),
  ]);
});

it('keeps the record of a large call small', async () => {
  await lens.apply(
    ...Array.from({ length: 500 }, (_, i) => ({ kind: 'Team', slug: `t${i}`, description: 'x '.repeat(900) })),
  );
  expect(JSON.stringify((await query({ limit: 1 })).items[0]).length).toBeLessThan(6000);
});

it('gives a token its calls back evenly, apart from other tokens', () => {
  let now = 0;
  const limit = new RateLimit(6, () => now);
  limit.spend('a', 6);
  expect(() => limit.spend('a')).toThrow(expect.objectContaining({ status: 429, details: { retryAfterSeconds: 10 } }));
  limit.spend('b');
  now = 10_000;
  limit.spend('a');
  expect(() => limit.spend('a')).toThrow('limit of 6');
});
