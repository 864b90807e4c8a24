import type { Definitions } from '#catalog/catalog';
import type { Defined, Definition } from '#catalog/definitions';
import { usableDefault } from '#engine/start/parameter-value';
import type { Caller } from '#operations/caller';
import type { Operation } from '#operations/operation';
import { OffsetPaged, pageOfAll } from '#operations/paging';
import { InputFault } from '#operations/parse-input';
import type { AgentServices } from '../agent-services.js';
import { personalCredentialIn } from './workspace-runs.js';

/** The one in whose name the call is made: for an agent, its run's initiator. */
export function personOf(caller: Caller, { callerNamed }: AgentServices): Caller {
  return caller.task ? callerNamed(caller.user) : caller;
}

/** A template that one may not use is hidden. */
export function usableBy({ user, teams: own, rights }: Caller): (template: Defined<'WorkspaceTemplate'>) => boolean {
  return ({ resource, users = [], teams = [] }) =>
    rights.can('control:processes', { uuid: '', resource }) ||
    users.includes(user) ||
    teams.some((team) => own.includes(team));
}

export function checkWorkspaceTemplate(template: Definition, all: Definitions): void {
  if (template.kind !== 'WorkspaceTemplate') return;
  if (template.provision === template.teardown)
    throw new InputFault(['teardown'], 'One process cannot both provision and tear down.', 'Name another.');
  for (const stage of ['provision', 'teardown'] as const) {
    const process = all.of('Process').resolve(template[stage]);
    const { slug, elements, resources = [], parameters = {} } = process;
    if (!elements) throw new InputFault([stage], `Another system runs ${slug}.`, 'Name a process that has elements.');
    if (!resources.includes(template.resource))
      throw new InputFault(
        [stage],
        `${slug} does not run on entities of ${template.resource}.`,
        `Add ${template.resource} to its resources.`,
      );
    const fault = stage === 'teardown' && personalCredentialIn(process, all);
    if (fault) throw new InputFault([stage], fault, 'Use a shared one.');
    const [needed] = Object.entries(parameters).find(([, own]) => own.required && own.default === undefined) ?? [];
    if (stage === 'teardown' && needed)
      throw new InputFault(
        [stage],
        `${slug} needs the parameter ${needed}, and a teardown is given none.`,
        'Have the provisioning store it, and read it from context.workspace.store.',
      );
  }
}

export const curatedGetWorkspaceTemplates: Operation<OffsetPaged, AgentServices> = {
  name: 'curated_get_workspace_templates',
  description:
    'The providers that you can give curated_create_workspace, with their parameters and what you hold of each.',
  kind: 'read',
  collection: 'portal',
  permission: 'control:processes',
  input: OffsetPaged,
  handle(input, caller, services) {
    const { catalog, workspaces } = services;
    const person = personOf(caller, services);
    return pageOfAll(catalog.of('WorkspaceTemplate').sorted().filter(usableBy(person)), input, (template) => {
      const { uuid, slug, name = slug, description = null, ttlHours, maxPerUser, provision } = template;
      const parameters = Object.entries(catalog.of('Process').resolve(provision).parameters ?? {}).map(
        ([key, parameter]) =>
          Object.assign({ name: key }, parameter, {
            default: usableDefault(parameter, { catalog, rights: person.rights }),
          }),
      );
      const held = workspaces
        .heldBy(person.user, slug)
        .map(({ id }) => id)
        .toSorted();
      return { uuid, provider: slug, name, description, parameters, ttlHours, maxPerUser, held };
    });
  },
};
