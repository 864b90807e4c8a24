import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { inflateRawSync } from 'node:zlib';
import { describe, expect, it } from '@jest/globals';
import { hangUp, reply } from '../support/receiver.js';
import type { Receiver } from '../support/receiver.js';
import { KEEPS_RESPONSE, eachWithWorker } from '../support/working-lens.js';
import type { WorkingLens } from '../support/working-lens.js';

let lens: WorkingLens;
let receiver: Receiver;
eachWithWorker((...own) => ([lens, receiver] = own));

/** No pattern knows it for a secret, and every encoding but base64 leaves its words as they are. */
const SECRET = 'quince/Orchard+lantern';
const FORMS = ['quince', 'lantern', Buffer.from(SECRET).toString('base64').slice(0, 20)];

const post = (request: object = {}, more: object = {}) => ({
  type: 'http',
  request: { method: 'POST', url: `${receiver.url}/use`, ...request },
  ...more,
});

/** Where any of the forms is: in the folder's files, in a stored log, or in an answer about the run. */
async function leaks(run: string, forms = FORMS): Promise<string[]> {
  const { events } = await lens.instance.services.log.follow([''], null, 100_000);
  const logs = events.filter(({ type }) => type === 'LinesStored').map(({ bytes }) => inflateRawSync(bytes!));
  const diagnosis = await lens.get(run);
  const logOf = ({ element }: any) => lens.tool('get_run_log', { run_uuid: run, element });
  const places: Record<string, unknown> = {
    diagnosis,
    storedLogs: Buffer.concat(logs).toString(),
    list: await lens.list(),
    events: await lens.call('get_run_events', { run_uuid: run, limit: 500, maxBytes: 1_000_000 }),
    logs: await Promise.all(diagnosis.steps.map(logOf)),
    instance: await lens.call('curated_get_process_instance', { instance_uuid: run }),
  };
  await lens.restart(() => {
    for (const name of readdirSync(lens.folder)) places[name] = readFileSync(join(lens.folder, name), 'latin1');
  });
  return Object.keys(places).filter((name) => forms.some((form) => JSON.stringify(places[name]).includes(form)));
}

/** Runs `get`, restarts the store while a decision waits, and then runs `use`. */
async function acrossRestart(get: object, store: object[], use: object) {
  await lens.apply({ kind: 'Action', slug: 'get', ...get });
  const elements = [
    { id: 'get', type: 'task', action: 'get', store, next: ['ask'] },
    { id: 'ask', type: 'decision', answers: ['go', 'wait'], next: ['step'] },
    { id: 'step', type: 'task', action: 'act' },
  ];
  await lens.define(use, {}, { elements });
  const { uuid } = await lens.when(await lens.start(), ({ waitingOn }) => waitingOn[0]?.kind === 'decision');
  await lens.restart();
  await lens.work();
  await lens.call('decide_approval', { run_uuid: uuid, body: { decision: 'go' } });
  return lens.outcome(uuid);
}

describe('a secret parameter', () => {
  it('of an action is masked where the task works it out', async () => {
    const action = post({ body: { text: '{{ action.seal }}' } }, { parameters: { seal: { type: 'secret' } } });
    await lens.define(
      action,
      { with: { seal: '{{ process.word | upcase }}' } },
      { parameters: { word: { type: 'secret' } } },
    );
    const { uuid } = await lens.outcome(await lens.start({ properties: { word: SECRET } }));
    expect(receiver.requests[0]!.body).toContain('QUINCE');
    expect(await leaks(uuid, ['QUINCE'])).toEqual([]);
  });

  const parameters = { word: { type: 'secret', required: true } };
  const start = () => lens.start({ properties: { word: SECRET } });

  it('reaches the service after a restart and on a retry, and nothing else', async () => {
    const word = '{{ process.word }}';
    receiver.handler = (response, request) => reply(400, { error: JSON.stringify(request) })(response, request);
    await lens.define(
      post({ url: `${receiver.url}/use?w=${word}`, headers: { 'X-Word': word }, body: { word } }),
      {},
      { parameters },
    );
    await lens.restart();
    const run = await start();
    await lens.restart();
    await lens.work();
    expect((await lens.outcome(run)).parameters).toEqual({ word: '***' });
    await lens.control(run, 'retry');
    await lens.outcome(run);
    const expected = {
      path: `/use?w=${encodeURIComponent(SECRET)}`,
      headers: { 'x-word': SECRET },
      body: JSON.stringify({ word: SECRET }),
    };
    expect(receiver.requests).toMatchObject([expected, expected]);
    expect(await leaks(run)).toEqual([]);
  });

  it('is masked in what a command prints, even in two halves or as base64', async () => {
    const script = `printf %.9s "$1"; sleep 0.1; echo "$1" | cut -c10-; printf %s "$1" | base64; echo "Error: cannot use $1"; exit 1`;
    await lens.define(
      { type: 'command', command: ['sh', '-c', script, 'sh', '{{ process.word }}'] },
      {},
      { parameters },
    );
    const { uuid, failure } = await lens.outcome(await start());
    expect([failure, await lens.log(uuid)]).toEqual([
      'step: Error: cannot use ***',
      ['***', '***', 'Error: cannot use ***'],
    ]);
    expect(await leaks(uuid)).toEqual([]);
  });

  it('is not put into the entity', async () => {
    await lens.define(
      { type: 'noop', updateEntity: { properties: { version: '{{ process.word }}' } } },
      {},
      { parameters },
    );
    const { uuid, failure } = await lens.outcome(await start());
    expect([failure, await leaks(uuid)]).toEqual([expect.stringContaining('would put a secret into the entity'), []]);
  });

  it('is masked in a failure whose JSON escapes it', async () => {
    receiver.next(reply(400, '{"error":"no such word: quince\\/Orchard\\u002Blantern"}'));
    await lens.define(post({ body: ['{{ process.word }}'] }), {}, { parameters });
    expect(await leaks((await lens.outcome(await start())).uuid)).toEqual([]);
  });
});

describe('a credential', () => {
  it.each([
    ['in a success', reply(200, { seen: [`Key ${SECRET}`] }, { 'X-Seen': SECRET })],
    ['as a key', reply(200, { [SECRET]: 'valid' })],
    ['in a failure', reply(401, { error: `${SECRET} has expired` })],
    ['in plain text', reply(500, `cannot use ${encodeURIComponent(SECRET)}`)],
  ])('that the service repeats %s is stored and shown nowhere', async (_, answer) => {
    await lens.setSecret('deployer', SECRET);
    receiver.next(answer);
    const { uuid } = await lens.perform(post({}, { credentials: [{ secret: 'deployer' }] }), KEEPS_RESPONSE);
    expect(receiver.requests[0]!.headers.authorization).toBe(`Bearer ${SECRET}`);
    expect(await leaks(uuid)).toEqual([]);
  });

  it('that a command prints is stored and shown nowhere', async () => {
    await lens.setSecret('deployer', SECRET);
    const action = {
      type: 'command',
      command: ['printenv', 'WORD'],
      credentials: [{ secret: 'deployer', env: 'WORD' }],
    };
    const { uuid } = await lens.perform(action, KEEPS_RESPONSE);
    expect([(await lens.store(uuid)).response.stdout, await leaks(uuid)]).toEqual(['***', []]);
  });

  it('does not let a deeply nested answer break the worker', async () => {
    await lens.setSecret('deployer', SECRET);
    receiver.next(reply(200, '['.repeat(50_000) + ']'.repeat(50_000)));
    expect((await lens.perform(post({}, { credentials: [{ secret: 'deployer' }] }))).status).toBe('Completed');
  });
});

describe('a token that one step stores for the next', () => {
  const value = '{{ response.body.word }}';
  const body = '{{ response.body }}';
  const uses = (path: string) => post({ body: [`{{ store.${path} }}`] });

  it.each([
    ['marked as secret', { path: 'word', value, secret: true }, 'word'],
    ['under a secret-looking name', { path: 'login.token', value }, 'login.token'],
    ['appended', { op: 'append', path: 'words', value, secret: true }, 'words[0]'],
    ['merged', { op: 'merge', path: 'login', value: body, secret: true }, 'login.word'],
  ])('%s is true after a restart, and is stored and shown nowhere', async (_, rule, path) => {
    receiver.next(reply(200, { word: SECRET }), reply(403, { error: `${SECRET} may not do that` }));
    const { uuid, failure } = await acrossRestart(post(), [rule], uses(path));
    expect(JSON.parse(receiver.requests[1]!.body)).toEqual([SECRET]);
    expect([failure, await leaks(uuid)]).toEqual(['step: HTTP 403 Forbidden: *** may not do that', []]);
  });

  it('that is a number is hidden as well', async () => {
    receiver.next(reply(200, { word: 73_519_046_281 }));
    const { uuid } = await acrossRestart(post(), [{ path: 'word', value, secret: true }], uses('word'));
    expect([receiver.requests[1]!.body, await leaks(uuid, ['73519046281'])]).toEqual(['[73519046281]', []]);
  });

  it('that is merged leaves the rest of the object to be seen', async () => {
    receiver.next(reply(200, { word: SECRET }));
    const store = [
      { path: 'login', value: { user: 'ann' } },
      { op: 'merge', path: 'login', value: body, secret: true },
    ];
    expect(await lens.store((await lens.perform(post(), { store })).uuid)).toEqual({
      login: { user: 'ann', word: '***' },
    });
  });

  it.each([
    ['marked as secret', { path: 'word', value: '{{ response.body.sessionToken }}', secret: true }, 'word'],
    ['inside what is stored', { path: 'login', value: body }, 'login.sessionToken'],
  ])("from a command's output and %s stays out of its log", async (_, rule, path) => {
    const script = `console.log(JSON.stringify({ sessionToken: [...'${SECRET.split('').toReversed().join('')}'].reverse().join('') }))`;
    const { uuid } = await acrossRestart(
      { type: 'command', command: [process.execPath, '-e', script] },
      [rule],
      uses(path),
    );
    expect([JSON.parse(receiver.requests[0]!.body), await leaks(uuid)]).toEqual([[SECRET], []]);
  });

  it('that an operator gives to settle a step is stored and shown nowhere', async () => {
    receiver.next(hangUp);
    const { uuid } = await lens.perform(post(), { store: [{ path: 'word', value, secret: true }] });
    await lens.control(uuid, 'settle', { outcome: 'applied', response: { body: { word: SECRET } }, comment: SECRET });
    expect([(await lens.outcome(uuid)).status, await leaks(uuid)]).toEqual(['Completed', []]);
  });
});
