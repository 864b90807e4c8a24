import { join } from 'node:path';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { DateTime } from 'luxon';
import { failedRun, ndjson, rest } from '../support/http.js';
import { Cli, folderWith, runlens } from '../support/runlens.js';
import type { Server } from '../support/runlens.js';

const DEFINITIONS = `
{kind: Team, slug: payments}
---
{kind: User, slug: dev1, teams: [payments]}
---
{kind: Resource, slug: services}
---
{kind: Entity, resource: services, slug: ledger, team: payments}
---
{kind: RoleBinding, slug: own, role: viewer, team: payments, scope: ownTeam}
`;

// A zone where it is now morning or afternoon, so that no midnight passes during the test.
const ZONE = ['Asia/Kolkata', 'Pacific/Marquesas'].find(
  (zone) => Math.abs(DateTime.now().setZone(zone).hour - 12) < 10,
)!;
const today = DateTime.now().setZone(ZONE).startOf('day');

const cli = new Cli();
let server: Server;
let uuids: Record<string, string>;

beforeAll(async () => {
  server = await cli.serve();
  await cli.text(['apply', '-f', '-'], { input: DEFINITIONS });
  const answer = await rest(server, 'POST /run-events', [
    ...failedRun('before', today.minus({ days: 1, seconds: 1 }).toISO()!),
    ...failedRun('first', today.minus({ days: 1 }).toISO()!, { entity: 'ledger' }),
    ...failedRun('last', today.minus({ seconds: 1 }).toISO()!),
    ...failedRun('after', today.toISO()!),
  ]);
  uuids = answer.runs;
});

const idsOf = ({ items }: any) => items.map(({ uuid }: any) => uuid);

describe('the command line', () => {
  it('takes yesterday in the local time zone', async () => {
    const answer = await cli.json(['runs', '--failed', '--since', 'yesterday'], { env: { TZ: ZONE } });
    expect(idsOf(answer)).toEqual([uuids.last, uuids.first]);
  });

  it('lays runs out as a table, in local time', async () => {
    const [header, row] = (await cli.text(['runs', '--entity', 'ledger'], { env: { TZ: ZONE } })).split('\n');
    expect(header).toMatch(/^RUN +STARTED +STATUS +PROCESS +ENTITY +TOOK +FAILURE$/);
    expect(row).toMatch(
      new RegExp(`^${uuids.first!.slice(0, 8)} +${today.minus({ days: 1 }).toISODate()} 00:00 +Failed .*orders`),
    );
  });

  it('counts and groups', async () => {
    expect(await cli.text(['runs', '--count'])).toBe('4\n');
    expect(await cli.text(['runs', '--group-by', 'process', '--metrics'])).toMatch(/deploy +4 +100\.0%/);
  });

  it('says why a run failed, given the start of its id', async () => {
    const text = await cli.text(['why', uuids.first!.slice(0, 8)]);
    expect(text).toMatch(/^deploy .*failed at "migrate"/);
    expect(text).toContain('2 │ ERROR: relation "orders" does not exist');
    expect(await cli.text(['why', 'first', '--as-of', '1'])).toContain('This is how it stood after event 1.');
  });

  it('prints a log whole, by its tail, or around a search', async () => {
    expect(await cli.text(['logs', 'first'])).toBe('connecting\nERROR: relation "orders" does not exist\nbye\n');
    expect(await cli.text(['logs', 'first', '--tail', '1'])).toBe('bye\n');
    expect(await cli.text(['logs', 'first', '--search', 'orders'])).toContain('2 │ ERROR');
  });

  it('calls any tool, and prints a refusal as its result', async () => {
    const answer = await cli.text(['call', 'list_process_runs', '-'], { input: '{"body":{"countOnly":true}}' });
    expect(JSON.parse(answer).body.response.total).toBe(4);
    const { code, stdout } = await cli.run(['call', 'list_proces_runs']);
    expect([code, stdout]).toEqual([1, expect.stringContaining('list_process_runs')]);
  });

  it('applies definitions once, and not in a dry run', async () => {
    const folder = folderWith({ 'known.yaml': DEFINITIONS, 'more/team.json': { kind: 'Team', slug: 'search' } });
    expect(await cli.json(['apply', '-f', folder, '--dry-run'])).toMatchObject({ created: 1, unchanged: 5 });
    expect(await cli.json(['apply', '-f', folder])).toMatchObject({ created: 1, unchanged: 5 });
    expect(await cli.text(['apply', folder])).toContain('0 created, 0 updated, 6 unchanged.');
    expect((await cli.run(['apply'])).code).toBe(2);
  });

  it('names the file and line of a bad definition', async () => {
    const path = join(folderWith({ 'bad.yaml': 'kind: Team\nslug: ops\ncolour: red\n' }), 'bad.yaml');
    expect(await cli.run(['apply', '-f', path])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('bad.yaml:3'),
    });
  });

  it('acts as the user of --as or of a token, on the folder and on the server, until the token is revoked', async () => {
    const printed = await cli.text(['token', 'create', '--user', 'dev1', '--expires', '1d']);
    expect(printed).toMatch(/^\S+\n$/);
    const token = printed.trim();
    const remote = () => runlens(['runs', '--json', '--url', server.url, '--token', token]);
    expect(idsOf(await cli.json(['runs', '--as', 'dev1']))).toEqual([uuids.first]);
    expect(idsOf(await cli.json(['runs'], { env: { RUNLENS_TOKEN: token } }))).toEqual([uuids.first]);
    expect(idsOf(JSON.parse((await remote()).stdout))).toEqual([uuids.first]);

    await cli.text(['token', 'revoke', token]);
    expect(await remote()).toMatchObject({ code: 1, stdout: '' });
    expect(await cli.text(['token', 'list'])).toMatch(/dev1 +revoked/);
  });

  it('tells of a bad token even when its upload is large', async () => {
    const input = ndjson(failedRun('large', undefined, { parameters: { text: 'x'.repeat(20_000) } })).repeat(200);
    const { code, stderr } = await runlens(['import', '-', '--url', server.url, '--token', 'wrong'], { input });
    expect([code, stderr]).toEqual([1, expect.stringMatching(/token/)]);
  });

  it.each<[string, number, string]>([
    ['--help', 0, ''],
    ['why absent', 1, 'not found, or no access'],
    ['runs --as nobody', 1, 'nobody'],
    ['token create --user admin --as dev1', 1, 'runlens:'],
    ['rusn', 2, 'runs'],
    ['runs --since someday', 2, '--since'],
    ['runs --status Faild', 2, 'Failed'],
    ['runs --token=', 2, '--token'],
    ['exec -- true', 2, '--process'],
    ['call describe_me {', 2, 'JSON'],
  ])('ends "%s" with exit code %d', async (line, code, text) => {
    expect(await cli.run(line.split(' '))).toMatchObject({ code, stderr: expect.stringContaining(text) });
  });
});
