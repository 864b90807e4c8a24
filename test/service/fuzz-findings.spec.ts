import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { receiveWebhook } from '#sources/sync/webhook';
import { diagnoseRun, replayRun } from '#testing/testing';
import { githubRun } from '../support/github-files.js';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { newFolder } from '../support/runlens.js';
import { history } from '../support/temporal-histories.js';
import { eachWithLens, started } from './fixtures.js';
import { BACKSTAGE, textOf, webhooks } from './fuzz-seeds.js';
import { CATALOG } from './starts-fixtures.js';

const TOKEN = `ghp_${'a1B2'.repeat(9)}`;

let lens: Lens;
eachWithLens((own) => (lens = own).apply(...CATALOG));

it('refuses an object with a field named toString wherever text belongs', async () => {
  const odd = { toString: 1 };
  const calls: [string, unknown][] = [
    ['list_process_runs', { groupBy: odd }],
    ['export_process_runs', { without: odd }],
    ['query_catalog', { resource: 'services', where: { field: odd, op: 'eq', value: 1 } }],
    ['query_catalog', { resource: 'services', where: { field: 'team', op: 'eq', value: { context: odd } } }],
    ['report_run_events', [started('a', { source: odd })]],
    ['import_runs', [{ ...started('a'), type: odd }]],
    ['import_runs', githubRun({ run_attempt: odd })],
    ['import_runs', { events: history('a', []).map((own) => ({ ...own, eventId: { low: odd, high: odd } })) }],
    ['apply_definitions', { definitions: [{ ...BACKSTAGE[1], spec: { owner: odd } }] }],
    ['apply_definitions', { definitions: [{ ...BACKSTAGE[1], apiVersion: odd }] }],
    ['apply_definitions', { definitions: [BACKSTAGE[1], { kind: odd, slug: odd }] }],
  ];
  for (const [name, body] of calls)
    expect([name, (await refusalOf(lens.call(name, { body }))).status]).toEqual([name, 400]);
});

describe('an edited recording', () => {
  const edited = (name: string, from: RegExp, to: string): string => {
    const [path, text] = [join(newFolder(), 'run.ndjson'), textOf(`test/stored/${name}.ndjson`)];
    expect(text).toMatch(from);
    writeFileSync(path, text.replace(from, to));
    return path;
  };

  it('is not replayed if its definitions were changed', () => {
    const path = edited('executed-wait', /"elements":/, '"parameters":[null],"elements":');
    expect(() => replayRun(path)).toThrow('The definitions in the recording were edited.');
  });

  it('is diagnosed if a step is named by a number', () => {
    const path = edited('reported-failed', /"step":"dump"/g, '"step":1');
    expect(diagnoseRun(path)).toMatchObject({ status: 'Failed', element: '1' });
  });
});

describe('a token', () => {
  it('is masked where a refusal quotes it', async () => {
    expect((await refusalOf(lens.get(TOKEN))).message).toBe('Run "***": not found, or no access.');
    const imported = lens.call('import_runs', { body: githubRun({ created_at: TOKEN }) });
    expect((await refusalOf(imported)).message).toContain('created_at is "***"');
  });

  it('is masked in the name of another token', async () => {
    const { name } = await lens.call('create_token', { body: { user: 'ann', name: `after ${TOKEN}` } });
    expect(name).toBe('after ***');
  });

  it('is refused as a name inside a definition', async () => {
    const request = { method: 'POST', url: 'http://127.0.0.1/', body: { [TOKEN]: 1 } };
    const { message } = await refusalOf(lens.apply({ kind: 'Action', slug: 'send', type: 'http', request }));
    expect(message).toContain('A name in request.body seems to be a secret.');
  });

  it("is masked in the name of a webhook's repository", async () => {
    const { services } = lens.instance;
    await lens.call('set_secret', { name: 'hook', body: { value: 'long enough', shared: true } });
    await lens.apply({ kind: 'Source', slug: 'lab', type: 'gitlab', path: 'acme', webhookSecret: 'hook' });
    const body = JSON.stringify({ ...webhooks(0)[3]![1], project: { path_with_namespace: `acme/${TOKEN}` } });
    await receiveWebhook({ source: 'lab', headers: { 'x-gitlab-token': 'long enough' }, body }, services);
    expect(services.sources.of(services.catalog.of('Source').resolve('lab')).repositories).toEqual(['acme/***']);
  });
});
