import { readFileSync, rmSync, statSync, truncateSync, writeFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { Instance } from '#instance/instance';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens, failedRun } from './fixtures.js';
import { PADDING, SOUND, execIn, fill, spoil } from './integrity-fixtures.js';

let lens: Lens;
eachWithLens((own) => fill((lens = own)));
const fileIn = (name: string) => join(lens.folder, name);
const bytesOf = (path: string) => (existsSync(path) ? readFileSync(path).toString('base64') : undefined);

type Harm = (path: string) => void;
const HARMS: [string, Harm][] = [
  ['missing', (path) => rmSync(path)],
  ['empty', (path) => truncateSync(path)],
  ['one byte long', (path) => truncateSync(path, 1)],
  ['cut at a page', (path) => truncateSync(path, 8192)],
  ['cut within its last page', (path) => truncateSync(path, statSync(path).size - 100)],
  ['text', (path) => writeFileSync(path, 'Not a database.\n'.repeat(100))],
];

it('rebuilds at start a view file that is missing or damaged', async () => {
  const before = await lens.list();
  const harms: [string, Harm][] = [
    ...HARMS,
    ['spoilt', (path) => spoil(path, 'runs')],
    ['not JSON', (path) => execIn(path, "UPDATE definitions SET definition = '{'")],
  ];
  for (const [name, harm] of harms) {
    await lens.restart(() => harm(fileIn('views.db')));
    expect([name, await lens.list(), await lens.call('verify_store')]).toEqual([name, before, SOUND]);
  }
});

it('rebuilds a large view file once a call meets its damage', async () => {
  const before = await lens.list();
  await lens.restart(() => (execIn(fileIn('views.db'), PADDING), spoil(fileIn('views.db'), 'runs')));
  expect(await lens.call('verify_store')).toMatchObject({
    ok: false,
    log: [],
    views: expect.arrayContaining([expect.any(String)]),
  });
  expect(await refusalOf(lens.list())).toMatchObject({ status: 503, code: 'VIEWS_DAMAGED' });
  expect([await lens.call('verify_store'), await lens.list()]).toEqual([SOUND, before]);
  expect(lens.faults.splice(0)).toMatchObject([{ code: 'SQLITE_CORRUPT' }]);
});

it('refuses a damaged log, and changes neither it nor the views', async () => {
  const [log, views] = [fileIn('events.db'), fileIn('views.db')];
  let older!: Buffer;
  await lens.restart(() => (older = readFileSync(log)));
  await lens.report(failedRun('later'));
  await lens.instance.close();
  const sound = readFileSync(log);
  const harms: [string, Harm][] = [
    ...HARMS,
    ['spoilt', (path) => spoil(path, 'events')],
    ['behind its views', (path) => writeFileSync(path, older)],
    ['without events', (path) => execIn(path, 'DELETE FROM events')],
    ['of another program', (path) => (rmSync(path), execIn(path, 'CREATE TABLE other (n)'))],
  ];
  const open = () => Instance.open({ folder: lens.folder, onFault: (error) => lens.faults.push(error) });
  for (const [name, harm] of harms) {
    harm(log);
    const before = [bytesOf(log), bytesOf(views)];
    const said = await open().catch(String);
    expect([name, said]).toEqual([name, expect.stringMatching(/The event log \S+events\.db is damaged: \w/)]);
    expect([name, bytesOf(log), bytesOf(views)]).toEqual([name, ...before]);
    writeFileSync(log, sound);
  }
  rmSync(views);
  rmSync(log);
  await expect(open()).rejects.toThrow('the file is missing');
  writeFileSync(log, sound);
  lens.instance = await open();
  expect((await lens.get('later')).status).toBe('Failed');
});

it('says so when a call meets damage in a large log', async () => {
  await lens.restart(() => execIn(fileIn('events.db'), "UPDATE events SET data = '{' WHERE type = 'StepStarted'"));
  expect(await refusalOf(lens.get('a'))).toMatchObject({
    code: 'LOG_DAMAGED',
    hint: expect.stringContaining('restore'),
  });
  expect(await refusalOf(lens.call('rebuild_views'))).toMatchObject({ code: 'LOG_DAMAGED' });
  expect([(await lens.list()).total, lens.faults.splice(0).length]).toEqual([3, 2]);
});
