import type { Definitions } from '#catalog/catalog';
import type { StaleSkill } from '#engine/project/stale-things';
import type { Caller } from '#operations/caller';
import { faultOf } from './action-skills.js';
import { LATEST, referenceOf, versionWith } from './choose-skill.js';
import type { SkillVersion, Skills } from './skills.js';

/** A retired version that is newer supersedes nothing. */
function successorOf({ name, version }: SkillVersion, skills: Skills): string | undefined {
  const latest = versionWith(skills.versionsOf(name), LATEST)?.version;
  return Number(latest) > Number(version) ? latest : undefined;
}

function staleLabels(own: SkillVersion, skills: Skills): StaleSkill[] {
  const { name, version, state, labels } = own;
  const successor = successorOf(own, skills);
  if (state === 'active' && !successor) return [];
  const latest = versionWith(skills.versionsOf(name), LATEST)?.version;
  const standing = state === 'retired' ? 'is retired' : `version ${successor} supersedes`;
  return labels.map((label) => ({
    skill: name,
    cause: `The label ${label} is on version ${version}, which ${standing}.`,
    next: latest
      ? `Move it: runlens skill label ${name} ${latest} ${label}`
      : `Install a new version with --label ${label}, or remove it: runlens skill unlabel ${name} ${label}`,
  }));
}

function staleReference(action: string, reference: string, skills: Skills): StaleSkill[] {
  const { name, label } = referenceOf(reference);
  const fault = faultOf(skills, reference);
  if (fault) return [{ skill: name, cause: `The action ${action} cannot start. ${fault.message}`, next: fault.hint }];
  const own = versionWith(skills.versionsOf(name), label)!;
  // A label that lags is told once, and not for each action that follows it.
  const successor = own.version === label && successorOf(own, skills);
  if (!successor) return [];
  const cause = `The action ${action} names version ${label}, which version ${successor} supersedes.`;
  return [{ skill: name, cause, next: `Apply the action with ${name}@${successor} in its skills.` }];
}

/** The actions, and then the labels, that point at no version, a retired one or a superseded one. */
export function staleSkills(
  { rights, task }: Caller,
  { skills, catalog }: { skills: Skills; catalog: Definitions },
): StaleSkill[] {
  if (task || !rights.canSomewhere('read')) return [];
  // Only a global reader sees actions.
  const actions = rights.can('read') ? catalog.of('Action').sorted() : [];
  return [
    ...actions.flatMap(({ slug, skills: named = [] }) => named.flatMap((one) => staleReference(slug, one, skills))),
    ...skills.names().flatMap((name) => skills.versionsOf(name).flatMap((own) => staleLabels(own, skills))),
  ];
}
