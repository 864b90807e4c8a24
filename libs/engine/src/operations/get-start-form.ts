import { keyOf } from '#catalog/definitions';
import { Required, text } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { Budgeted, fits } from '#operations/paging';
import { Refusal, invalid } from '#operations/refusal';
import type { EngineServices } from '../engine-services.js';
import { planFor } from '../plan/current-plan.js';
import { isSkippable } from '../plan/plan.js';
import { contextReads, usesIn } from '../plan/template-uses.js';
import { bindingBlockers } from '../start/readiness.js';
import { identityOf, parametersOf, stepsOf } from './find-processes.js';
import type { Identity, NamedParameter, StepRow } from './find-processes.js';
import { subjectOf } from './start-subject.js';

export interface StartForm {
  process: Identity;
  entity: { uuid: string; resource: string; key: string };
  properties: NamedParameter[];
  /** The tasks that take values or a provider, or need an approval. */
  tasks: StepRow[];
  /** `name` is what a blocker calls it, and `keys` is where it stands in the context. */
  context: { name: string; keys: string[]; isList: boolean; required: boolean }[];
  /** False where a template reads a path that is known only as it runs. */
  contextComplete: boolean;
  skippable: { id: string; name: string; type: string }[];
}

class FormInput extends Budgeted {
  @Required(text()) entity_uuid!: string;
  @Required(text()) process_uuid!: string;
}

export const getStartForm: Operation<FormInput, EngineServices> = {
  name: 'get_start_form',
  description:
    'All that a start of a process on an entity takes: parameters, values and providers by task, context, and what can be skipped.',
  kind: 'read',
  collection: 'explore',
  permission: 'control:processes',
  route: { method: 'GET', path: '/entities/:entity_uuid/processes/:process_uuid/form' },
  input: FormInput,
  handle(input, caller, services): StartForm {
    const { process, entity } = subjectOf({ entity: input.entity_uuid, process: input.process_uuid }, caller, services);
    const [blocker] = bindingBlockers(process, entity);
    if (blocker) throw new Refusal(400, blocker.code, blocker.message, blocker.hint);
    const plan = planFor(process, services.catalog);
    const uses = usesIn(plan).filter(({ path }) => path[0] === 'context');
    const needed = contextReads(uses.filter(({ optional }) => !optional));
    const viewpoint = { catalog: services.catalog, rights: caller.rights };
    const form: StartForm = {
      process: identityOf(process),
      entity: { uuid: entity.uuid, resource: entity.resource, key: keyOf(entity) },
      properties: parametersOf(viewpoint, process.parameters),
      tasks: stepsOf(viewpoint, plan).filter(
        ({ properties, providers, approvalRequired }) =>
          properties.length > 0 || providers !== undefined || approvalRequired,
      ),
      context: [...needed, ...contextReads(uses).filter(({ name }) => !needed.some((read) => read.name === name))].map(
        (read, i) => Object.assign(read, { required: i < needed.length }),
      ),
      contextComplete: uses.every(({ dynamic, path }) => !dynamic && path.length > 1),
      skippable: [...plan.nodes.values()]
        .filter((node) => isSkippable(plan, node))
        .map(({ id, element: { name = id, type } }) => ({ id, name, type })),
    };
    if (fits(form, input.maxBytes)) return form;
    throw invalid('The form is larger than maxBytes, and a part of it would mislead.', 'Raise maxBytes.');
  },
};
