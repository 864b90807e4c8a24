import { v5 as uuidV5 } from 'uuid';
import type { Defined } from '#catalog/definitions';
import { RevisionConflict } from '#event-log/event-log';
import { secretsIn } from '#evidence/redactor';
import type { Caller } from '#operations/caller';
import { canonicalJson } from '#operations/json';
import { Refusal } from '#operations/refusal';
import { checkTransition } from '#runs/control/transitions';
import { RUN_STREAM } from '#runs/events';
import type { Foundation } from '#runs/run-services';
import { controlStateOf } from '../decide/decide.js';
import { stepsToRedo } from '../decide/failures.js';
import { declaredSecrets } from '../decide/variables.js';
import { stateOf } from '../engine.js';
import type { Engine, Held } from '../engine.js';
import { planFor } from '../plan/current-plan.js';
import { tasksOf } from '../plan/plan.js';
import type { Plan } from '../plan/plan.js';
import { approvalHints } from './approval-hints.js';
import { Claims } from './claims.js';
import {
  basisOf,
  bindingBlockers,
  credentialBlockers,
  entityValuesOf,
  newApprovalBlockers,
  readinessOf,
  rivalBlockers,
  statusBlockers,
} from './readiness.js';
import type { Readiness, Views } from './readiness.js';
import type { Blocker, StartRequest } from './start-request.js';

const UUID_NAMESPACE = '7c3b9a4e-1f52-4d86-a0e7-5b6d2c8f9e13';
const CONFLICTS: Blocker['code'][] = [
  'IDEMPOTENCY_CONFLICT',
  'PLAN_STALE',
  'ENTITY_STATUS',
  'ALREADY_RUNNING',
  'CONCURRENCY_LIMIT',
];

export interface Verdict {
  blockers: Blocker[];
  approvalRequired: boolean;
  basis: string | null;
  /** The run that the idempotency key has already started. */
  instanceUUID?: string;
  /** What would hold the run up, though it does not block the start. */
  hints?: string[];
}

/** The run that this user's key starts. */
export function keyedRunUuid(user: string, idempotencyKey: string): string {
  return uuidV5(Buffer.from(JSON.stringify([user, idempotencyKey])), UUID_NAMESPACE);
}

export function refuseFirst([blocker]: Blocker[]): void {
  if (blocker)
    throw new Refusal(CONFLICTS.includes(blocker.code) ? 409 : 400, blocker.code, blocker.message, blocker.hint);
}

function secretsOf(plan: Plan, { parameters, actions, context }: NonNullable<Readiness['values']>): string[] {
  return [
    ...declaredSecrets(plan.process.parameters, parameters),
    ...tasksOf(plan).flatMap(({ node, action }) => declaredSecrets(action.parameters, actions[node.id])),
    ...secretsIn([parameters, actions, context]),
  ];
}

/** Starts runs and new attempts of them. Readiness is a start without the appends. */
export class Starter {
  private readonly claims: Claims;

  constructor(
    private readonly engine: Engine,
    private readonly services: Foundation & Views,
  ) {
    this.claims = new Claims(services.log, services.follower, services.catalog, services.isShared);
  }

  async check(request: StartRequest): Promise<Verdict> {
    const uuid = this.keyedUuid(request);
    const earlier = uuid && (await this.engine.inTurn(uuid, async (held) => held));
    if (earlier && (earlier.state ?? earlier.expired)) {
      const blockers = this.keyBlockers(request, earlier);
      return { blockers, approvalRequired: false, basis: null, ...(blockers.length === 0 && { instanceUUID: uuid }) };
    }
    await this.services.follower.catchUp();
    const current = this.current(request);
    const { blockers, approvalRequired, plan, values } = readinessOf(current, this.services);
    const hints = plan && values && approvalHints(plan, values.skipped, request.caller.user, this.services.catalog);
    return { blockers, approvalRequired, basis: plan ? basisOf(plan, current.entity) : null, hints };
  }

  /** Gives the run's UUID, or throws the first blocker. */
  async start(request: StartRequest): Promise<string> {
    const { engine, claims, services } = this;
    const { process, entity, caller, idempotencyKey } = request;
    const uuid = this.keyedUuid(request) ?? engine.newUuid();
    await claims.inTurn(process.slug, entity.uuid, (claim) =>
      engine.inTurn(uuid, async (held) => {
        if (held.state ?? held.expired) {
          refuseFirst(this.keyBlockers(request, held));
          return;
        }
        const { plan, values, entityValues } = await claim(held, () => {
          const current = this.current(request);
          const readiness = readinessOf(current, services);
          refuseFirst(readiness.blockers);
          return { plan: readiness.plan!, values: readiness.values!, entityValues: entityValuesOf(current.entity) };
        }).catch(async (error: unknown) => {
          // What blocks it may be its own run, which another node has just started under the same key.
          const stream = RUN_STREAM + uuid;
          const [added] = idempotencyKey ? await services.log.read(stream, { from: held.revision + 1, limit: 1 }) : [];
          throw added ? new RevisionConflict(stream, held.revision) : error;
        });
        await engine.begin(held, plan, {
          initiator: caller.user,
          ...values,
          providers: Object.keys(values.providers).length > 0 ? values.providers : undefined,
          entityValues,
          secrets: secretsOf(plan, values),
          request: idempotencyKey && this.digestOf(request),
        });
      }),
    );
    await services.follower.catchUp();
    return uuid;
  }

  /** A new attempt on the definitions and values that the run pinned. It passes the checks that can have changed. */
  async again(
    control: 'retry' | 'restart',
    uuid: string,
    subject: Pick<StartRequest, 'process' | 'entity'>,
    caller: Caller,
    comment?: string,
  ): Promise<void> {
    const { engine, claims, services } = this;
    await claims.inTurn(subject.process.slug, subject.entity.uuid, (claim) =>
      engine.inTurn(uuid, async (held) => {
        const state = stateOf(held);
        const { plan, parameters, context, actions, skipped, providers } = state;
        checkTransition(control, controlStateOf(state));
        if (control === 'retry' && held.purged)
          throw new Refusal(409, 'PURGED', 'What the run had stored was purged with its logs.', 'Restart it instead.');
        const redo = control === 'retry' ? stepsToRedo(state) : undefined;
        const done = plan.top
          .map(({ id }) => id)
          .filter((id) => redo && state.steps.get(id)?.status && !redo.includes(id));
        const entityValues = await claim(held, () => {
          const { process, entity } = this.current(subject);
          // The steps that a retry keeps may have changed the status themselves.
          const isOwnStatus = redo && (entity.status ?? null) === state.entity.status;
          refuseFirst(bindingBlockers(process, entity));
          const values = { parameters, context, actions, skipped, providers: providers ?? {} };
          const intended = { process, entity, caller, plan, values, done };
          refuseFirst([
            ...credentialBlockers(intended, services),
            ...services.extensions.startChecks.flatMap((check) => check(intended)),
            ...newApprovalBlockers(plan, planFor(process, services.catalog), done),
            ...(isOwnStatus ? [] : statusBlockers(plan, [...skipped, ...done], entity)),
            ...rivalBlockers(process, entity, caller, services),
          ]);
          return entityValuesOf(entity);
        });
        await engine.begin(held, plan, {
          initiator: caller.user,
          parameters,
          context,
          actions,
          skipped,
          providers,
          entityValues,
          comment,
          redo,
        });
      }),
    );
  }

  /** The definitions may have changed while the start waited for its turn. */
  private current<Subject extends { process: Defined<'Process'>; entity: Defined<'Entity'> }>(
    subject: Subject,
  ): Subject {
    const { catalog } = this.services;
    return {
      ...subject,
      process: catalog.of('Process').resolve(subject.process.uuid, ({ uuid }) => uuid === subject.process.uuid),
      entity: catalog.of('Entity').resolve(subject.entity.uuid, ({ uuid }) => uuid === subject.entity.uuid),
    };
  }

  private keyedUuid({ caller, idempotencyKey }: StartRequest): string | undefined {
    return idempotencyKey && keyedRunUuid(caller.user, idempotencyKey);
  }

  private digestOf({ process, entity, values }: StartRequest): string {
    return this.services.sealer.digest(canonicalJson([process.uuid, entity.uuid, values]));
  }

  private keyBlockers(request: StartRequest, { uuid, state, expired }: Held): Blocker[] {
    if ((state ?? expired)!.request === this.digestOf(request)) return [];
    const field = request.spelling.idempotencyKey;
    const seen = request.caller.rights.can(
      'read',
      this.services.catalog.of('Entity').withUuid(state?.entity.uuid ?? expired!.entity!),
    );
    const message = `That ${field} has already started ${seen ? `run ${uuid}` : 'a run'}, with other values.`;
    return [
      {
        code: 'IDEMPOTENCY_CONFLICT',
        message,
        hint: `Send the same values to get that run, or a new ${field} to start another.`,
        field,
        run: seen ? uuid : undefined,
      },
    ];
  }
}
