import { describe, expect, it, jest } from '@jest/globals';
import { OPERATIONS } from '#instance/operations';
import { unwrap } from '#operations/toolbox';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens, failedRun } from './fixtures.js';
import { adminOf, collection } from './oversight-fixtures.js';
import { CATALOG, deploy, subject } from './starts-fixtures.js';

const SECRET = 'plum-orchard-river';
const parameters = { version: { type: 'string' }, phrase: { type: 'secret' } };

let lens: Lens;
eachWithLens((own) => (lens = own).apply(...CATALOG, deploy({ parameters }), collection('operate', { confirm: true })));
const { holderOf, rebuild, remove, storedBytes, tokenFor } = adminOf(() => lens);
type Holder = ReturnType<typeof holderOf>;

async function held(holder: Pick<Holder, 'call'>, tool = 'run_process', args: object = subject()) {
  const refusal: any = await refusalOf(holder.call(tool, args));
  expect(refusal).toMatchObject({ status: 428, code: 'CONFIRMATION_REQUIRED' });
  return refusal.confirmation;
}
const verdict = (id: string, decision = 'approve') => ({ confirmation_id: id, body: { decision } });
const decide = (id: string, as?: string, decision?: string) =>
  lens.call('decide_confirmation', verdict(id, decision), as);
const runCount = async () => (await lens.list()).total;

describe('a held call', () => {
  it('answers with its normalised arguments, and stores nothing but itself', async () => {
    const agent = await tokenFor('ann');
    const before = await lens.storedCount();
    const args = { ...subject(), body: '{"selectedProperties":{"version":"[rc] 2"},"skippedElementUuids":"hold"}' };
    const { id, arguments: shown } = await held(agent, 'run_process', args);
    const body = { selectedProperties: { version: '[rc] 2' }, skippedElementUuids: ['hold'], maxBytes: 24_000 };
    expect(shown).toEqual({ ...subject(), body });
    expect((await held(agent, 'run_process', args)).id).toBe(id);
    expect(await lens.storedCount()).toBe(before + 1);
  });

  it('shows the person deep values, and those that only look like JSON', async () => {
    const context = Array.from({ length: 20 }).reduce((inner) => ({ inner }), 'deep');
    const args = { process: 'deploy', entity: 'ledger', properties: { version: '[rc] 2' }, context };
    expect((await held(await tokenFor('ann'), 'curated_run_process', args)).arguments).toEqual(args);
  });

  it('is carried out once, as its sender, however many approve it and after a rebuild', async () => {
    const agent = await tokenFor('ann');
    const { id } = await held(agent);
    await rebuild();
    const answers = await Promise.allSettled([decide(id), decide(id, 'ann'), decide(id)]);
    expect(answers.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'rejected']);
    await rebuild();
    expect((await refusalOf(decide(id))).code).toBe('NOT_PENDING');
    const { status, outcome } = await agent.call('get_confirmation', { confirmation_id: id });
    expect(status).toBe('approved');
    expect((await lens.list()).items).toMatchObject([{ uuid: outcome.response.instanceUUID, initiator: 'ann' }]);
  });

  it('is not made again when its outcome could not be stored', async () => {
    const { id } = await held(await tokenFor('ann'));
    const carryOut = jest.fn(() => Promise.reject(new Error('cut off')));
    const approve = () => lens.instance.services.confirmations.decide(id, { approved: true, by: 'admin' }, carryOut);
    await expect(approve()).rejects.toThrow('cut off');
    await lens.restart();
    expect((await refusalOf(approve())).code).toBe('NOT_PENDING');
    expect(carryOut).toHaveBeenCalledTimes(1);
  });

  it.each<[string, (id: string) => unknown]>([
    ['is rejected', (id) => decide(id, 'admin', 'reject')],
    ['expires', () => (lens.clock.now += 3_600_000)],
  ])('does nothing once it %s', async (_, end) => {
    const { id } = await held(await tokenFor('ann'));
    await end(id);
    expect((await refusalOf(decide(id))).status).toBe(409);
    expect([await runCount(), (await lens.call('list_confirmations')).total]).toEqual([0, 0]);
  });

  it.each<[number, (agent: Holder) => unknown]>([
    [401, ({ id }) => lens.call('revoke_token', { token_id: id })],
    [403, () => remove('RoleBinding', 'payments')],
    [403, () => lens.apply(collection('operate', { enabled: false }))],
  ])('ends in %i if its sender has lost the right, although an admin approves', async (status, revoke) => {
    const agent = await tokenFor('ann');
    const { id } = await held(agent);
    await revoke(agent);
    expect((await decide(id)).outcome.status).toBe(status);
    expect(await runCount()).toBe(0);
  });

  it('may be a report', async () => {
    const { id } = await held(lens, 'report_run_events', { body: failedRun('a') });
    expect(await runCount()).toBe(0);
    expect((await decide(id)).outcome.response.accepted).toBe(4);
  });

  it('is one of at most 50 of its user', async () => {
    const args = (i: number) => ({ ...subject(), body: { idempotencyKey: `k${i}` } });
    for (let i = 0; i < 50; i++) await held(lens, 'run_process', args(i));
    expect((await refusalOf(lens.call('run_process', args(50)))).code).toBe('TOO_MANY_PENDING');
  });
});

it('holds every tool that changes something, and no other', async () => {
  await lens.apply(collection('all', { tools: OPERATIONS.map(({ name }) => name), confirm: true }));
  const { tools } = lens.instance.access.admit((await tokenFor('admin', ['all'])).token);
  for (const { name, kind } of OPERATIONS)
    expect([name, tools.get(name)!.confirm]).toEqual([name, kind !== 'read' && name !== 'decide_confirmation']);
});

describe('approval', () => {
  it('is refused to the calling token and to all that descend from it', async () => {
    const agent = await tokenFor('admin');
    const { id } = await held(agent);
    const child = holderOf(await agent.call('create_token', { body: { user: 'admin' } }));
    const grandchild = holderOf(await child.call('create_token', { body: { user: 'admin' } }));
    await rebuild();
    for (const holder of [agent, child, grandchild])
      expect((await refusalOf(holder.call('decide_confirmation', verdict(id)))).status).toBe(403);
    expect(await runCount()).toBe(0);
    expect((await agent.call('decide_confirmation', verdict(id, 'reject'))).status).toBe('rejected');
  });

  it('is for the same user and for admins, and others do not learn of the call', async () => {
    const { id } = await held(await tokenFor('ann'));
    expect((await refusalOf(decide(id, 'bob'))).status).toBe(404);
    expect((await lens.call('list_confirmations', {}, 'bob')).total).toBe(0);
    expect((await (await tokenFor('ann')).call('decide_confirmation', verdict(id))).decidedBy).toBe('ann');
  });
});

describe('secrets', () => {
  it('reach the call, but neither its echo nor the store', async () => {
    const agent = await tokenFor('ann');
    const calls = [
      await held(agent, 'set_secret', { name: 'key', body: { value: `${SECRET}-1` } }),
      await held(agent, 'run_process', { ...subject(), body: { selectedProperties: { phrase: `${SECRET}-2` } } }),
      await held(agent, 'run_process', { ...subject(), body: { selectedProperties: { frase: `${SECRET}-3` } } }),
    ];
    const decided = [];
    for (const { id } of calls) decided.push(await decide(id));
    expect(decided.map(({ outcome }) => outcome.status < 400)).toEqual([true, true, false]);
    expect(JSON.stringify([calls, decided]) + (await storedBytes())).not.toContain(SECRET);
  });

  it('in an outcome are for the sender, and not for the approver or an agent on the folder', async () => {
    const [sender, approver] = [await tokenFor('admin'), await tokenFor('admin')];
    await lens.apply(collection('admin', { confirm: true }));
    const { id } = await held(sender, 'create_token', { body: { user: 'ann' } });
    const seen = await approver.call('decide_confirmation', verdict(id));
    const { token } = (await sender.call('get_confirmation', { confirmation_id: id })).outcome.response;
    expect((await holderOf({ token, id }).call('describe_me')).user.slug).toBe('ann');
    const stdio = lens.instance.toolbox({ collections: ['diagnose', 'operate'] });
    const overStdio = unwrap(await stdio.call('get_confirmation', { confirmation_id: id }));
    expect(JSON.stringify([seen, overStdio]) + (await storedBytes())).not.toContain(token);
  });
});
