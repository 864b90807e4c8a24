import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { inflateRawSync } from 'node:zlib';
import { expect, it } from '@jest/globals';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens, event, failedRun, linesIn, started } from './fixtures.js';

let lens: Lens;
eachWithLens((own) => (lens = own));

/** All that is stored or answered about the run `a`. */
async function everything() {
  const { events } = await lens.instance.services.log.follow([''], null, 100_000);
  const inflated = events.filter(({ type }) => type === 'LinesStored').map(({ bytes }) => inflateRawSync(bytes!));
  const answers = [
    await lens.list(),
    ...(await Promise.all(['failure', 'step', 'labels.note', 'initiator'].map((groupBy) => lens.list({ groupBy })))),
    ...(await Promise.all(
      ['get_process_run', 'get_run_log', 'get_run_events'].map((name) => lens.call(name, { run_uuid: 'a' })),
    )),
  ];
  const files: Buffer[] = [];
  await lens.restart(() =>
    files.push(...readdirSync(lens.folder).map((name) => readFileSync(join(lens.folder, name)))),
  );
  return { stored: Buffer.concat([...files, ...inflated]).toString('latin1'), answered: JSON.stringify(answers) };
}

const base64 = (text: string) => Buffer.from(text).toString('base64');

it.each([
  ['named by a parameter', 'plum/Orchard+lantern velvet', true],
  ['known by its form', `ghp_${'Zq7x'.repeat(9)}`, false],
])('keeps a secret %s out of every stored byte and every answer', async (_, secret, declared) => {
  const url = `https://example.com/hook?x=${encodeURIComponent(secret)}`;
  const log = `using ${secret}\nGET ${url}\nsent ${base64(secret)} and ${base64(`ann:${secret}`)}\nERROR: cannot use ${secret} today\n`;
  const cut = log.lastIndexOf(secret) + 13;
  await lens.report([
    started('a', {
      url,
      labels: { note: secret },
      parameters: { ...(declared && { apiToken: secret }), args: [`-x ${secret}`] },
    }),
  ]);
  await lens.report([event('a', 'LogAppended', { step: 'build', offset: 0, text: log.slice(0, cut) })]);
  await lens.restart();
  await lens.report([
    event('a', 'LogAppended', { step: 'build', offset: cut, text: log.slice(cut) }),
    event('a', 'StepFinished', { step: 'build', status: 'Failed', message: `refused ${secret}` }),
    event('a', 'RunFinished', { status: 'Failed', message: url }),
  ]);
  const forms = [
    secret.slice(0, 13),
    secret.slice(13),
    encodeURIComponent(secret),
    base64(secret).slice(0, 20),
    base64(`ann:${secret}`).slice(8, 28),
  ];
  for (const text of Object.values(await everything())) {
    expect(text.includes('ERROR: cannot use *** today')).toBe(true);
    expect(forms.filter((form) => text.includes(form))).toEqual([]);
  }
});

it.each(['log', 'message'])(
  'answers without a secret in the %s when the parameter that names it arrives last',
  async (field) => {
    const secret = 'plum-orchard-lantern';
    const [start, ...rest] = failedRun('a', {
      parameters: { password: secret },
      [field]: `ERROR: cannot use ${secret}\n`,
    });
    await lens.report(rest);
    await lens.report([start]);
    expect((await everything()).answered).not.toContain(secret);
  },
);

it('does not show the first half of a token while the rest is on its way', async () => {
  await lens.report([event('a', 'LogAppended', { step: 'build', offset: 0, text: 'using ghp_Zq7xZq7x' })]);
  expect(Object.values(await everything()).filter((text) => text.includes('Zq7x'))).toHaveLength(0);
});

it('masks nothing for an empty secret', async () => {
  await lens.report(failedRun('a', { parameters: { password: '', token: '  ' }, log: 'all of  this stays\n' }));
  expect(linesIn((await lens.call('get_run_log', { run_uuid: 'a' })).passages)).toEqual(['all of  this stays']);
});

it('answers without a secret in a title, a label or a link when the parameter that names it arrives last', async () => {
  const secret = 'plumorchard991';
  await lens.report([
    event('a', 'RunDescribed', { labels: { note: secret }, url: `https://example.com/${secret}` }),
    event('a', 'LogAppended', { step: 'build', text: 'working\n' }),
    event('a', 'StepFinished', { step: 'build', title: `use ${secret}`, status: 'Failed' }),
    event('a', 'RunFinished', { status: 'Failed' }),
  ]);
  await lens.report([started('a', { parameters: { password: secret } })]);
  const { answered } = await everything();
  expect(answered).toContain('use ***');
  expect(answered).not.toContain(secret);
});
