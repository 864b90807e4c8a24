import type { Definition } from '#catalog/definitions';
import type { Intended } from '#engine/extensions';
import { tasksOf } from '#engine/plan/plan';
import type { Blocker } from '#engine/start/start-request';
import type { TaskGrant } from '#operations/caller';
import { InputFault } from '#operations/parse-input';
import { Refusal, quote } from '#operations/refusal';
import type { Assignment } from '../providers/adapter.js';
import { activeVersion, referenceOf } from './choose-skill.js';
import { isSkillName } from './front-matter.js';
import type { SkillVersion, Skills } from './skills.js';

function versionFor(skills: Skills, reference: string): SkillVersion {
  const { name, label } = referenceOf(reference);
  return activeVersion(skills, name, label);
}

/** Why the reference stands for no active version, if it does not. */
export function faultOf(skills: Skills, reference: string): Refusal | undefined {
  try {
    versionFor(skills, reference);
    return undefined;
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}

/** A later try may go on with the earlier one's conversation, so it keeps that one's versions, even retired ones. */
export function pinSkills(skills: Skills, references: string[], earlier?: TaskGrant['skills']): Assignment['skills'] {
  const pinned = earlier?.map((pin) => skills.at(pin)) ?? references.map((one) => versionFor(skills, one));
  // A description on several lines could pass for another part of the prompt.
  return pinned.map(({ name, version, description }) => ({
    name,
    version,
    description: description.replace(/\s+/g, ' '),
  }));
}

export function skillBlockers({ plan, values, done = [] }: Intended, skills: Skills): Blocker[] {
  const actions = new Set(tasksOf(plan, [...values.skipped, ...done]).map(({ action }) => action));
  return [...actions].flatMap(({ slug, skills: references = [] }) =>
    references.flatMap((reference): Blocker[] => {
      const fault = faultOf(skills, reference);
      if (!fault) return [];
      const message = `The action ${slug} needs the skill ${reference}. ${fault.message}`;
      return [{ code: 'DEFINITION_INVALID', field: reference, message, hint: fault.hint }];
    }),
  );
}

/** A skill may be installed after the action is applied, so only the spelling is checked here. */
export function checkSkillReferences(definition: Definition): void {
  if (definition.kind !== 'Action') return;
  const seen = new Set<string>();
  definition.skills?.forEach((reference, i) => {
    const { name, label } = referenceOf(reference);
    if (!isSkillName(name) || !/^[^@]+$/.test(label))
      throw new InputFault(['skills', i], `${quote(reference)} names no skill.`, 'Write NAME or NAME@LABEL.');
    if (seen.has(name))
      throw new InputFault(['skills', i], `The skill ${name} is named twice.`, 'A task has one version: keep one.');
    seen.add(name);
  });
}
