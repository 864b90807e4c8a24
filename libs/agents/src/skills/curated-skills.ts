import { slugOf } from '#catalog/slug';
import type { Caller } from '#operations/caller';
import { Optional, Required, integer, text } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { Budgeted, OffsetPaged, fitRows, pageOfAll } from '#operations/paging';
import { invalid, notFound } from '#operations/refusal';
import { suggest } from '#operations/suggest';
import type { AgentServices } from '../agent-services.js';
import { MAIN_FILE, pathInBundle, unfitFile } from './bundle-files.js';
import { LATEST, activeVersion, rowOf, versionWith } from './choose-skill.js';
import { partsOf } from './front-matter.js';
import type { SkillVersion, Skills } from './skills.js';

const LABEL = "A label, or a version's number. Default: the latest active version. An agent task always gets its own.";
const READING = { kind: 'read', collection: 'portal', permission: 'read', inTasks: true } as const;

class SkillsInput extends OffsetPaged {
  @Optional(text(), LABEL) label?: string;
}

class SkillInput extends Budgeted {
  @Required(text()) name!: string;
  @Optional(text(), LABEL) label?: string;
  @Optional(integer(0), 'The nextOffset of the part before.', 0) offset!: number;
}

class FileInput extends SkillInput {
  @Required(text(), "From the skill's folder, as in references/guide.md.") path!: string;
}

function chosen({ name, label }: SkillInput, { task }: Caller, skills: Skills): SkillVersion {
  if (!task) return activeVersion(skills, name, label);
  const pin = task.skills.find((own) => own.name === slugOf(name));
  if (pin) return skills.at(pin);
  const names = task.skills.map((own) => own.name);
  throw notFound('Skill', name, suggest(name, names));
}

/** `head` with as much of the text as fits, under the name `field`. */
function withPart(head: object, field: string, whole: string, version: string, input: SkillInput): object {
  const { offset, maxBytes } = input;
  if (offset > whole.length) throw invalid(`The text ends at offset ${whole.length}.`, 'Begin again without offset.');
  return fitRows(Math.min(whole.length - offset, maxBytes), maxBytes, (length) => {
    // A part never ends between the halves of a character.
    const end = offset + length + (whole.codePointAt(offset + length - 1)! > 0xffff ? 1 : 0);
    const hasMore = end < whole.length;
    // The number keeps the parts to one version, whatever is installed meanwhile.
    const hints = hasMore ? [`There is more. Merge into the arguments: {"label":"${version}","offset":${end}}`] : [];
    return { ...head, [field]: whole.slice(offset, end), hasMore, nextOffset: hasMore ? end : null, hints };
  });
}

export const curatedGetSkills: Operation<SkillsInput, AgentServices> = {
  ...READING,
  name: 'curated_get_skills',
  description: 'The skills, each with what it is for, its labels and its provenance. In an agent task, only its own.',
  input: SkillsInput,
  handle(input, { task }, { skills }) {
    const label = slugOf(input.label ?? LATEST);
    const pinned = task?.skills.map((pin) => skills.at(pin));
    if (pinned) return pageOfAll(pinned, input, rowOf);
    const all = skills.names().map((name) => skills.versionsOf(name));
    const active = all.flatMap((own) => versionWith(own, label) ?? []).filter(({ state }) => state === 'active');
    if (active.length === 0 && label !== LATEST) {
      const labels = all.flat().flatMap((own) => (own.state === 'active' ? own.labels : []));
      throw notFound('Label', label, suggest(label, [LATEST, ...labels]));
    }
    return pageOfAll(active, input, rowOf);
  },
};

export const curatedGetSkill: Operation<SkillInput, AgentServices> = {
  ...READING,
  name: 'curated_get_skill',
  description:
    "A skill's instructions, and the files that curated_get_skill_file can read. It grants no tool or right.",
  input: SkillInput,
  async handle(input, caller, { skills }) {
    const skill = chosen(input, caller, skills);
    const { name, version, files, omitted } = skill;
    const { body } = partsOf(await skills.textOf(files.find(({ path }) => path === MAIN_FILE)!));
    if (input.offset > 0) return withPart({ name, version }, 'instructions', body, version, input);
    const all = [...files.map(({ path, bytes }) => ({ path, bytes })), ...omitted.map(omittedRow)];
    const listed = fitRows(all.length, input.maxBytes / 3, (rows) => ({
      files: all.slice(0, rows),
      ...(rows < all.length && { moreFiles: `${all.length - rows} more. Raise maxBytes to list them.` }),
    }));
    return withPart({ ...rowOf(skill), ...listed }, 'instructions', body, version, input);
  },
};

function omittedRow({ path, reason }: SkillVersion['omitted'][number]): object {
  return { path, omitted: reason };
}

export const curatedGetSkillFile: Operation<FileInput, AgentServices> = {
  ...READING,
  name: 'curated_get_skill_file',
  description: 'A text file of a skill. A long one comes in parts.',
  input: FileInput,
  async handle(input, caller, { skills }) {
    const { name, version, files, omitted } = chosen(input, caller, skills);
    const wanted = pathInBundle(input.path);
    const isWanted = ({ path }: { path: string }): boolean => path.toLowerCase() === wanted.toLowerCase();
    const unfit = omitted.find(isWanted);
    if (unfit) throw unfitFile(unfit.path, unfit.reason, 'The skill was installed without it. Go on without it.');
    const file = files.find(isWanted);
    const paths = files.map(({ path }) => path);
    if (!file) throw notFound('File', wanted, suggest(wanted, paths));
    const head = { name, version, path: file.path, bytes: file.bytes };
    return withPart(head, 'text', await skills.textOf(file), version, input);
  },
};
