import { createHmac } from 'node:crypto';
import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, it } from '@jest/globals';
import { githubRoutes, gitlabRoutes, routesOfRun, runIn } from '../support/forge-routes.js';
import { FORGE_TOKEN, startForge } from '../support/forge.js';
import type { Forge } from '../support/forge.js';
import { githubJob } from '../support/github-files.js';
import { Cli, until } from '../support/runlens.js';

let forge: Forge;
let cli: Cli;
beforeEach(async () => {
  [forge, cli] = [await startForge({ ...githubRoutes(), ...gitlabRoutes() }), new Cli()];
});
afterEach(() => forge.close());

const env = { GITHUB_TOKEN: FORGE_TOKEN, GITLAB_TOKEN: FORGE_TOKEN };
const sync = (...args: string[]) => ['sync', ...args, '--api-url', forge.url, '--since', '2026-03-01'];

describe('runlens sync', () => {
  it('waits out rate limits, and tries again after faults', async () => {
    const reset = () => String(Math.floor(Date.now() / 1000) + 2);
    const replies = [
      () => ({ status: 403, headers: { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': reset() } }),
      () => ({ status: 429, headers: { 'retry-after': '1' } }),
      () => ({ status: 502 }),
      () => 'reset' as const,
    ];
    forge.trouble = (path) => (path.endsWith('7000003/jobs') ? replies.shift()?.() : undefined);
    const { code, stdout, stderr } = await cli.run(sync('github', 'acme'), { env });
    expect([code, stderr]).toEqual([0, expect.stringContaining('rate limit')]);
    expect(stdout).toMatch(
      /^Pulled 4 runs from 3 repositories\.\n2 logs .*expired.*\nWith no team.*\n {2}acme\/notes\n$/,
    );
    const times = forge.asked(/7000003\/jobs/).map(({ at }) => at);
    expect(Math.min(times[1]! - times[0]!, times[2]! - times[1]!)).toBeGreaterThan(950);
  });

  it('goes on where it was killed', async () => {
    forge.fail(/7000002\/jobs/, { status: 429, headers: { 'retry-after': '600' } });
    const first = cli.start(sync('github', 'acme/shop'), { env });
    await until(() => forge.asked(/7000002\/jobs/).length);
    await first.stop('SIGKILL');
    expect(await cli.json(sync('github', 'acme/shop'), { env })).toMatchObject({ pulled: 2, unchanged: 1 });
    expect(forge.asked(/7000003\/jobs/)).toHaveLength(1);
  });

  it('follows a GitLab project that answers from another path', async () => {
    forge.routes['/api/v4/projects/5'] = { path_with_namespace: 'acme/pay/ledger' };
    forge.fail(/ledger$/, { status: 301, headers: { location: '/api/v4/projects/5' } });
    expect(await cli.json(sync('gitlab', 'acme/pay/ledger'), { env })).toMatchObject({ pulled: 2, problems: [] });
  });

  it.each([
    [['github', 'acme'], {}, 1, 'set GITHUB_TOKEN'],
    [['github', 'nobody'], env, 1, 'HTTP 404'],
    [['jenkins', 'acme'], env, 2, 'github or gitlab'],
  ])('%j with %j says what is wrong', async (args, variables, exit, words) => {
    const { code, stderr } = await cli.run(sync(...args), { env: variables });
    expect([code, stderr]).toEqual([exit, expect.stringContaining(words)]);
  });

  it('saves a source that a server then takes webhooks for', async () => {
    const { source, webhook } = await cli.json([...sync('github', 'acme'), '--save'], { env });
    expect((await cli.json(['sources'])).items).toMatchObject([{ slug: source, stale: false, repositories: 3 }]);
    const server = await cli.serve();
    const run = runIn('shop', 7000050, { display_title: 'Größe ändern' });
    Object.assign(forge.routes, routesOfRun(run, [githubJob(8000050, 'test', 'failure')]));
    const body = JSON.stringify({ workflow_run: run });
    const post = (secret: string) =>
      fetch(server.url + new URL(webhook.url).pathname, {
        method: 'POST',
        headers: {
          'content-type': 'application/json',
          'x-hub-signature-256': `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`,
        },
        body,
      });
    expect([(await post('wrong')).status, (await post(webhook.secret)).status]).toEqual([401, 200]);
    await until(async () => (await cli.json(['why', '7000050'])).failure?.includes('lost its database'));
    expect((await cli.json(['runs', '--count'])).total).toBe(5);
    await server.stop();
    const stored = readdirSync(cli.data)
      .map((name) => readFileSync(join(cli.data, name), 'latin1'))
      .join('');
    expect([stored.includes(FORGE_TOKEN), stored.includes(webhook.secret)]).toEqual([false, false]);
  });
});
