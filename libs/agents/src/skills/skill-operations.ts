import { slugOf } from '#catalog/slug';
import { isAdmin } from '#operations/caller';
import type { Caller } from '#operations/caller';
import { Optional, Required, listOf, nested, oneOf, text } from '#operations/fields';
import type { Shape } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { OffsetPaged, pageOfAll } from '#operations/paging';
import { Refusal, invalid, quote } from '#operations/refusal';
import { MAX_REQUEST_BYTES } from '#operations/toolbox';
import type { AgentServices } from '../agent-services.js';
import { MAX_FILES, UNFIT } from './bundle-files.js';
import type { Unfit } from './bundle-files.js';
import { bundleOf } from './bundle.js';
import type { Bundle } from './bundle.js';
import { LATEST, anyVersion, knownVersions, rowOf, versionWith } from './choose-skill.js';
import type { SkillRow } from './choose-skill.js';
import { provenanceOf } from './provenance.js';
import { SKILL_STATES } from './skills.js';
import type { SkillEvent, SkillState, SkillVersion } from './skills.js';

const MANAGING = { collection: 'admin', permission: 'manage:definitions' } as const;

const label: Shape = {
  ...text(),
  expected: `a label: up to 64 letters, digits, dots and hyphens, and neither a whole number nor ${LATEST}`,
  normalise: (value) => (typeof value === 'string' ? value.trim().toLowerCase() : value),
  accepts: (value) => typeof value === 'string' && value !== LATEST && /^(?!\d+$)\w[\w.-]{0,63}$/.test(value),
};

class SkillFile {
  @Required(text(), "From the skill's folder, with / between folders.") path!: string;
  @Optional(text(MAX_REQUEST_BYTES)) text?: string;
}

class Omitted {
  @Required(text()) path!: string;
  @Required(oneOf(UNFIT)) reason!: Unfit;
}

class Whence {
  @Optional(text(), 'Where it comes from, such as a repository.') origin?: string;
  @Optional(text(), 'The commit or tag there.') ref?: string;
}

class InstallBody extends Whence {
  @Required(listOf(nested(SkillFile), MAX_FILES), 'SKILL.md among them.') files!: SkillFile[];
  @Optional(listOf(nested(Omitted), MAX_FILES), 'Files that it is installed without.') omitted?: Omitted[];
  @Optional(listOf(label, 20), 'They move to this version.') labels?: string[];
  @Optional(text()) license?: string;
  @Optional(nested(Whence), 'What git says. It counts where the call and the front matter are silent.')
  checkout?: Whence;
}

class InstallInput {
  @Required(nested(InstallBody)) body!: InstallBody;
}

class UpdateBody {
  @Optional(text(), 'Its number, or a label of it. Without it, state is for every version.') version?: string;
  @Optional(oneOf(SKILL_STATES)) state?: SkillState;
  @Optional(listOf(label, 20), 'They move to this version.') labels?: string[];
  @Optional(listOf(label, 20)) removeLabels?: string[];
}

class UpdateInput {
  @Required(text()) name!: string;
  @Required(nested(UpdateBody)) body!: UpdateBody;
}

class ListInput extends OffsetPaged {
  @Optional(text(), 'Only the versions of this skill.') name?: string;
}

/** Agents act on a skill's words with their initiator's rights, so it takes what an agent action takes. */
function adminOf({ rights, user }: Caller): string {
  if (isAdmin(rights)) return user;
  throw new Refusal(403, 'FORBIDDEN', 'Skills are for admins alone to change.', 'Ask an admin.');
}

function labelling(
  { name, version, labels }: Pick<SkillVersion, 'name' | 'version' | 'labels'>,
  wanted: string[] = [],
): SkillEvent[] {
  const added = [...new Set(wanted)].filter((one) => !labels.includes(one));
  return added.map((one) => ({ type: 'SkillLabelled', name, version, label: one }));
}

function hintsOn({ front, files }: Bundle, { name, version, state }: SkillVersion, latest?: SkillVersion): string[] {
  const masked = files.filter((file) => file.masked).map(({ path }) => quote(path));
  return [
    state === 'retired' && `This version is retired. To use it again: runlens skill activate ${name} ${version}`,
    state === 'active' && latest?.version !== version && `The latest active version is still ${latest?.version}.`,
    front.namesTools && "allowed-tools has no effect: a task's tools come from its action.",
    masked.length > 0 && `What looks like a token or a key was masked in ${masked.slice(0, 10).join(', ')}.`,
  ].filter((hint) => hint !== false);
}

export type InstallAnswer = SkillRow & { created: boolean; hints: string[] };

export const installSkill: Operation<InstallInput, AgentServices> = {
  ...MANAGING,
  name: 'install_skill',
  description: 'Add a SKILL.md bundle as the next version of its skill. Content that is there already adds none.',
  kind: 'write',
  idempotent: true,
  unshown: ['text', 'origin'],
  route: { method: 'POST', path: '/skills' },
  input: InstallInput,
  async handle({ body }, caller, { skills }): Promise<InstallAnswer> {
    adminOf(caller);
    const bundle = bundleOf(body.files, body.omitted ?? []);
    const { front, digest, omitted } = bundle;
    const { name, description, compatibility = null } = front;
    const provenance = provenanceOf(body, front, body.checkout ?? {});
    const files = bundle.files.map(({ path, hash, bytes }) => ({ path, hash, bytes }));
    const same = (): SkillVersion | undefined => skills.versionsOf(name).find((own) => own.digest === digest);
    await skills.keepFiles(bundle);
    const [first] = await skills.change(adminOf(caller.again()), () => {
      const known = same();
      if (known) return labelling(known, body.labels);
      const version = String(skills.versionsOf(name).length + 1);
      return [
        { type: 'SkillInstalled', name, version, digest, description, compatibility, provenance, files, omitted },
        ...labelling({ name, version, labels: [] }, body.labels),
      ];
    });
    const hints = hintsOn(bundle, same()!, versionWith(skills.versionsOf(name), LATEST));
    return { ...rowOf(same()!), created: first?.type === 'SkillInstalled', hints };
  },
};

export const updateSkill: Operation<UpdateInput, AgentServices> = {
  ...MANAGING,
  name: 'update_skill',
  description: "Set or remove a skill's labels, or retire or activate its versions. Tasks under way keep theirs.",
  kind: 'write',
  idempotent: true,
  destructive: true,
  route: { method: 'POST', path: '/skills/:name' },
  input: UpdateInput,
  async handle({ name: given, body: { version, state, labels = [], removeLabels = [] } }, caller, { skills }) {
    const by = adminOf(caller);
    if (!state && labels.length + removeLabels.length === 0)
      throw invalid('There is nothing to change.', 'Give body.state, body.labels or body.removeLabels.');
    if (labels.length > 0 && !version) throw invalid('A label is put on one version.', 'Give body.version.');
    if (labels.some((one) => removeLabels.includes(one)))
      throw invalid('A label cannot be both set and removed.', 'Keep it in one list.');
    const name = slugOf(given);
    const events = await skills.change(by, () => {
      const all = knownVersions(skills, given);
      const meant = version ? [anyVersion(skills, name, version)] : all;
      return [
        ...meant.flatMap((own) => labelling(own, labels)),
        ...meant.flatMap((own): SkillEvent[] =>
          state && own.state !== state ? [{ type: 'SkillStateSet', name, version: own.version, state }] : [],
        ),
        ...removeLabels.flatMap((one): SkillEvent[] => {
          const holder = versionWith(all, one);
          return holder ? [{ type: 'SkillUnlabelled', name, version: holder.version, label: one }] : [];
        }),
      ];
    });
    return { name, changed: events.length > 0 };
  },
};

export const listSkills: Operation<ListInput, AgentServices> = {
  ...MANAGING,
  name: 'list_skills',
  description: 'Every version of every skill, retired ones too, with its labels and provenance.',
  kind: 'read',
  route: { method: 'GET', path: '/skills' },
  input: ListInput,
  handle(input, _caller, { skills }) {
    const all = (input.name ? [input.name] : skills.names()).flatMap((name) => knownVersions(skills, name));
    return pageOfAll(all, input, (own) => ({ ...rowOf(own), installedBy: own.installedBy }));
  },
};
