import { keyOf } from '#catalog/definitions';
import type { Defined } from '#catalog/definitions';
import type { Parameter } from '#catalog/process-definitions';
import { Optional, Required, flag, text } from '#operations/fields';
import { jsonBytes } from '#operations/json';
import type { JsonObject } from '#operations/json';
import type { Operation } from '#operations/operation';
import { OffsetPaged, pageOfAll } from '#operations/paging';
import type { Page } from '#operations/paging';
import { compareText } from '#runs/state/run-state';
import type { EngineServices } from '../engine-services.js';
import { planFor } from '../plan/current-plan.js';
import { approvalOf, isSkippable, tasksOf } from '../plan/plan.js';
import type { Plan } from '../plan/plan.js';
import { contextPaths, usesIn } from '../plan/template-uses.js';
import { referencesFor } from './start-subject.js';

export type NamedParameter = Parameter & { name: string };

interface Identity {
  uuid: string;
  slug: string;
  name: string;
  description: string | null;
}

interface StepRow {
  /** The element's id. */
  uuid: string;
  name: string;
  action: string;
  skippable: boolean;
  approvalRequired: boolean;
  properties: NamedParameter[];
}

export interface ProcessRow extends Identity {
  resources: string[];
  properties: NamedParameter[];
  contextPaths: string[];
  contextPathsComplete: boolean;
  steps?: StepRow[];
}

export type OperationsAnswer = Page<Identity> & { entity: { uuid: string; resource: string; slug: string } };

function parametersOf(parameters: Record<string, Parameter> = {}, fixed: JsonObject = {}): NamedParameter[] {
  return Object.entries(parameters).flatMap(([name, parameter]) =>
    Object.hasOwn(fixed, name) ? [] : [Object.assign({ name }, parameter, { required: parameter.required ?? false })],
  );
}

function identityOf({ uuid, slug, name = slug, description }: Defined): Identity {
  return { uuid, slug, name, description: description ?? null };
}

function executable({ catalog }: EngineServices, runsOn: (resource: string) => boolean): Defined<'Process'>[] {
  return catalog
    .of('Process')
    .all()
    .filter(({ elements, resources = [] }) => elements && resources.some(runsOn))
    .toSorted((a, b) => compareText(a.slug, b.slug));
}

function stepsOf(plan: Plan): StepRow[] {
  return tasksOf(plan).map(({ node, action }) => ({
    uuid: node.id,
    name: node.element.name ?? action.name ?? node.id,
    action: action.slug,
    skippable: isSkippable(plan, node),
    approvalRequired: approvalOf(plan, node) !== undefined,
    properties: parametersOf(action.parameters, node.element.with),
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
    const references = referencesFor(caller, services);
    const only = input.resource && references.resource(input.resource);
    const sees = (resource: string): boolean => references.seesResource(resource);
    return pageOfAll(
      executable(services, only ? (resource) => resource === only : sees),
      input,
      (process): ProcessRow => {
        const plan = planFor(process, services.catalog);
        const all = usesIn(plan).filter(({ path }) => path[0] === 'context');
        const paths = contextPaths(input.include_step_properties ? all : usesIn(plan, { actions: false }));
        return {
          ...identityOf(process),
          resources: process.resources!.filter(sees),
          properties: parametersOf(process.parameters),
          contextPaths: paths,
          contextPathsComplete:
            all.every(({ dynamic, path }) => !dynamic && path.length > 1) &&
            contextPaths(all).every((path) => paths.includes(path)),
          ...(input.include_step_properties && { steps: stepsOf(plan) }),
        };
      },
    );
  },
};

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
  handle(input, { rights }, services): OperationsAnswer {
    const { catalog, activeRuns } = services;
    const entity = catalog.of('Entity').resolve(input.entity_uuid, (item) => rights.can('read', item));
    const canStart = rights.can('control:processes', entity);
    const processes = executable(services, (resource) => resource === entity.resource);
    const tasks = new Set(processes.flatMap(({ elements = [] }) => elements.flatMap(({ action }) => action ?? [])));
    const actions = [...tasks].toSorted().map((slug) => catalog.of('Action').resolve(slug));
    const named = { uuid: entity.uuid, resource: entity.resource, slug: entity.slug };
    input.maxBytes -= jsonBytes({ entity: named });
    const page = pageOfAll([...processes, ...actions], input, (item) => {
      if (item.kind === 'Action')
        return { kind: 'action', ...identityOf(item), canStart: false, reason: 'It runs as a task of a process.' };
      const check = { resource_uuid: entity.resource, entity_uuid: keyOf(entity), process_uuid: item.slug, body: {} };
      return {
        kind: 'process',
        ...identityOf(item),
        canStart,
        properties: parametersOf(item.parameters),
        activeRun: activeRuns.of(item.slug).get(entity.uuid)?.uuid,
        ...(canStart
          ? { next: { tool: 'check_process_readiness', arguments: check } }
          : { reason: 'It needs the permission control:processes.' }),
      };
    });
    return { entity: named, ...page };
  },
};
