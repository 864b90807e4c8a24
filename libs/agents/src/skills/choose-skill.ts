import { slugOf } from '#catalog/slug';
import { isoTime } from '#operations/duration';
import { Refusal, notFound, quote } from '#operations/refusal';
import { suggest } from '#operations/suggest';
import type { SkillVersion, Skills } from './skills.js';

/** Stands for the newest active version, and so is nobody's label. */
export const LATEST = 'latest';

/** NAME, or NAME@LABEL. */
export function referenceOf(reference: string): { name: string; label: string } {
  const [name = '', ...rest] = reference.split('@').map(slugOf);
  return { name, label: rest.length > 0 ? rest.join('@') : LATEST };
}

/** What a label or a version's number stands for, retired or not. */
export function versionWith(versions: SkillVersion[], label: string): SkillVersion | undefined {
  if (label === LATEST) return versions.findLast(({ state }) => state === 'active');
  return versions.find(({ version, labels }) => version === label || labels.includes(label));
}

export function knownVersions(skills: Skills, name: string): SkillVersion[] {
  const versions = skills.versionsOf(slugOf(name));
  if (versions.length > 0) return versions;
  throw notFound('Skill', name, `${suggest(name, skills.names())} An admin adds one with runlens skill install PATH.`);
}

export function anyVersion(skills: Skills, name: string, label: string): SkillVersion {
  const versions = knownVersions(skills, name);
  const found = versionWith(versions, slugOf(label));
  if (found) return found;
  const own = slugOf(name);
  if (slugOf(label) === LATEST) {
    const hint = `An admin can install a new one, or run: runlens skill activate ${own} ${versions.length}`;
    throw new Refusal(404, 'SKILL_RETIRED', `The skill ${own} has no active version.`, hint);
  }
  const usable = versions.flatMap(({ state, version, labels }) => (state === 'active' ? [...labels, version] : []));
  throw new Refusal(
    404,
    'NOT_FOUND',
    `The skill ${own} has no label or version ${quote(label)}.`,
    `${suggest(label, usable)} An admin sets a label with runlens skill label ${own} VERSION LABEL.`,
  );
}

export function activeVersion(skills: Skills, name: string, label: string = LATEST): SkillVersion {
  const found = anyVersion(skills, name, label);
  if (found.state === 'active') return found;
  const latest = versionWith(skills.versionsOf(found.name), LATEST);
  const revive = `An admin can run: runlens skill activate ${found.name} ${found.version}`;
  throw new Refusal(
    404,
    'SKILL_RETIRED',
    `${found.name}@${slugOf(label)} stands for version ${found.version}, which is retired.`,
    latest ? `Without the label it is version ${latest.version}. ${revive}` : revive,
  );
}

export interface SkillRow extends Omit<SkillVersion, 'files' | 'omitted' | 'installedAt' | 'installedBy'> {
  installedAt: string | null;
}

export function rowOf(skill: SkillVersion): SkillRow {
  const { name, version, description, compatibility, state, labels, provenance, digest, installedAt } = skill;
  const facts = { name, version, description, compatibility, state, labels, provenance, digest };
  return { ...facts, installedAt: isoTime(installedAt) };
}
