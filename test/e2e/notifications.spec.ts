import { expect, it } from '@jest/globals';
import { Webhook } from 'standardwebhooks';
import { Instance } from '#instance/instance';
import { rest } from '../support/http.js';
import { neverAnswer, reply, startReceiver } from '../support/receiver.js';
import { Cli, until } from '../support/runlens.js';

const KEY = `whsec_${Buffer.alloc(32, 7).toString('base64')}`;
const BASE = 'https://runlens.example.com';

it('loses no message to a kill, whether between two tries or within one', async () => {
  const [cli, receiver] = [new Cli(), await startReceiver()];
  const serve = () => cli.serve(['--public-url', `${BASE}/`]);
  try {
    receiver.handler = reply(200);
    receiver.next(reply(503), neverAnswer);
    let server = await serve();
    await rest(server, 'POST /secrets/signing', { value: KEY, shared: true });
    const definitions = [{ kind: 'Notification', slug: 'hook', url: receiver.url, signingSecret: 'signing' }];
    await rest(server, 'POST /definitions', { definitions });
    const { runs } = await rest(server, 'POST /run-events', [
      { run: 'a', at: new Date().toISOString(), type: 'ApprovalRequested', step: 'go' },
    ]);
    await until(async () => (await rest(server, 'GET /project-state')).broken.byProblem.failingNotification);
    await server.stop('SIGKILL');
    server = await serve();
    await until(() => receiver.requests.length === 2);
    await server.stop('SIGKILL');

    // In this process, so that the dead sender's lease can run out on a clock that is set.
    let ahead = 0;
    const faults: unknown[] = [];
    const instance = await Instance.open({
      folder: cli.data,
      now: () => Date.now() + ahead,
      onFault: (error) => faults.push(error),
    });
    const counts: number[] = [];
    for (ahead of [0, 31_000, 3_600_000])
      counts.push(await instance.services.notifier.tick(BASE).then(() => receiver.requests.length));
    await instance.close();
    expect([counts, faults]).toEqual([[2, 3, 3], []]);
    expect(new Set(receiver.requests.map(({ headers }) => headers['webhook-id'])).size).toBe(1);
    for (const { body, headers } of receiver.requests)
      expect(new Webhook(KEY).verify(body, headers as Record<string, string>)).toMatchObject({
        type: 'approval.requested',
        data: { url: `${BASE}/#/runs/${runs.a}` },
      });
  } finally {
    await receiver.close();
  }
});
