import { hash } from 'node:crypto';
import type { Catalog } from '#catalog/catalog';
import { keyOf } from '#catalog/definitions';
import type { Defined } from '#catalog/definitions';
import type { Caller } from '#operations/caller';
import { canonicalJson } from '#operations/json';
import { InputFault } from '#operations/parse-input';
import { quote } from '#operations/refusal';
import type { StartFacts } from '#runs/engine-events';
import { survives } from '../decide/failures.js';
import type { Extensions, Intended } from '../extensions.js';
import { currentPlan } from '../plan/current-plan.js';
import { reach, withBody } from '../plan/graph.js';
import { actionOf, approvalOf, statusAllowed, tasksOf } from '../plan/plan.js';
import type { Plan } from '../plan/plan.js';
import type { ActiveRuns } from '../store/active-runs.js';
import type { Secrets } from '../store/secrets.js';
import { PLACEHOLDERS } from './placeholders.js';
import { credentialsOf } from './provider-choice.js';
import { BLOCKER_CODES, mergeHint } from './start-request.js';
import type { Blocker, StartRequest } from './start-request.js';
import { ValueCheck } from './value-blockers.js';

export interface Views {
  catalog: Catalog;
  activeRuns: ActiveRuns;
  secrets: Secrets;
  extensions: Extensions;
}

export interface Readiness {
  /** In the order of their codes. */
  blockers: Blocker[];
  /** The rest is missing where the definitions already rule the start out. */
  plan?: Plan;
  values?: ValueCheck['values'];
  approvalRequired: boolean;
}

type Entity = Defined<'Entity'>;

/** What templates read as `entity`. */
export function entityValuesOf(entity: Entity): StartFacts['entityValues'] {
  const { uuid, slug, name = slug, resource, team = null, owner = null, status = null, properties = {} } = entity;
  return { uuid, slug, name, resource, team, owner, status, properties };
}

/** Changes whenever the definitions or the entity that a start would use do. */
export function basisOf(plan: Plan, entity: Entity): string {
  return hash('sha256', plan.version + canonicalJson(entityValuesOf(entity))).slice(0, 16);
}

export function bindingBlockers(process: Defined<'Process'>, entity: Entity): Blocker[] {
  const { slug, elements, resources = [] } = process;
  if (!elements) {
    const hint = 'Start it in that system. find_operations lists what Runlens can run on this entity.';
    return [{ code: 'EXTERNAL_PROCESS', message: `Another system runs ${slug}; Runlens only records it.`, hint }];
  }
  if (resources.includes(entity.resource)) return [];
  const hint = `Choose a process that find_operations lists for this entity, or have an admin add ${entity.resource} to the resources of ${slug}.`;
  return [{ code: 'PROCESS_NOT_BOUND', message: `${slug} does not run on entities of ${entity.resource}.`, hint }];
}

export function credentialBlockers(
  { plan, values, caller: { user } }: Intended,
  { secrets, catalog }: Views,
): Blocker[] {
  const missing = tasksOf(plan, values.skipped)
    .flatMap(({ node, action }) => credentialsOf(action, values.providers[node.id] as string | undefined, catalog))
    .filter((credential) => secrets.valueOf(credential, user) === undefined);
  return [...new Map(missing.map((credential) => [credential.secret, credential])).values()].map(
    ({ secret, personal }) => ({
      code: 'CREDENTIAL_MISSING',
      field: secret,
      message: `The credential ${secret} is not set${personal ? ` for ${user}` : ''}.`,
      hint: `${personal ? '' : `An admin can share one: runlens secret set ${secret} --shared. `}Store your own with runlens secret set ${secret}, or call set_secret with ${JSON.stringify({ name: secret, body: { value: PLACEHOLDERS.secret } })}`,
    }),
  );
}

/** The process's own condition, and those of the tasks that are sure to meet the entity with its present status. */
export function statusBlockers(plan: Plan, skipped: string[], entity: Entity): Blocker[] {
  const certain = tasksOf(plan, skipped).filter(
    ({ node, action }) =>
      action.entityStatus &&
      !node.loop &&
      !survives(node, 'Failed') &&
      ![...reach([node], 'before')]
        .filter(({ id }) => !skipped.includes(id))
        .flatMap(withBody)
        .some((earlier) => earlier.element.cases ?? actionOf(plan, earlier)?.updateEntity?.status),
  );
  const unmet = [plan.process, ...certain.map(({ action }) => action)].find(
    ({ entityStatus }) => !statusAllowed(entityStatus, entity.status),
  );
  if (!unmet) return [];
  const message = `${keyOf(entity)} has ${entity.status === undefined ? 'no status' : `the status ${quote(entity.status)}`}, and ${unmet.slug} needs one of: ${unmet.entityStatus?.join(', ')}.`;
  return [
    {
      code: 'ENTITY_STATUS',
      message,
      hint: 'Wait for a run that changes its status, or have an admin apply the entity with one of those.',
    },
  ];
}

/** A run keeps its definitions, so a new attempt would be a way around an approval that was added since. */
export function newApprovalBlockers(pinned: Plan, current: Plan, done: string[]): Blocker[] {
  const needsApproval = (plan: Plan, id: string): boolean =>
    plan.nodes.has(id) && approvalOf(plan, plan.nodes.get(id)!) !== undefined;
  const added = [...current.nodes.keys()].find(
    (id) => needsApproval(current, id) && !needsApproval(pinned, id) && !done.includes(id),
  );
  if (added === undefined) return [];
  const message = `The task ${added} now needs an approval, which the definitions of this run lack.`;
  return [{ code: 'PLAN_STALE', message, hint: 'Start a new run.' }];
}

export function rivalBlockers(
  { slug, concurrency = Infinity }: Defined<'Process'>,
  entity: Entity,
  { rights }: Caller,
  { activeRuns, catalog }: Views,
): Blocker[] {
  const active = activeRuns.of(slug);
  const waitFor = (uuid: string): string =>
    `Call wait_process_run with ${JSON.stringify({ run_uuid: uuid, until: 'end' })} and then start again, or stop that run with control_process_run.`;
  const blockers: Blocker[] = [];
  const same = active.get(entity.uuid);
  if (same)
    blockers.push({
      code: 'ALREADY_RUNNING',
      message: `${slug} is already running on ${keyOf(entity)}, as run ${same.uuid}.`,
      hint: waitFor(same.uuid),
      run: same.uuid,
    });
  if (active.size >= concurrency) {
    const seen = [...active.values()]
      .filter((run) => rights.can('read', catalog.of('Entity').withUuid(run.entity)))
      .slice(0, 3);
    blockers.push({
      code: 'CONCURRENCY_LIMIT',
      message: `${slug} is at its concurrency limit of ${concurrency}${seen.length > 0 ? `, held by run ${seen.map(({ uuid }) => uuid).join(', ')}` : ''}.`,
      hint: seen[0] ? waitFor(seen[0].uuid) : 'Start again later. A limit never queues.',
      run: seen[0]?.uuid,
    });
  }
  return blockers;
}

/** Everything that stands in the way of a start. Readiness and the start itself both go by this alone. */
export function readinessOf(request: StartRequest, views: Views): Readiness {
  const { process, entity, caller, basis, spelling } = request;
  const unbound = bindingBlockers(process, entity);
  if (unbound.length > 0) return { blockers: unbound, approvalRequired: false };
  const plan = currentPlan(process, entity.resource, views.catalog);
  if (plan instanceof InputFault) {
    const blocker: Blocker = {
      code: 'DEFINITION_INVALID',
      message: plan.message,
      hint: `An admin has to mend it. ${plan.hint}`,
    };
    return { blockers: [blocker], approvalRequired: false };
  }
  const { blockers, values } = new ValueCheck(request, plan, views.catalog);
  const intended = { process, entity, caller, plan, values, spelling };
  blockers.push(
    ...credentialBlockers(intended, views),
    ...views.extensions.startChecks.flatMap((check) => check(intended)),
  );
  if (basis !== undefined && basis !== basisOf(plan, entity)) {
    const hint = `Look at them again. To go ahead with them as they are now: ${mergeHint(spelling, ['basis'], basisOf(plan, entity))}`;
    blockers.push({
      code: 'PLAN_STALE',
      message: 'The definitions or the entity have changed since that readiness check.',
      hint,
      field: 'basis',
    });
  }
  blockers.push(...statusBlockers(plan, values.skipped, entity), ...rivalBlockers(process, entity, caller, views));
  return {
    blockers: blockers.toSorted((a, b) => BLOCKER_CODES.indexOf(a.code) - BLOCKER_CODES.indexOf(b.code)),
    plan,
    values,
    approvalRequired: tasksOf(plan, values.skipped).some(({ node }) => approvalOf(plan, node)),
  };
}
