import type { Definitions } from '#catalog/catalog';
import type { ContextItem } from '#catalog/process-definitions';
import type { Intended } from '#engine/extensions';
import { tasksOf } from '#engine/plan/plan';
import { usesAt } from '#engine/plan/template-uses';
import { entityValuesOf } from '#engine/start/readiness';
import type { Blocker } from '#engine/start/start-request';
import { Redactor } from '#evidence/redactor';
import { Refusal } from '#operations/refusal';
import { storedText } from './context.js';
import { canGoWithout, itemsFor, refusalOver, rendered } from './contract.js';

const KNOWN_AT_THE_START = new Set(['process', 'context', 'entity']);

/** Files and the store are looked at when the task begins, as is a document whose name rests on the run. */
function canBeCheckedNow({ document }: ContextItem): boolean {
  return document !== undefined && usesAt(document, []).every(({ path }) => KNOWN_AT_THE_START.has(path[0]!));
}

/** The documents over which the run's agent tasks would fail. */
export function contextBlockers(
  { plan, values, entity, caller, done = [] }: Intended,
  catalog: Definitions,
): Blocker[] {
  if (!plan.process.agentContext) return [];
  const roles = new Set(tasksOf(plan, [...values.skipped, ...done]).flatMap(({ action }) => action.role ?? []));
  const variables = { process: values.parameters, context: values.context, entity: entityValuesOf(entity) };
  const shelf = { catalog, rights: caller.rights, store: {}, redactor: new Redactor() };
  // A step of the run may be what fills the document in.
  const written = new Set(plan.actions.flatMap(({ updateEntity }) => Object.keys(updateEntity?.properties ?? {})));
  return [...roles].flatMap((role) =>
    itemsFor(plan.process, role)
      .filter(canBeCheckedNow)
      .flatMap((item): Blocker[] => {
        try {
          const source = rendered(item, variables);
          const isOwn = catalog.of('Entity').find(source.document!, (own) => caller.rights.can('read', own)) === entity;
          if (!(isOwn && written.has(item.property ?? 'text'))) storedText(source, shelf);
          return [];
        } catch (error) {
          if (!(error instanceof Refusal)) throw error;
          if (canGoWithout(item, error)) return [];
          const { message, hint } = refusalOver(item, role, error);
          return [{ code: 'CONTEXT_MISSING', field: item.name, message, hint }];
        }
      }),
  );
}
