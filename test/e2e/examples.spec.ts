import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { startExamples } from '../support/examples.js';
import type { Examples } from '../support/examples.js';
import { callIn, merged, patchIn } from '../support/follow-hints.js';
import { rest, send } from '../support/http.js';
import { HTTP_CLIENTS, responseOf } from '../support/mcp-clients.js';
import type { McpClient } from '../support/mcp-clients.js';
import { Cli } from '../support/runlens.js';
import type { Server } from '../support/runlens.js';

interface Call {
  tool: string;
  arguments: any;
}
type Agent = (call: Call) => Promise<any>;

const clients: McpClient[] = [];
let examples: Examples;
let server: Server;
let initiator: Agent;
let approver: Agent;

async function agentFor(cli: Cli, user: string): Promise<Agent> {
  const token = (await cli.text(['token', 'create', '--user', user])).trim();
  const client = await HTTP_CLIENTS['client 2.x at 2026-07-28']!({ ...server, token });
  clients.push(client);
  return async ({ tool, arguments: args }) => responseOf(await client.callTool({ name: tool, arguments: args }));
}

beforeAll(async () => {
  const cli = new Cli();
  [examples, server] = await Promise.all([startExamples(), cli.serve()]);
  await cli.text(['apply', '-f', examples.folder]);
  await rest(server, 'POST /definitions', { definitions: [{ kind: 'User', slug: 'dev2', teams: ['payments'] }] });
  [initiator, approver] = [await agentFor(cli, 'dev1'), await agentFor(cli, 'dev2')];
});
afterAll(() => Promise.all(clients.map((client) => client.close())));

const offered = ({ next }: any, fits: (call: any) => boolean): Call => next.find(fits);

/** Follows `next` until the run ends or needs a person. */
async function follow(agent: Agent, from: any) {
  let answer = from;
  while (!answer.ended && answer.timedOut !== false)
    answer = await agent(offered(answer, ({ tool }) => tool === 'wait_process_run'));
  return answer;
}

/**
 * Starts a process, knowing only its slug, the entity, the service's token and one word to put where a hint asks for
 * text. All else comes from hints and from `next`.
 */
async function startByHints(process: string, entity: string, word = '') {
  const filled = (value: unknown) =>
    JSON.parse(
      JSON.stringify(value)
        .replace(/"<(?:text|value)>"/g, `"${word}"`)
        .replace('"<secret>"', `"${examples.token}"`),
    );
  const { items } = await initiator({ tool: 'find_operations', arguments: { entity_uuid: entity } });
  let [call] = items.find(({ slug, canStart }: any) => slug === process && canStart).next;
  const mend = (hint: string) => merged(call, { arguments: { body: filled(patchIn(hint)) } });
  const met: string[] = [];
  while (met.length < 10) {
    const { ready, blockers, hints } = await initiator(call);
    if (ready) {
      const started = await initiator({
        ...mend(hints[0]),
        tool: /^Call (\w+) with the same arguments/.exec(hints[0])![1],
      });
      return { met, standing: await follow(initiator, started) };
    }
    const [{ code, hint }] = blockers;
    met.push(code);
    if (patchIn(hint)) call = mend(hint);
    else await initiator(filled(callIn(hint)));
  }
  throw new Error(`The hints lead nowhere: ${met.join(', ')}`);
}

async function decide({ uuid }: any, decision: string) {
  const run = await approver({ tool: 'get_process_run', arguments: { run_uuid: uuid } });
  return follow(approver, await approver(offered(run, (call) => call.arguments.body?.decision === decision)));
}

const releaseOf = async (version: string) =>
  (await examples.state()).releases.filter((release: any) => release.version === version);

describe('an agent that only follows hints', () => {
  it('gets the deploy past each blocker, and a second user approves it', async () => {
    const { met, standing } = await startByHints('deploy', 'ledger', '1.4.2');
    expect(met).toEqual(['PARAMETER_MISSING', 'PARAMETER_MISSING', 'CONTEXT_MISSING', 'CREDENTIAL_MISSING']);
    expect(standing).toMatchObject({
      status: 'Wait',
      waitingOn: [{ kind: 'approval', from: { teams: ['payments'] } }],
    });
    expect(offered(standing, ({ tool }) => tool === 'decide_approval')).toBeUndefined();
    expect(await releaseOf('1.4.2')).toMatchObject([{ service: 'ledger', region: 'eu', percent: 5, state: 'canary' }]);

    const told = initiator(offered(standing, ({ tool }) => tool === 'wait_process_run'));
    expect((await decide(standing, 'approve')).status).toBe('Completed');
    expect((await told).lastEvent).toBeGreaterThan(standing.lastEvent);
    expect(await releaseOf('1.4.2')).toMatchObject([{ state: 'live' }]);
  });

  it('sees an unhealthy canary rolled back, and why', async () => {
    const { standing } = await startByHints('deploy', 'api-gateway', '1.5.0-bad');
    expect(standing).toMatchObject({
      status: 'Failed',
      failureReason: { element: 'health', message: expect.stringContaining('the canary fails 31% of its requests') },
    });
    expect(await releaseOf('1.5.0-bad')).toMatchObject([{ state: 'rolled back' }]);
    const log = JSON.stringify(await initiator(offered(standing, ({ tool }) => tool === 'get_run_log')));
    expect([log.includes('HTTP 503'), log.includes(examples.token)]).toEqual([true, false]);
  });

  it('sees a rejected canary rolled back', async () => {
    const { standing } = await startByHints('deploy', 'api-gateway', '1.6.0');
    expect(await decide(standing, 'reject')).toMatchObject({
      status: 'Failed',
      failureReason: { element: 'promote', message: 'Rejected by dev2.' },
    });
    expect(await releaseOf('1.6.0')).toMatchObject([{ state: 'rolled back' }]);
  });

  it('provisions through a fork and a loop, each thing once', async () => {
    const { standing } = await startByHints('provision', 'ledger');
    expect(standing.status).toBe('Completed');
    const queues = ['queues/ledger-jobs', 'queues/ledger-retries'];
    const made = (await examples.state()).things.map(({ id }: any) => id);
    expect(made.toSorted()).toEqual(['buckets/ledger', 'databases/ledger', ...queues]);
    const shown: any = await clients[0]!.callTool({
      name: 'curated_get_process_instance',
      arguments: { instance_uuid: standing.uuid },
    });
    expect(JSON.parse(shown.content[0].text).store).toEqual({
      database: 'databases/ledger',
      bucket: 'buckets/ledger',
      queues,
    });
  });
});

describe('simultaneous starts over REST', () => {
  const route = (entity: string) => `POST /api/v2/resources/services/entities/${entity}/processes/hold/run`;

  beforeAll(async () => {
    const elements = [{ id: 'hold', type: 'timer', delay: '1h' }];
    await rest(server, 'POST /definitions', {
      definitions: [{ kind: 'Process', slug: 'hold', resources: ['services'], elements }],
    });
  });

  it('give one run and 49 conflicts, out of fifty on one entity', async () => {
    const answers = await Promise.all(Array.from({ length: 50 }, () => send(server, route('ledger'))));
    const [won, ...others] = answers.toSorted((a, b) => a.status - b.status);
    const message = expect.stringContaining(won!.json.response.instanceUUID);
    expect(others).toMatchObject(
      Array.from({ length: 49 }, () => ({ status: 409, json: { error: { code: 'ALREADY_RUNNING', message } } })),
    );
  });

  it('all give the same run under one idempotency key', async () => {
    const starts = Array.from({ length: 10 }, () =>
      send(server, route('services%2Fapi-gateway'), { idempotencyKey: 'k' }),
    );
    const [run, ...others] = new Set((await Promise.all(starts)).map(({ json }) => json.response.instanceUUID));
    expect(others).toEqual([]);
    expect(await rest(server, `GET /process-runs/${run}/wait?timeoutSeconds=0`)).toMatchObject({
      timedOut: true,
      status: 'Wait',
    });
  });
});
