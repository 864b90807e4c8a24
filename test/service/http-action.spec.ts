import { describe, expect, it } from '@jest/globals';
import { refusalOf } from '../support/open-instance.js';
import { reply, startReceiver } from '../support/receiver.js';
import type { Receiver } from '../support/receiver.js';
import { KEEPS_RESPONSE, eachWithWorker, factsOf } from '../support/working-lens.js';
import type { WorkingLens } from '../support/working-lens.js';

let lens: WorkingLens;
let receiver: Receiver;
eachWithWorker((...own) => ([lens, receiver] = own));

const RETRIES = { retry: { retries: 2, baseDelay: '1ms' } };
const http = (request: object = {}, more: object = {}) => ({
  type: 'http',
  request: { method: 'POST', url: `${receiver.url}/releases`, ...request },
  ...more,
});
const sent = () => receiver.requests.map(({ method, path }) => `${method} ${path}`);

describe('a request', () => {
  it.each(['POST', 'PUT', 'PATCH', 'DELETE'])(
    'with %s carries a JSON body whose values keep their types',
    async (method) => {
      const body = { count: '{{ context.count }}', note: 'für {{ entity.slug }} "✓"' };
      await lens.define(http({ method, body }));
      expect((await lens.outcome(await lens.start({ context: { count: 3 } }))).status).toBe('Completed');
      expect(receiver.requests).toMatchObject([
        { method, body: '{"count":3,"note":"für api \\"✓\\""}', headers: { 'content-type': 'application/json' } },
      ]);
    },
  );

  it('carries a form, its own headers, and encoded values in its URL', async () => {
    const url = `${receiver.url}/releases/{{ context.text }}`;
    await lens.define(http({ url, form: { text: '{{ context.text }}' }, headers: { Accept: '{{ entity.slug }}' } }));
    await lens.outcome(await lens.start({ context: { text: 'a/b&c d' } }));
    expect(receiver.requests).toMatchObject([
      {
        path: '/releases/a%2Fb%26c%20d',
        body: 'text=a%2Fb%26c+d',
        headers: { accept: 'api', 'content-type': 'application/x-www-form-urlencoded' },
      },
    ]);
  });

  it('is not sent where a value would add a header', async () => {
    await lens.define(http({ headers: { 'X-Note': '{{ context.text }}' } }));
    const { failureReason } = await lens.outcome(await lens.start({ context: { text: 'a\r\nX-Admin: 1' } }));
    expect([failureReason.message, sent()]).toEqual([expect.stringMatching(/^The request was not sent.*x-note/), []]);
  });

  it('gives its status, headers and body to the store, and logs no body of a success', async () => {
    receiver.next(reply(201, { id: 'r-1' }, { 'X-Trace': 't-1' }));
    const { uuid } = await lens.perform(http(), KEEPS_RESPONSE);
    expect((await lens.store(uuid)).response).toMatchObject({
      status: 201,
      headers: { 'x-trace': 't-1' },
      body: { id: 'r-1' },
    });
    expect(await lens.log(uuid)).toEqual([`POST ${receiver.url}/releases`, 'HTTP 201 Created']);
  });

  it("fails with the service's reason, and logs the body", async () => {
    receiver.next(reply(422, { error: { message: 'version is not a tag' } }));
    const run = await lens.perform(http());
    expect(run.failure).toBe('step: HTTP 422 Unprocessable Entity: version is not a tag');
    expect(run.failureReason.logTail.at(-1)).toBe('{"error":{"message":"version is not a tag"}}');
    expect(run.unknown).toEqual([]);
  });

  it.each([
    [100, 'Completed'],
    [101, 'Failed'],
  ])('with a limit of 100 bytes and a response of %i ends %s, and is not repeated', async (bytes, status) => {
    receiver.next(reply(200, 'x'.repeat(bytes)));
    const run = await lens.perform(http({}, { maxResponseBytes: 100, ...RETRIES }));
    expect([run.status, sent().length]).toEqual([status, 1]);
  });

  it('stops reading a response that has no end', async () => {
    receiver.next((response) => {
      const more = () => response.write('x'.repeat(100_000));
      response.on('drain', more);
      more();
    });
    expect((await lens.perform(http())).failure).toContain('larger than maxResponseBytes (1048576)');
  });
});

describe('a credential', () => {
  const operator = (user: string) => [
    { kind: 'User', slug: user },
    { kind: 'RoleBinding', slug: user, role: 'operator', user },
  ];

  it('is a bearer token, unless it names a header or a prefix', async () => {
    await lens.setSecret('deployer', 'plum-orchard');
    const credentials = [{}, { header: 'X-Key' }, { header: 'X-Other', prefix: 'Key ' }];
    await lens.perform(http({}, { credentials: credentials.map((one) => ({ secret: 'deployer', ...one })) }));
    expect(receiver.requests[0]!.headers).toMatchObject({
      authorization: 'Bearer plum-orchard',
      'x-key': 'plum-orchard',
      'x-other': 'Key plum-orchard',
    });
  });

  it.each([
    ['the shared one where there is one', true, false, 'for-all'],
    ["the initiator's where there is no shared one", false, false, 'of-ann'],
    ["the initiator's where it must be personal", true, true, 'of-ann'],
  ])('is %s', async (_, shared, personal, value) => {
    await lens.apply(...operator('ann'), ...operator('bob'));
    await lens.setSecret('deployer', 'of-ann', 'ann');
    await lens.setSecret('deployer', 'of-bob', 'bob');
    if (shared) await lens.setSecret('deployer', 'for-all');
    await lens.define(http({}, { credentials: [{ secret: 'deployer', personal }] }));
    await lens.outcome(await lens.start({}, 'ann'));
    expect(receiver.requests.map(({ headers }) => headers.authorization)).toEqual([`Bearer ${value}`]);
  });

  it('that is deleted after the start fails the step unsent, and blocks the next start', async () => {
    await lens.setSecret('deployer', 'plum-orchard');
    await lens.define(http({}, { credentials: [{ secret: 'deployer' }], ...RETRIES }));
    await lens.restart();
    const run = await lens.start();
    await lens.call('delete_secret', { name: 'deployer', shared: true });
    await lens.work();
    expect([(await lens.outcome(run)).failure, sent()]).toEqual([
      'step: The credential deployer is no longer set.',
      [],
    ]);
    expect((await refusalOf(lens.start())).code).toBe('CREDENTIAL_MISSING');
  });
});

describe('retries', () => {
  const delaysOf = async (run: string) =>
    (await lens.events(run, 'RetryScheduled')).map(({ at, nextAt }) => Date.parse(nextAt) - Date.parse(at));

  it('wait twice as long each time, up to maxDelay, and share one key', async () => {
    receiver.handler = reply(503);
    const run = await lens.perform(http({}, { retry: { retries: 4, baseDelay: '20ms', maxDelay: '100ms' } }));
    expect([run.status, await delaysOf(run.uuid)]).toEqual(['Failed', [20, 40, 80, 100]]);
    const [starts, retries] = [
      await lens.events(run.uuid, 'StepStarted'),
      await lens.events(run.uuid, 'RetryScheduled'),
    ];
    expect(retries.filter(({ nextAt }, i) => starts[i + 1].at < nextAt)).toEqual([]);
    await lens.outcome(await lens.start());
    const keys = receiver.requests.map(({ headers }) => headers['idempotency-key']);
    expect(keys).toEqual([...Array(5).fill(keys[0]), ...Array(5).fill(keys[5])]);
    expect(keys[0]).not.toBe(keys[5]);
  });

  it.each([
    ['seconds', () => '600', 600_000, 600_000],
    ['a date', () => new Date(Date.now() + 600_000).toUTCString(), 540_000, 660_000],
    ['more than maxDelay', () => '86400', 3_600_000, 3_600_000],
    ['a past date', () => new Date(0).toUTCString(), 60_000, 60_000],
    ['nonsense', () => 'soon', 60_000, 60_000],
  ])('heed a Retry-After of %s', async (_, value, least, most) => {
    receiver.next(reply(429, {}, { 'Retry-After': value() }));
    await lens.define(http({}, { retry: { retries: 1, baseDelay: '1m' } }));
    const { uuid } = await lens.when(await lens.start(), ({ waitingOn }) => waitingOn[0]?.kind === 'retry');
    const [delay] = await delaysOf(uuid);
    expect(delay).toBeGreaterThanOrEqual(least);
    expect(delay).toBeLessThanOrEqual(most);
  });

  it('keep the first error beside the last, also after a later success', async () => {
    const [first, last] = [
      'HTTP 500 Internal Server Error: TypeError: x is undefined',
      'HTTP 409 Conflict: already exists',
    ];
    const failures = [reply(500, 'TypeError: x is undefined'), ...Array(2).fill(reply(409, 'already exists'))];
    receiver.next(...failures);
    const failed = await lens.perform(http({}, RETRIES));
    expect(failed.failureReason).toMatchObject({ firstError: first, message: last });

    await lens.control(failed.uuid, 'retry');
    const retried = await lens.outcome(failed.uuid);
    expect([retried.status, retried.otherAttempts[0].failure]).toEqual(['Completed', `step: ${last}`]);
    expect((await lens.get(failed.uuid, { attempt: 1 })).failureReason).toEqual(failed.failureReason);

    receiver.next(...failures);
    const { steps } = await lens.perform(http({}, { retry: { retries: 3, baseDelay: '1ms' } }));
    expect(steps).toMatchObject([{ status: 'Success', attempts: 4, firstError: first, error: last }]);
  });
});

describe('a redirect', () => {
  const to = (status: number, location: string) => reply(status, '', { location });

  it.each([301, 302, 303, 307, 308])('with %i takes no credential or header to another origin', async (status) => {
    const other = await startReceiver();
    other.handler = reply(200);
    receiver.next(to(status, `${other.url}/moved`));
    await lens.setSecret('deployer', 'plum-orchard');
    const credentials = [{ secret: 'deployer' }, { secret: 'deployer', header: 'X-Pass' }];
    const action = http({ method: 'GET', headers: { 'X-Team': 'payments' } }, { credentials });
    const run = await lens.perform(action).finally(() => other.close());
    expect([run.status, Object.keys(other.requests[0]!.headers)]).toEqual(['Completed', ['host', 'connection']]);
  });

  it('with 307 takes the body along within the origin, but no credential', async () => {
    receiver.next(to(307, '/v2/releases'));
    await lens.setSecret('deployer', 'plum-orchard');
    await lens.perform(http({ body: { a: 1 } }, { credentials: [{ secret: 'deployer' }] }));
    const { method, path, body, headers } = receiver.requests[1]!;
    expect([method, path, body, headers.authorization]).toEqual(['POST', '/v2/releases', '{"a":1}', undefined]);
  });

  it("takes no password of the URL's along", async () => {
    receiver.next(to(307, '/v2/releases'));
    await lens.define(http({ url: '{{ context.url }}' }));
    await lens.outcome(await lens.start({ context: { url: receiver.url.replace('//', '//ann:lantern@') } }));
    expect(receiver.requests.map(({ headers }) => 'authorization' in headers)).toEqual([true, false]);
  });

  it('with 307 takes no body to another origin', async () => {
    const other = await startReceiver();
    receiver.next(to(307, other.url));
    const run = await lens.perform(http({ body: { a: 1 } })).finally(() => other.close());
    expect([run.failure, other.requests]).toEqual([expect.stringContaining('a redirect that was not followed'), []]);
  });

  it('with 303 gives the response of the page that it names', async () => {
    receiver.next(to(303, '/releases/1'), reply(200, { id: 1 }));
    const { uuid } = await lens.perform(http({ body: {} }), KEEPS_RESPONSE);
    expect(sent()).toEqual(['POST /releases', 'GET /releases/1']);
    expect((await lens.store(uuid)).response.body).toEqual({ id: 1 });
  });

  it.each([
    ['a 302, which is not followed', [to(302, '/releases/1')]],
    ['a 303 to a page that wants the credential', [to(303, '/releases/1'), reply(401)]],
  ])('may follow an effect, so a POST is not repeated after %s', async (_, answers) => {
    receiver.next(...answers);
    const run = await lens.perform(http({}, RETRIES));
    expect([run.status, factsOf(run), receiver.effectsOn('/releases').length]).toEqual(['Failed', ['sideEffect'], 1]);
  });

  it('that goes round in a circle fails the step', async () => {
    receiver.handler = to(302, '/again');
    expect([(await lens.perform(http({ method: 'GET' }))).status, sent().length]).toEqual(['Failed', 6]);
  });
});
