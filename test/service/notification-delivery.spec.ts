import { expect, it } from '@jest/globals';
import { Webhook } from 'standardwebhooks';
import { Notifier } from '#monitoring/notify/notifier';
import type { Lens } from '../support/open-instance.js';
import { hangUp, reply } from '../support/receiver.js';
import type { Receiver } from '../support/receiver.js';
import { event, started } from './fixtures.js';
import { DAY, HOUR, MINUTE, ago, failsNow, scrape } from './monitoring-fixtures.js';
import { BASE, SIGNING_KEY, eachWithReceiver } from './notification-fixtures.js';

let lens: Lens;
let receiver: Receiver;
const { share, define, after, bodies } = eachWithReceiver((...own) => ([lens, receiver] = own));
const problems = async (): Promise<string[]> =>
  (await lens.call('get_project_state')).broken.items.map(({ message }: any) => message);
async function gauges() {
  const samples = await scrape(lens);
  return ['failing', 'pending', 'abandoned'].map((name) => samples[`notification_${name}{notification="hook"}`]);
}
const stored = async () =>
  JSON.stringify((await lens.instance.services.log.follow(['notification-'], null, 1000)).events);

it('retries with backoff under one id, signs each try anew, and shows the failure until it is over', async () => {
  await define();
  receiver.next(
    hangUp,
    reply(302, '', { location: '/elsewhere' }),
    reply(429, 'rate_limited', { 'retry-after': '120' }),
  );
  await failsNow(lens, 'a');
  const tries: number[] = [];
  for (const ms of [MINUTE, 1000, 1000, 2000, 2000, 119_000])
    tries.push(await after(ms).then(() => receiver.requests.length));
  expect(tries).toEqual([1, 1, 2, 2, 3, 3]);
  await lens.restart();
  expect(await gauges()).toEqual([1, 1, 0]);
  expect(await problems()).toEqual([
    expect.stringMatching(/failing since 2026-05-25T12:01:00.*answered 429 \(rate_limited\)/),
  ]);
  await after(1000);
  await after(HOUR);
  expect([bodies().length, await gauges(), await problems()]).toEqual([4, [0, 0, 0], []]);
  const id = String(receiver.requests[0]!.headers['webhook-id']);
  for (const { headers, body } of receiver.requests) {
    const at = new Date(Number(headers['webhook-timestamp']) * 1000);
    expect(headers).toMatchObject({
      'webhook-id': id,
      'webhook-signature': new Webhook(SIGNING_KEY).sign(id, at, body),
    });
  }
  expect(new Set(receiver.requests.map(({ headers }) => headers['webhook-timestamp'])).size).toBe(4);
});

it('gives up after a day, and says so for another', async () => {
  await define();
  receiver.handler = reply(500);
  await failsNow(lens, 'a');
  for (const ms of [MINUTE, DAY, HOUR]) await after(ms);
  expect([bodies().length, await gauges()]).toEqual([2, [1, 0, 1]]);
  await after(DAY);
  expect(await gauges()).toEqual([0, 0, 0]);
});

it('keeps a message until its secrets are right', async () => {
  await define({ url: undefined, urlSecret: 'address' });
  await failsNow(lens, 'a');
  await after();
  expect(await problems()).toEqual([expect.stringContaining('secret set --shared address')]);
  await share('address', `${receiver.url}/hook\n`);
  await share('signing', 'hunter22');
  expect(await problems()).toEqual([expect.stringContaining('must be whsec_')]);
  await share('signing', SIGNING_KEY);
  await after();
  expect([bodies().length, await problems()]).toEqual([1, []]);
});

it('lets neither a silent destination nor a refused message hold up others', async () => {
  await define();
  await define({}, 'silent');
  let release: (() => void) | undefined;
  const heard = new Promise<void>((resolve) => {
    receiver.handler = (response, request) => {
      if (request.path === '/silent' && !release) return void (release = () => response.end());
      if (request.path === '/hook' && request.body.includes('timed out')) resolve();
      return reply(request.body.includes('disk full') ? 400 : 200)(response, request);
    };
  });
  await failsNow(lens, 'a');
  await failsNow(lens, 'b', { log: 'Error: timed out\n' });
  const first = after();
  const ticking = setInterval(() => void after(0), 5);
  await heard;
  clearInterval(ticking);
  expect(bodies('silent')).toHaveLength(1);
  release!();
  await first;
});

it('has one of several nodes send', async () => {
  await define();
  for (const cause of ['disk full', 'timed out', 'no such host'])
    await failsNow(lens, cause, { log: `Error: ${cause}\n` });
  lens.clock.now += MINUTE;
  const nodes = [1, 2, 3].map(() => new Notifier(lens.instance.services));
  await Promise.all(nodes.map((node) => node.tick(BASE)));
  await after();
  expect(
    bodies()
      .map(({ data }) => data.incident.message)
      .toSorted((a, b) => a.localeCompare(b)),
  ).toEqual(['Error: disk full', 'Error: no such host', 'Error: timed out']);
});

it('sends neither an approval that was decided meanwhile, nor purged text', async () => {
  await define();
  receiver.handler = reply(503);
  await lens.report(ago(lens, 0, [started('asks'), event('asks', 'ApprovalRequested', { step: 'go' })]));
  await failsNow(lens, 'a', { log: 'Error: bad word opensesame\n' });
  await after();
  await lens.report(ago(lens, 0, [event('asks', 'ApprovalDecided', { step: 'go' })]));
  await lens.call('purge_run_logs', { run_uuid: 'a' });
  receiver.handler = reply(200);
  receiver.requests.length = 0;
  await after();
  await after();
  expect(bodies().map(({ data }) => data.incident.message)).toEqual(['Its reason was purged']);
  expect(await stored()).not.toContain('opensesame');
});

it("keeps log text inert in Slack, and Slack's address to itself", async () => {
  await share('slack', `${receiver.url}/hook`);
  await lens.apply({ kind: 'Notification', slug: 'chat', format: 'slack', urlSecret: 'slack' });
  receiver.next(reply(404, `Cannot POST ${receiver.url}/hook`));
  const { runs } = await failsNow(lens, 'a', {
    process: '<!here>@here www.example.com',
    log: 'Error: <!channel> & <https://example.com|*click*>\n',
  });
  await after();
  expect(JSON.stringify([await problems(), await stored()])).toMatch(/^(?!.*\/hook).*answered 404/);
  await after();
  const link = `<${BASE}/#/runs/${runs.a}|Open the run>`;
  const plain = (text: string) => ({ type: 'section', text: { type: 'plain_text', text, emoji: false } });
  expect(bodies()[1]).toEqual({
    text: `New incident in --here--here-www-example-com. ${link}`,
    blocks: [
      plain('New incident in &lt;!here&gt;@here-www.example.com'),
      plain('build: Error: &lt;!channel&gt; &amp; &lt;https://example.com|*click*&gt;'),
      { type: 'section', text: { type: 'mrkdwn', text: link, verbatim: true } },
    ],
    unfurl_links: false,
    unfurl_media: false,
  });
});
