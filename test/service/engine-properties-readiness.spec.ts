import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { BLOCKER_CODES } from '#engine/start/start-request';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { Dice, propertyRuns, randomProcess, rolls } from '../support/random-process.js';
import { eachWithLens } from './fixtures.js';

const noop = (slug: string, fields: object) => ({ kind: 'Action', slug, type: 'noop', ...fields });
const ACTIONS = [
  noop('plain', {}),
  noop('sized', { parameters: { size: { type: 'number', required: true } } }),
  noop('signed', { credentials: { secret: 'key', personal: true } }),
  noop('picky', { entityStatus: ['live'] }),
  noop('ticketed', { updateEntity: { properties: { ticket: '{{ context.ticket.id }}' } } }),
];
const CHOICES = ['plain', 'plain', ...ACTIONS.map(({ slug }) => slug)];
/** A parameter's form, a value that suits it and one that does not. */
const PARAMETERS: [object, unknown, unknown][] = [
  [{ type: 'string', required: true }, 'text', 1],
  [{ type: 'number', required: true, default: 2 }, 0, 'two'],
  [{ type: 'boolean' }, false, 'no'],
  [{ type: 'enum', values: ['eu', 'us'], required: true }, 'EU', 'asia'],
  [{ type: 'date' }, '2026-02-28', '2026-02-30'],
  [{ type: 'url' }, 'https://example.com/', 'example'],
  [{ type: 'list', required: true }, [], {}],
  [{ type: 'json', readOnly: true, default: { a: 1 } }, { a: 1 }, { a: 2 }],
  [{ type: 'entity', resource: 'services' }, 'first', 'nobody'],
  [{ type: 'secret', required: true }, 'open-sesame', 7],
];
const RESOURCES = { first: 'services', second: 'services', third: 'hosts' };
const entity = (slug: keyof typeof RESOURCES, status?: string) => ({
  kind: 'Entity',
  resource: RESOURCES[slug],
  slug,
  status,
});

let lens: Lens;
eachWithLens(async (own) => {
  lens = own;
  await lens.apply(
    { kind: 'Team', slug: 'ops' },
    { kind: 'User', slug: 'cat' },
    { kind: 'RoleBinding', slug: 'cat-operates', role: 'operator', user: 'cat' },
    { kind: 'Resource', slug: 'services', properties: { ticket: { type: 'string' } } },
    { kind: 'Resource', slug: 'hosts' },
    ...ACTIONS,
    ...(['first', 'second', 'third'] as const).map((slug) => entity(slug)),
  );
  await lens.call('set_secret', { name: 'key', body: { value: 'only-for-admin' } });
  await lens.instance.services.dispatcher.start();
});

async function define(slug: string, dice: Dice) {
  const { process } = randomProcess(dice, CHOICES, ACTIONS);
  const parameters = PARAMETERS.filter(() => dice.oneIn(4));
  // A run that ended between the check and the start would make the two differ, and rightly so.
  const hold = { id: 'hold', type: 'decision', answers: ['go', 'no'], next: 'seed' };
  // `apply` wants a writer for each key that a random element may read.
  const store = ['flag', 'list', 'hidden'].map((path) => ({ path, value: 1, when: 'false' }));
  // These actions are of type noop, which has no response to merge.
  for (const element of process.elements) element.store &&= element.store.filter(({ op }: any) => op !== 'merge');
  const elements = [hold, { id: 'seed', type: 'task', action: 'plain', store, next: 'e0' }, ...process.elements];
  await lens.apply(entity('first', dice.pick(['live', 'live', 'retired'])), entity('second', 'live'), {
    kind: 'Process',
    slug,
    elements: dice.oneIn(25) ? undefined : elements,
    resources: dice.pick([['services'], ['services', 'hosts']]),
    parameters: Object.fromEntries(parameters.map(([form], i) => [`p${i}`, form])),
    concurrency: dice.maybe(2, 1),
    entityStatus: dice.maybe(4, 'Live'),
  });
  return { parameters, elements };
}

/** Mostly right, so that the later checks are reached too. */
function bodyOf({ parameters, elements }: Awaited<ReturnType<typeof define>>, dice: Dice, key: string) {
  const spoiled = <Value>(good: Value, ...bad: unknown[]) => (dice.oneIn(10) ? dice.pick(bad) : good);
  const sized = elements.filter((element) => 'action' in element && element.action === 'sized');
  return {
    selectedProperties: Object.fromEntries(
      parameters.map(([, good, bad], i) => [`p${i}`, spoiled(good, bad, null, '')]),
    ),
    actions: Object.fromEntries(sized.map(({ id }) => [id, spoiled({ size: 1 }, {}, { size: 'x' }, { sise: 1 })])),
    context: dice.pick([{ ticket: { id: 'OPS-7' } }, { ticket: { id: 'OPS-8' } }, { ticket: {} }]),
    skippedElementUuids: dice.maybe(6, [dice.pick([...elements, { id: 'absent' }]).id]),
    idempotencyKey: dice.maybe(4, key),
    basis: dice.maybe(15, 'stale'),
  };
}

it('says ready if and only if the same start is accepted, and a refusal is the first blocker', async () => {
  const seen = new Set<string>();
  let cases = 0;
  await fc.assert(
    fc.asyncProperty(rolls(300), rolls(300), async (shape, moves) => {
      const [slug, dice] = [`p${++cases}`, new Dice(moves)];
      const defined = await define(slug, new Dice(shape));
      const started = new Set<string>();
      for (let tries = 0; tries < 6; tries++) {
        const [entity_uuid, resource_uuid] = dice.pick(Object.entries(RESOURCES));
        const user = dice.pick(['admin', 'admin', 'cat']);
        const call = { resource_uuid, entity_uuid, process_uuid: slug, body: bodyOf(defined, dice, slug) };
        const all = await lens.call('check_process_readiness', { ...call, body: { ...call.body, all: true } }, user);
        const { ready, blockers, basis } = await lens.call('check_process_readiness', call, user);
        const ranks = all.blockers.map(({ code }: any) => BLOCKER_CODES.indexOf(code));
        expect(ranks).toEqual(ranks.toSorted((a: number, b: number) => a - b));
        expect([ready, blockers]).toEqual([all.blockers.length === 0, all.blockers.slice(0, 1)]);
        seen.add(blockers[0]?.code ?? 'ready');
        if (ready) {
          started.add((await lens.call('run_process', { ...call, body: { ...call.body, basis } }, user)).instanceUUID);
        } else {
          const { code, message, hint } = blockers[0];
          expect(await refusalOf(lens.call('run_process', call, user))).toMatchObject({ code, message, hint });
        }
        if (started.size > 0 && dice.oneIn(4)) await release(started);
      }
      await release(started);
    }),
    propertyRuns(70),
  );
  expect(BLOCKER_CODES.filter((code) => !seen.has(code))).toEqual(['AGENT_PROVIDER_MISSING']);
  expect(seen).toContain('ready');
});

/** Lets the rivals run for a moment, and then ends them. */
async function release(runs: Set<string>): Promise<void> {
  for (const run_uuid of runs) {
    await lens.tool('decide_approval', { run_uuid, body: { decision: 'go' } });
    await lens.tool('control_process_run', { run_uuid, body: { action: 'stop' } });
    expect((await lens.call('wait_process_run', { run_uuid, until: 'end' })).ended).toBe(true);
  }
  runs.clear();
}
