import type { SkillRow } from '#agents/skills/choose-skill';
import type { InstallAnswer } from '#agents/skills/skill-operations';
import { allPages, withCalls } from '../connect.js';
import type { Call } from '../connect.js';
import { UsageError } from '../settings.js';
import type { Settings } from '../settings.js';
import { checkoutOf, readSkill, skillFolderAt } from '../skill-folder.js';
import { note, print, printJson, table } from '../terminal.js';

interface Options {
  label?: string[];
  origin?: string;
  ref?: string;
  license?: string;
  textOnly?: boolean;
  json?: boolean;
}

export async function install(settings: Settings, options: Options, path: string): Promise<void> {
  const { label: labels, textOnly = false, json, ...provenance } = options;
  const folder = skillFolderAt(path);
  const { files, omitted, skipped } = readSkill(folder, textOnly);
  const body = { files, omitted, labels, ...provenance, checkout: checkoutOf(folder, files) };
  const answer = await withCalls(settings, (call) => call<InstallAnswer>('install_skill', { body }));
  const leftOut = [...omitted.map((file) => file.path), ...skipped.filter((own) => own !== '.git')];
  if (leftOut.length > 0) note(`Left out: ${leftOut.join(', ')}.`);
  if (json) return printJson(answer);
  const { name, version, created, hints } = answer;
  const labelled = answer.labels.length > 0 ? ` (${answer.labels.join(', ')})` : '';
  print(`${created ? 'Installed' : 'Already installed:'} ${name}, version ${version}${labelled}.`);
  note(...hints);
}

async function show(call: Call, name: string | undefined, json?: boolean): Promise<void> {
  const items = await allPages<SkillRow>(call, 'list_skills', { name });
  if (json) return printJson({ items, total: items.length });
  const rows = items.map(({ provenance: { origin, ref, license }, ...own }) => [
    own.name,
    own.version,
    own.state,
    own.labels.join(),
    origin ?? '',
    ref?.replace(/^([\da-f]{12})[\da-f]{28,}$/, '$1') ?? '',
    license ?? '',
  ]);
  print(...(await table(['SKILL', 'VERSION', 'STATE', 'LABELS', 'ORIGIN', 'REF', 'LICENCE'], rows)));
}

export function list(settings: Settings, { json }: Options, name?: string): Promise<void> {
  return withCalls(settings, (call) => show(call, name, json));
}

function update(settings: Settings, name: string, body: object): Promise<void> {
  return withCalls(settings, async (call) => {
    const { changed } = await call<{ changed: boolean }>('update_skill', { name, body });
    await show(call, name);
    if (!changed) note('Nothing has changed.');
  });
}

export function label(
  settings: Settings,
  _options: Options,
  name: string,
  version: string,
  own: string,
): Promise<void> {
  return update(settings, name, { version, labels: [own] });
}

export function unlabel(settings: Settings, _options: Options, name: string, own: string): Promise<void> {
  return update(settings, name, { removeLabels: [own] });
}

export function retire(settings: Settings, _options: Options, name: string, version?: string): Promise<void> {
  // An unset shell variable must not retire every version.
  if (version === '') throw new UsageError('The version is empty. To retire all of them, leave it out.');
  return update(settings, name, { version, state: 'retired' });
}

export function activate(settings: Settings, _options: Options, name: string, version: string): Promise<void> {
  return update(settings, name, { version, state: 'active' });
}
