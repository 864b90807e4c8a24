import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { createClient } from 'runlens/client';
import type { ClientOptions } from 'runlens/client';
import { rest } from '../support/http.js';
import { listen } from '../support/proxy.js';
import { Cli, ROOT, run as runProgram, until } from '../support/runlens.js';
import type { Server } from '../support/runlens.js';

const cli = new Cli();
let server: Server;

beforeAll(async () => {
  server = await cli.serve();
});

function clientOf(options: ClientOptions = {}) {
  const told: string[] = [];
  const onProblem = (problem: string) => told.push(problem);
  return { ...createClient({ url: server.url, token: server.token, onProblem, ...options }), told };
}

const get = (key: string) => rest(server, `GET /process-runs/${encodeURIComponent(key)}`);
const logOf = async (key: string, query = '') =>
  JSON.stringify(await rest(server, `GET /process-runs/${key}/log${query}`));
const stepsOf = async (key: string) =>
  Object.fromEntries((await get(key)).steps.map((step: any) => [step.element, `${step.status} ${step.attempts}`]));
const fail = (error: unknown) => () => Promise.reject(error);
const ignore = () => undefined;

/** A proxy for NDJSON. `meddle` may answer in the server's place, with or without passing the request on. */
function before(meddle: (body: string, pass: () => Promise<Response>) => Promise<Response | 'cut'> | Response) {
  return listen((request, response) => {
    void text(request).then(async (body) => {
      const headers = { authorization: request.headers.authorization!, 'content-type': 'application/x-ndjson' };
      const answer = await meddle(body, () => fetch(server.url + request.url!, { method: 'POST', headers, body }));
      if (answer === 'cut') response.destroy();
      else response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
    });
  });
}

describe('a run reported by the client', () => {
  it('has its steps, results and description, and takes few requests', async () => {
    let requests = 0;
    const client = clientOf({ url: await before((_, pass) => (requests++, pass())) });
    const run = client.startRun({ process: 'deploy', entity: 'ledger', labels: { commit: 'abc' } });
    for (const name of ['build', 'upload', 'upload']) expect(await run.step(name, () => name.length)).toBe(name.length);
    await run.step('print', ({ log }) => Array.from({ length: 300 }, (_, i) => log('line %d', i)));

    expect(await run.finish()).toEqual({ ok: true, pending: 0, dropped: 0, problems: [] });
    expect(requests).toBe(1);
    expect(await get(run.key)).toMatchObject({
      status: 'Completed',
      process: 'deploy',
      entity: 'ledger',
      initiator: 'admin',
      labels: { commit: 'abc' },
    });
    expect(Object.keys(await stepsOf(run.key)).toSorted()).toEqual(['build', 'print', 'upload', 'upload (2)']);
  });

  it('fails at the innermost step with the innermost cause, and throws the error on', async () => {
    const root = new Error('relation "users" does not exist');
    const outer = new Error('The release failed', { cause: new Error('Query failed', { cause: root }) });
    const ending = clientOf().run({ process: 'deploy', key: 'nested' }, async (run) => {
      await run.step('notify', fail(new Error('Chat is down'))).catch(ignore);
      await run
        .step('database', (step) =>
          step.step('migrate', ({ log }) => {
            log('größe: %o', { tables: 3 });
            throw outer.cause;
          }),
        )
        .catch(fail(outer));
    });

    await expect(ending).rejects.toBe(outer);
    const { status, failureReason } = await get('nested');
    expect(status).toBe('Failed');
    expect(failureReason).toMatchObject({
      element: 'database / migrate',
      message: expect.stringContaining(root.message),
    });
    const log = await logOf('nested');
    expect(log).toMatch(/größe: { tables: 3 }.*Error: Query failed.*client\.spec\.ts.*Caused by: Error: relation/);
  });

  it.each<[string, unknown, string, string]>([
    ['an error', new TypeError('order is not iterable'), 'Failed', 'TypeError: order is not iterable'],
    ['a text', 'The stock is empty', 'Failed', 'The stock is empty'],
    ['an aggregate', new AggregateError([new Error('connect ECONNREFUSED')]), 'Failed', 'connect ECONNREFUSED'],
    ['a timeout', Object.assign(new Error('slow'), { name: 'TimeoutError' }), 'Timeout', 'TimeoutError: slow'],
  ])('blames its own code for %s outside steps, not a handled failure', async (key, error, status, message) => {
    const ending = clientOf().run({ process: 'own', key }, async (run) => {
      await run.step('notify', fail(new Error('Chat is down'))).catch(ignore);
      throw error;
    });

    await expect(ending).rejects.toBe(error);
    expect(await get(key)).toMatchObject({
      status,
      failureReason: { element: 'Code outside steps', message: expect.stringContaining(message) },
    });
  });

  it('fails by a thrown undefined, and by an error that is its own cause', async () => {
    const ring = new Error('Round and round');
    ring.cause = ring;
    for (const [key, error] of Object.entries({ nothing: undefined, ring })) {
      await expect(clientOf().run({ process: 'odd', key }, fail(error))).rejects.toBe(error);
      expect((await get(key)).status).toBe('Failed');
    }
  });

  it('counts a repeat after a failure as an attempt, and a failure that stands as partial', async () => {
    const client = clientOf();
    await client.run({ process: 'retry', key: 'retried' }, async (run) => {
      await run.step('push', fail(new Error('Busy'))).catch(ignore);
      expect(await run.step('push', ({ attempt }) => attempt)).toBe(2);
      await run.step('notify', fail(new Error('Chat is down')), { tolerated: true }).catch(ignore);
    });
    await client.run({ process: 'retry', key: 'partial' }, (run) =>
      run.step('push', fail(new Error('The registry is read-only'))).catch(ignore),
    );

    expect(await stepsOf('retried')).toEqual({ push: 'Success 2', notify: 'Failed 1' });
    expect((await get('retried')).status).toBe('Completed');
    expect(await get('partial')).toMatchObject({ status: 'Partially Completed', failureReason: { element: 'push' } });
  });

  it('stays alive by heartbeats, and is lost once they stop', async () => {
    const client = clientOf({ heartbeatSeconds: 0.2 });
    const run = client.startRun({ process: 'beating' });
    await sleep(1400);
    expect((await get(run.key)).summary).toMatch(/is running/);

    await client.close();
    expect(await until(async () => (await get(run.key)).summary.match(/It is lost/))).toBeTruthy();
  });
});

describe('delivery', () => {
  it('waits as Retry-After says, and stores nothing twice when an answer is lost', async () => {
    const times: number[] = [];
    const url = await before(async (_, pass) => {
      times.push(Date.now());
      if (times.length === 1) return new Response('Slow down', { status: 429, headers: { 'retry-after': '1' } });
      const answer = await pass();
      return times.length === 2 ? 'cut' : answer;
    });
    const client = clientOf({ url });
    const run = client.startRun({ process: 'throttled' });
    await run.step('say', ({ log }) => log('only once'));
    const hurrying = setInterval(() => void client.flush(0), 50);

    expect((await run.finish().finally(() => clearInterval(hurrying))).ok).toBe(true);
    expect(times).toHaveLength(3);
    expect(times[1]! - times[0]!).toBeGreaterThanOrEqual(990);
    const log = await logOf(run.key, '?element=say');
    expect(log.match(/only once/g)).toHaveLength(1);
  });

  it('loses only the bad events, whether it or the server finds them', async () => {
    const url = await before(async (body, pass) => {
      if (!body.includes('"step":"odd"')) return pass();
      const headers = { authorization: `Bearer ${server.token}` };
      const spoilt = body.replaceAll('"step":"odd"', '"step":"odd","colour":1');
      return fetch(`${server.url}/api/v2/run-events`, { method: 'POST', headers, body: spoilt });
    });
    const run = clientOf({ url }).startRun({ process: 'mixed', parameters: { size: 1n } });
    for (const name of ['first', '', 'odd', 'last']) await run.step(name, ignore);

    const { ok, dropped, problems } = await run.finish();
    expect([ok, dropped]).toEqual([false, 5]);
    expect(problems.join('\n')).toMatch(/BigInt[^]*needs step[^]*answered 400: StepStarted has no field "colour"/);
    expect(await get(run.key)).toMatchObject({ process: 'mixed', status: 'Completed' });
    expect(await stepsOf(run.key)).toEqual({ first: 'Success 1', last: 'Success 1' });
  });

  it('sends smaller batches through a proxy that refuses large ones', async () => {
    const url = await before((body, pass) => (body.length > 4000 ? new Response('', { status: 413 }) : pass()));
    const run = clientOf({ url }).startRun({ process: 'narrow' });
    await run.step('print', ({ log }) => Array.from({ length: 100 }, (_, i) => log(i)));

    expect((await run.finish()).ok).toBe(true);
  });

  it('drops log text before endings when the buffer is full, and says so in the log', async () => {
    const client = clientOf({ maxBufferBytes: 40_000 });
    const ending = client.run({ process: 'chatty', key: 'chatty' }, (run) =>
      run.step('print', ({ log }) => {
        for (let i = 0; i < 1000; i++) log('x'.repeat(99));
        throw new Error('No space left on device');
      }),
    );

    await expect(ending).rejects.toThrow('No space');
    const { dropped } = await client.flush();
    expect(client.told).toEqual([expect.stringContaining('no room for log text')]);
    expect((await get('chatty')).failureReason.message).toBe('No space left on device');
    const log = await logOf('chatty');
    expect(log).toContain(`[${dropped * 100} bytes of this log were dropped]`);
  });

  it('keeps events while the server is down, and sends them once it is back', async () => {
    let isDown = true;
    const url = await before((_, pass) => (isDown ? new Response('<html>', { status: 503 }) : pass()));
    const client = clientOf({ url, waitMs: 150 });
    const run = client.startRun({ process: 'outage' });

    expect(await run.finish()).toMatchObject({ ok: false, pending: 3, problems: [expect.stringContaining('503')] });
    isDown = false;
    expect((await client.close(5000)).ok).toBe(true);
    expect((await get(run.key)).status).toBe('Completed');
  });

  it.each<[string, () => Promise<ClientOptions>, RegExp]>([
    ['no address', async () => ({ url: '' }), /Set RUNLENS_URL/],
    ['a wrong token', async () => ({ token: 'wrong' }), /answered 401/],
    ['a login page', async () => ({ url: await listen((_, page) => page.end('<html>')) }), /200, and not as Runlens/],
    ['a silent server', async () => ({ url: await listen(ignore), waitMs: 0 }), /closed before/],
  ])('lets the work go on with %s, and says what was lost', async (_, options, reason) => {
    const client = clientOf(await options());

    expect(await client.run({ process: 'p' }, (run) => run.step('sum', () => 1 + 2))).toBe(3);
    const problems = [expect.stringMatching(reason)];
    expect(await client.close()).toEqual({ ok: false, pending: 0, dropped: 5, problems });
  });
});

describe('a program that uses the package', () => {
  const body = `createClient({ waitMs: Number(process.argv[2]) })
    .run({ process: 'script', key: process.argv[1] }, (run) => run.step('boom', () => JSON.parse('{')));`;
  const start = (type: string, head: string, waitMs: number, url: string) =>
    runProgram(process.execPath, [`--input-type=${type}`, '-e', `${head}\n${body}`, type, String(waitMs)], {
      cwd: ROOT,
      env: { RUNLENS_URL: url, RUNLENS_TOKEN: server.token },
    });
  const imported = "import { createClient } from 'runlens/client';";

  it.each([
    ['module', imported],
    ['commonjs', "const { createClient } = require('runlens/client');"],
  ])('reports the error that ends it, as %s', async (type, head) => {
    const { code, stderr } = await start(type, head, 5000, server.url);

    expect(code).toBe(1);
    expect(stderr).not.toMatch(/Warning/);
    expect((await get(type)).failureReason).toMatchObject({ element: 'boom', message: expect.stringMatching(/JSON/) });
  });

  it('exits although the server never answers', async () => {
    const program = `${imported} await createClient({ waitMs: 100 }).run({ process: 'p' }, () => 1);`;
    const env = { RUNLENS_URL: await listen(ignore), RUNLENS_TOKEN: 'any' };
    const began = Date.now();
    const { code, stderr } = await runProgram(process.execPath, ['--input-type=module', '-e', program], {
      cwd: ROOT,
      env,
    });

    expect([code, stderr]).toEqual([0, expect.stringContaining('RunlensWarning: Events are not sent yet')]);
    expect(Date.now() - began).toBeLessThan(15_000);
  });
});
