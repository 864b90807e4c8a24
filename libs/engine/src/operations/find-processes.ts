import { CatalogSight } from '#catalog/catalog-sight';
import { keyOf } from '#catalog/definitions';
import type { Defined } from '#catalog/definitions';
import type { Parameter } from '#catalog/process-definitions';
import type { Caller } from '#operations/caller';
import { Optional, Required, flag, text } from '#operations/fields';
import { jsonBytes } from '#operations/json';
import type { JsonObject } from '#operations/json';
import type { Operation } from '#operations/operation';
import { OffsetPaged, pageOfAll } from '#operations/paging';
import type { Page } from '#operations/paging';
import { callable } from '#runs/diagnosis/next-calls';
import { compareText } from '#runs/state/final-of';
import type { EngineServices } from '../engine-services.js';
import { planFor } from '../plan/current-plan.js';
import { modelNeeds, mostOf } from '../plan/model-needs.js';
import type { ModelNeed } from '../plan/model-needs.js';
import { approvalOf, isSkippable, tasksOf } from '../plan/plan.js';
import type { Plan } from '../plan/plan.js';
import { contextPaths, usesIn } from '../plan/template-uses.js';
import { usableDefault } from '../start/parameter-value.js';
import type { Viewpoint } from '../start/parameter-value.js';
import { providersFor } from '../start/provider-choice.js';

export type NamedParameter = Parameter & { name: string };

export interface Identity {
  uuid: string;
  slug: string;
  name: string;
  description: string | null;
}

export interface StepRow {
  /** The element's id. */
  uuid: string;
  name: string;
  action: string;
  skippable: boolean;
  approvalRequired: boolean;
  model: ModelNeed;
  /** For an agent task. */
  providers?: string[];
  defaultProvider?: string;
  properties: NamedParameter[];
}

export interface ProcessRow extends Identity {
  resources: string[];
  properties: NamedParameter[];
  model: ModelNeed;
  contextPaths: string[];
  contextPathsComplete: boolean;
  steps?: StepRow[];
}

export interface OperationRow extends Identity {
  kind: string;
  canStart: boolean;
  /** Why not. */
  reason?: string;
  /** Where the caller's own access is the reason. */
  lacks?: 'permission' | 'collection';
  activeRun?: string;
}

export type OperationsAnswer = Page<OperationRow> & { entity: { uuid: string; resource: string; slug: string } };

export function parametersOf(
  viewpoint: Viewpoint,
  parameters: Record<string, Parameter> = {},
  fixed: JsonObject = {},
): NamedParameter[] {
  return Object.entries(parameters).flatMap(([name, parameter]) =>
    Object.hasOwn(fixed, name)
      ? []
      : [
          Object.assign({ name }, parameter, {
            required: parameter.required ?? false,
            default: usableDefault(parameter, viewpoint),
          }),
        ],
  );
}

export function identityOf({ uuid, slug, name = slug, description }: Defined): Identity {
  return { uuid, slug, name, description: description ?? null };
}

function boundTo({ catalog }: EngineServices, runsOn: (resource: string) => boolean): Defined<'Process'>[] {
  return catalog
    .of('Process')
    .all()
    .filter(({ resources = [] }) => resources.some(runsOn))
    .toSorted((a, b) => compareText(a.slug, b.slug));
}

export function stepsOf(viewpoint: Viewpoint, plan: Plan): StepRow[] {
  const needs = modelNeeds(plan);
  return tasksOf(plan).map(({ node, action }) => ({
    uuid: node.id,
    name: node.element.name ?? action.name ?? node.id,
    action: action.slug,
    skippable: isSkippable(plan, node),
    approvalRequired: approvalOf(plan, node) !== undefined,
    model: needs.get(node.id)!,
    properties: parametersOf(viewpoint, action.parameters, node.element.with),
    ...(action.type === 'agent' && providersFor(action, viewpoint.catalog)),
  }));
}

class ProcessesInput extends OffsetPaged {
  @Optional(text(), 'Only those that run on its entities.') resource?: string;
  @Optional(flag, "Adds each task's own parameters, and the context that its action reads.", false)
  include_step_properties!: boolean;
}

export const curatedGetProcesses: Operation<ProcessesInput, EngineServices> = {
  name: 'curated_get_processes',
  description: 'The processes that Runlens can run, with the properties and context that each takes.',
  kind: 'read',
  collection: 'diagnose',
  input: ProcessesInput,
  handle(input, caller, services) {
    const sight = CatalogSight.of(caller, services.catalog);
    const viewpoint = { catalog: services.catalog, rights: caller.rights };
    const only = input.resource && sight.resource(input.resource).slug;
    const sees = (resource: string): boolean => sight.seesResource(resource);
    return pageOfAll(
      boundTo(services, only ? (resource) => resource === only : sees).filter(({ elements }) => elements),
      input,
      (process): ProcessRow => {
        const plan = planFor(process, services.catalog);
        const all = usesIn(plan).filter(({ path }) => path[0] === 'context');
        const paths = contextPaths(input.include_step_properties ? all : usesIn(plan, { actions: false }));
        return {
          ...identityOf(process),
          resources: process.resources!.filter(sees),
          properties: parametersOf(viewpoint, process.parameters),
          model: mostOf([...modelNeeds(plan).values()]),
          contextPaths: paths,
          contextPathsComplete:
            all.every(({ dynamic, path }) => !dynamic && path.length > 1) &&
            contextPaths(all).every((path) => paths.includes(path)),
          ...(input.include_step_properties && { steps: stepsOf(viewpoint, plan) }),
        };
      },
    );
  },
};

/** Why the caller may not start it, if they may not. */
function reasonAgainst(
  item: Defined<'Process'> | Defined<'Action'>,
  entity: Defined<'Entity'>,
  { rights, tools }: Caller,
): Pick<OperationRow, 'reason' | 'lacks'> | undefined {
  if (item.kind === 'Action') return { reason: 'It runs as a task of a process.' };
  if (!item.elements) return { reason: 'Another system runs it.' };
  if (!rights.can('control:processes', entity))
    return { reason: 'It needs the permission control:processes.', lacks: 'permission' };
  return tools.has('run_process') || tools.has('curated_run_process')
    ? undefined
    : { reason: 'This token or connection lacks the collection operate.', lacks: 'collection' };
}

class OperationsInput extends OffsetPaged {
  @Required(text()) entity_uuid!: string;
}

export const findOperations: Operation<OperationsInput, EngineServices> = {
  name: 'find_operations',
  description: 'What can be run on an entity: its processes and their actions, and whether you may start each.',
  kind: 'read',
  collection: 'explore',
  route: { method: 'GET', path: '/entities/:entity_uuid/operations' },
  input: OperationsInput,
  handle(input, caller, services): OperationsAnswer {
    const { rights } = caller;
    const { catalog, activeRuns } = services;
    const entity = catalog.of('Entity').resolve(input.entity_uuid, (item) => rights.can('read', item));
    const processes = boundTo(services, (resource) => resource === entity.resource);
    const tasks = new Set(processes.flatMap(({ elements = [] }) => elements.flatMap(({ action }) => action ?? [])));
    const actions = [...tasks].toSorted().map((slug) => catalog.of('Action').resolve(slug));
    const named = { uuid: entity.uuid, resource: entity.resource, slug: entity.slug };
    input.maxBytes -= jsonBytes({ entity: named });
    const page = pageOfAll([...processes, ...actions], input, (item) => {
      const against = reasonAgainst(item, entity, caller);
      const row = { kind: item.kind.toLowerCase(), ...identityOf(item), canStart: !against, ...against };
      if (item.kind === 'Action' || !item.elements) return row;
      const check = { resource_uuid: entity.resource, entity_uuid: keyOf(entity), process_uuid: item.slug, body: {} };
      const next = [{ tool: 'check_process_readiness', arguments: check, why: 'See what a start needs.' }];
      return {
        ...row,
        properties: parametersOf({ catalog, rights }, item.parameters),
        activeRun: activeRuns.of(item.slug).get(entity.uuid)?.uuid,
        next: rights.can('control:processes', entity) ? callable(next, caller) : [],
      };
    });
    return { entity: named, ...page };
  },
};
