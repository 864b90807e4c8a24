import { expect, it } from '@jest/globals';
import { githubRoutes } from '../support/forge-routes.js';
import { FORGE_TOKEN, startForge } from '../support/forge.js';
import { openInstance } from '../support/open-instance.js';
import { DAY, streamsOf, sweep } from './removal-fixtures.js';
import { eventually } from './starts-fixtures.js';

it.each(['logs', 'runs'])('does not pull again the %s that have expired', async (what) => {
  const [lens, forge] = [await openInstance('2026-03-03T12:00:00Z'), await startForge(githubRoutes())];
  async function poll() {
    lens.instance.services.poller.start();
    await eventually(async () => Date.parse((await lens.call('list_sources')).items[0].lastSyncAt) === lens.clock.now);
  }
  try {
    await lens.call('set_secret', { name: 'api', body: { value: FORGE_TOKEN, shared: true } });
    await lens.apply({
      kind: 'Source',
      slug: 'acme',
      type: 'github',
      path: 'acme',
      apiUrl: forge.url,
      tokenSecret: 'api',
    });
    await poll();
    expect(await streamsOf(lens, 'log-')).not.toEqual([]);
    await lens.restart();
    lens.clock.now += 2 * DAY;
    await sweep(lens, { [what]: '1d' });
    forge.requests.length = 0;
    await poll();
    expect([forge.asked(/actions\/runs/).length > 0, forge.asked(/jobs/)]).toEqual([true, []]);
    expect([(await lens.list()).total, await streamsOf(lens, 'log-')]).toEqual([what === 'logs' ? 4 : 0, []]);
  } finally {
    await lens.close();
    forge.close();
  }
});
