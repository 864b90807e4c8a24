import { describe, expect, it } from '@jest/globals';
import { withoutCredentials } from '#agents/skills/provenance';
import { staleSkills } from '#agents/skills/stale-skills';
import { agentAction } from '../support/agents.js';
import { merged, patchIn } from '../support/follow-hints.js';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens } from './fixtures.js';
import { max } from './oversight-fixtures.js';
import { CATALOG, deploy, task } from './starts-fixtures.js';

let lens: Lens;
eachWithLens((own) =>
  (lens = own).apply(...CATALOG, { kind: 'AgentProvider', slug: 'p', type: 'command', command: ['x'] }),
);

const main = (body = 'One.', more = '') => `---\nname: notes\ndescription: Writes notes.\n${more}---\n\n${body}\n`;
const install = (files: Record<string, string>, more: object = {}, as?: string) =>
  lens.call(
    'install_skill',
    { body: { files: Object.entries(files).map(([path, text]) => ({ path, text })), ...more } },
    as,
  );
const version = (body: string, ...labels: string[]) => install({ 'SKILL.md': main(body) }, { labels });
const update = (body: object) => lens.call('update_skill', { name: 'notes', body });
const read = (args: object = {}) => lens.call('curated_get_skill', { name: 'Notes', ...args });
const file = (path: string) => lens.call('curated_get_skill_file', { name: 'notes', path });
const action = (slug: string, ...skills: string[]) => agentAction(slug, 'planner', { skills, providers: ['p'] });

describe('installing', () => {
  it('stores nothing for the same content, however it was saved', async () => {
    const first = await install({ 'SKILL.md': main(), empty: '' });
    const before = await lens.storedCount();
    const again = await install({ empty: '', './skill.MD': `\ufeff${main().replaceAll('\n', '\r\n')}` }, { ref: 'v2' });
    expect(again).toEqual({ ...first, created: false });
    expect(await lens.storedCount()).toBe(before);
    expect(first.provenance).toEqual({ origin: null, ref: null, license: null });
    expect((await file('empty')).text).toBe('');
  });

  it('gives versions that arrive at once a number each, through a restart and a rebuild', async () => {
    await Promise.all([version('A', 'stable'), version('B'), version('A')]);
    const listed = await lens.call('list_skills');
    expect(listed.items.map((own: any) => own.version)).toEqual(['1', '2']);
    await lens.restart();
    lens.instance.services.skills.apply(await lens.instance.services.log.read('skills'));
    expect(await lens.call('list_skills')).toEqual(listed);
    expect(await lens.call('verify_store')).toMatchObject({ ok: true });
    await lens.call('rebuild_views');
    expect(await lens.call('list_skills')).toEqual(listed);
    expect((await version('C')).version).toBe('3');
  });

  it('refuses a file by name, and a path outside the bundle when reading too', async () => {
    await version('One.');
    const refused = async (path: string, text: string) => {
      const { code, message } = await refusalOf(install({ 'SKILL.md': main('Two.'), [path]: text }));
      expect(message).toContain(JSON.stringify(path));
      return code;
    };
    for (const path of ['../x', 'a/../../x', '/x', 'C:/x', 'a\\b']) {
      expect(await refused(path, 'x')).toBe('PATH_OUTSIDE_BUNDLE');
      expect((await refusalOf(file(path))).code).toBe('PATH_OUTSIDE_BUNDLE');
    }
    expect(await refused('a.png', 'PNG\0')).toBe('BINARY_FILE');
    expect(await refused('big', 'é'.repeat(2 ** 19 + 1))).toBe('FILE_TOO_LARGE');
    expect((await lens.call('list_skills')).total).toBe(1);
    expect((await install({ 'SKILL.md': main(), big: 'x '.repeat(2 ** 19) })).version).toBe('2');
  });

  it('says what is wrong with a SKILL.md', async () => {
    for (const [text, words] of [
      ['# Notes', 'does not begin with front matter'],
      ['---\nname: a\n', 'never ends'],
      ['---\nname: a\n---', 'has no description'],
      ['---\nname: a--b\ndescription: c\n---', 'has the name "a--b"'],
      ['\n---\nname: a\ndescription: Use when: asked\n---', 'not YAML at line 4'],
      [`---\nname: a\ndescription: ${'x'.repeat(1025)}\n---`, 'over 1024'],
    ] as const)
      expect((await refusalOf(install({ 'SKILL.md': text }))).message).toContain(words);
  });

  it('is for admins alone', async () => {
    await lens.apply(...max(['manage:definitions']));
    expect((await refusalOf(install({ 'SKILL.md': main() }, {}, 'max'))).status).toBe(403);
  });

  it('takes provenance from the call, the front matter and git, and stores no credential', async () => {
    const checkout = { origin: 'https://ann:hunter22@git.example.com/a.git', ref: 'abc' };
    const token = `ghp_${'a1'.repeat(18)}`;
    const text = main(`token = read()\n${token}`, 'license: MIT\n');
    expect((await install({ 'SKILL.md': text }, { checkout })).provenance).toEqual({
      origin: 'https://git.example.com/a.git',
      ref: 'abc',
      license: 'MIT',
    });
    expect((await read()).instructions).toBe('token = read()\n***\n');
    const elsewhere = main('B', 'license: MIT\nmetadata: {origin: upstream}\n');
    expect((await install({ 'SKILL.md': elsewhere }, { checkout, license: 'ISC' })).provenance).toEqual({
      origin: 'upstream',
      ref: null,
      license: 'ISC',
    });
    await lens.instance.services.audit.flush();
    const { events } = await lens.instance.services.log.follow([''], null, 1000);
    const stored = events.map(({ data, bytes }) => JSON.stringify(data) + Buffer.from(bytes ?? []).toString()).join();
    expect(stored).not.toMatch(new RegExp(`hunter22|${token}`));
    for (const [given, bare] of [
      ['https://short@example.com/a?private_token=x#y', 'https://example.com/a'],
      ['https://ann:p/a@ss@example.com/a', 'https://example.com/a'],
      ['ssh://git@example.com:22/a@v1', 'ssh://example.com:22/a@v1'],
      ['https://example.com:8443/@scope/a', 'https://example.com:8443/@scope/a'],
      ['git@example.com:a/b.git', 'example.com:a/b.git'],
    ] as const)
      expect(withoutCredentials(given)).toBe(bare);
  });
});

describe('reading', () => {
  it('gives the latest active version, or that of a label', async () => {
    await version('One.', 'stable');
    await version('Two.');
    expect([(await read()).instructions, (await read({ label: 'Stable' })).instructions]).toEqual(['Two.\n', 'One.\n']);
    await update({ version: '2', state: 'retired', labels: ['stable'] });
    expect(await read()).toMatchObject({ version: '1', labels: [] });
    expect((await refusalOf(read({ label: 'stable' }))).code).toBe('SKILL_RETIRED');
    expect((await refusalOf(read({ label: 'beta' }))).status).toBe(404);
    await update({ state: 'retired' });
    expect((await lens.call('curated_get_skills')).total).toBe(0);
    expect(await version('One.')).toMatchObject({ created: false, state: 'retired' });
  });

  it('pages a long file within the budget, in one version, and splits no character', async () => {
    const long = '😀"é\n'.repeat(700);
    await install({ 'SKILL.md': main(), long });
    let [args, text]: [object | undefined, string] = [{ name: 'notes', path: 'long', maxBytes: 1001 }, ''];
    while (args) {
      const answer: string = (await lens.tool('curated_get_skill_file', args)).content[0].text;
      const part = JSON.parse(answer);
      expect([Buffer.byteLength(answer) <= 1001, part.text.isWellFormed()]).toEqual([true, true]);
      text += part.text;
      args = part.hasMore && merged(args, patchIn(part.hints[0]));
      await version('Newer.');
    }
    expect(text).toBe(long);
  });
});

describe('an action', () => {
  it('blocks readiness while its skill has no active version, unless its task is skipped', async () => {
    await lens.apply(
      action('plan', 'notes'),
      deploy({ elements: [task('a', { action: 'plan', with: { script: 1 } })] }),
    );
    const subject = { resource_uuid: 'services', entity_uuid: 'ledger', process_uuid: 'deploy' };
    const codes = async (body: object = { agentProviderRefs: { a: 'p' } }) =>
      (await lens.call('check_process_readiness', { ...subject, body })).blockers.map(({ code }: any) => code);
    expect([await codes(), await codes({ skippedElementUuids: ['a'] })]).toEqual([['DEFINITION_INVALID'], []]);
    await version('One.');
    expect(await codes()).toEqual([]);
    await update({ state: 'retired' });
    expect(await codes()).toEqual(['DEFINITION_INVALID']);
    expect(lens.instance.services.pinSkills(['notes'], [{ name: 'notes', version: '1' }])).toEqual([
      { name: 'notes', version: '1', description: 'Writes notes.' },
    ]);
    expect((await refusalOf(lens.apply(action('twice', 'notes', 'Notes@1')))).message).toContain('named twice');
  });

  it('or a label is stale where it points at no version, a retired one or a superseded one', async () => {
    const stale = (user = 'admin') => staleSkills(lens.instance.services.callerNamed(user), lens.instance.services);
    await version('One.', 'stable');
    await lens.apply(action('a', 'notes@1'), action('b', 'notes@stable'), action('c', 'notes'));
    expect(stale()).toEqual([]);
    await version('Two.');
    await version('Three.', 'beta');
    await update({ version: 'beta', state: 'retired' });
    await lens.apply(action('d', 'gone'));
    expect(stale().map(({ skill, cause }) => [skill, cause])).toEqual([
      ['notes', 'The action a names version 1, which version 2 supersedes.'],
      ['gone', 'The action d cannot start. Skill "gone": not found, or no access.'],
      ['notes', 'The label stable is on version 1, which version 2 supersedes.'],
      ['notes', 'The label beta is on version 3, which is retired.'],
    ]);
    await update({ removeLabels: ['beta'] });
    expect(stale('ann').map(({ next }) => next)).toEqual(['Move it: runlens skill label notes 2 stable']);
    await update({ version: '2', labels: ['stable'] });
    expect(stale('ann')).toEqual([]);
  });
});
