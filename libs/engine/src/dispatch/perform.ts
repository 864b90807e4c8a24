import { setTimeout as sleep } from 'node:timers/promises';
import { updateEntity } from '#catalog/entity-updates';
import type { Action } from '#catalog/process-definitions';
import { RevisionConflict } from '#event-log/event-log';
import { LogUnavailable } from '#event-log/storage-errors';
import { Redactor } from '#evidence/redactor';
import { isSecretName } from '#evidence/secret-patterns';
import { parseDuration } from '#operations/duration';
import { Refusal, quote } from '#operations/refusal';
import { logStreamOf } from '#runs/logs/step-log';
import type { RunServices } from '#runs/run-services';
import { performCommand } from '../actions/command-action.js';
import { performHttp, performProbe } from '../actions/http-action.js';
import { interrupted } from '../actions/job.js';
import type { CutOff, Job } from '../actions/job.js';
import { StepLogger } from '../actions/step-logger.js';
import { stepIdOf } from '../decide/execution.js';
import type { Execution } from '../decide/execution.js';
import { redactorOf } from '../decide/run-secrets.js';
import type { Outcome } from '../decide/tasks.js';
import { idempotencyKeyOf } from '../decide/variables.js';
import type { Extensions } from '../extensions.js';
import type { Node } from '../plan/graph.js';
import { actionOf, statusAllowed } from '../plan/plan.js';
import { credentialsOf } from '../start/provider-choice.js';
import type { Secrets } from '../store/secrets.js';
import { Alarms } from './alarms.js';
import { cutOff } from './effects.js';
import type { Work } from './effects.js';

/** Where appends work and reads do not, the step would otherwise be tried without a pause. */
const AFTER_OUTAGE_MS = 500;
const DEFAULT_TIMEOUTS = { http: '5m', command: '1h', agent: '1h' };

export interface WorkServices extends RunServices {
  secrets: Secrets;
  extensions: Extensions;
  onFault(this: void, error: unknown): void;
}

const NOT_SENT: Outcome = { kind: 'absent', message: 'Its worker was interrupted before it sent anything.' };

const refusal = (message: string): Outcome => ({ kind: 'failure', status: 'Failed', message, final: true });

async function performUpdate(
  state: Execution,
  node: Node,
  work: Work,
  { catalog }: WorkServices,
): Promise<Outcome | undefined> {
  const { status, properties } = state.steps.get(node.id)!.update!;
  try {
    await updateEntity(catalog, state.entity.uuid, status, properties, () => work.cutOff !== 'lease');
    return { kind: 'success', response: null };
  } catch (error) {
    if (error instanceof LogUnavailable || error instanceof RevisionConflict) return undefined;
    if (!(error instanceof Refusal)) throw error;
    return refusal(`The action succeeded, but the entity was not updated: ${error.message}`);
  }
}

async function performEffect(
  state: Execution,
  node: Node,
  action: Action,
  credentials: Job['credentials'],
  stop: AbortSignal,
  beforeSend: () => void,
  services: WorkServices,
): Promise<Outcome> {
  const step = state.steps.get(node.id)!;
  let workspace: string | undefined;
  try {
    if (action.type !== 'http' && step.phase === 'running') workspace = services.extensions.directoryOf(state.uuid);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return refusal(error.message);
  }
  const values = credentials.map(({ value }) => value);
  const redactor = new Redactor(values, redactorOf(state.secrets));
  const stream = logStreamOf(state.uuid, state.attempt, stepIdOf(state, node), step.try);
  const logger = new StepLogger(services, stream, redactor, stop);
  const timeout = action.timeout ?? DEFAULT_TIMEOUTS[action.type as keyof typeof DEFAULT_TIMEOUTS];
  const limit = new AbortController();
  const abort = (): void => limit.abort(stop.aborted ? stop.reason : ('timeout' satisfies CutOff));
  // A plain timer of more than 24 days fires at once.
  const alarms = new Alarms(() => performance.now(), abort);
  alarms.set('timeout', performance.now() + parseDuration(timeout)!);
  stop.addEventListener('abort', abort);
  const job: Job = {
    action,
    credentials,
    timeout,
    workspace,
    effect: step.effect!,
    signal: limit.signal,
    beforeSend,
    idempotencyKey: idempotencyKeyOf(state, node),
    secretResponse:
      node.element.store?.some(({ secret, path }) => secret || isSecretName(path.split('.').at(-1)!)) ?? false,
    log: logger,
  };
  const performer = step.phase === 'probing' ? performProbe : action.type === 'http' ? performHttp : performCommand;
  const performing =
    action.type === 'agent' ? services.extensions.performAgent(job, { state, node, redactor }) : performer(job);
  const outcome = await performing.finally(() => alarms.clear());
  await logger.flush();
  if (action.type === 'command' && outcome.kind === 'failure') {
    try {
      await services.recorder.noteFinding(state.uuid, stream, redactor);
      // An exit code alone would not tell one try's error from another's.
      const { message } = await services.logs.read(await services.logs.load(stream), redactor);
      if (message && !outcome.effectUnknown) outcome.message = `${message}\n${outcome.message}`;
    } catch (error) {
      // How the command ended is known all the same.
      if (!(error instanceof LogUnavailable)) throw error;
    }
  }
  // A service may repeat the credential in its answer.
  const known = new Redactor(values);
  return outcome.kind === 'success'
    ? { ...outcome, response: known.knownIn(outcome.response) }
    : { ...outcome, message: known.known(outcome.message) };
}

/**
 * Does what a step's latest event says is due: sends its effect, asks its probe, or updates the entity. An effect leaves
 * only with `marginMs` of its lease left. It gives no outcome where the work is to be taken up anew.
 */
export async function perform(
  state: Execution,
  node: Node,
  work: Work,
  marginMs: number,
  services: WorkServices,
): Promise<Outcome | undefined> {
  const { isShared, follower, now } = services;
  const { phase, sender = state.initiator } = state.steps.get(node.id)!;
  const fence = (): void => {
    if (isShared && phase === 'running' && work.leaseUntil! - marginMs < now()) cutOff(work, 'lease');
  };
  if (isShared) {
    // A credential or the entity may just have been changed through another node.
    const isLevel = await follower.catchUp().then(
      () => true,
      () => sleep(AFTER_OUTAGE_MS, false),
    );
    fence();
    if (phase === 'running' && (!isLevel || work.cutOff)) return NOT_SENT;
    if (!isLevel) return undefined;
    if (phase === 'probing' && work.cutOff) return interrupted(work.cutOff);
  }
  if (phase === 'updating') return performUpdate(state, node, work, services);
  const action = actionOf(state.plan, node)!;
  // The run may have waited for days, so this is the status of now and not that of its start.
  const { status, deleted } = services.catalog.of('Entity').withUuid(state.entity.uuid) ?? {};
  if (phase === 'running' && deleted) return refusal('The entity has been deleted.');
  if (phase === 'running' && !statusAllowed(action.entityStatus, status)) {
    return refusal(
      `The entity's status is ${quote(status)}, and the action needs one of: ${action.entityStatus?.join(', ')}.`,
    );
  }
  if (action.type === 'noop') return { kind: 'success', response: null };
  if (action.type === 'plan') return services.extensions.performPlan(action, state);
  const credentials: Job['credentials'] = [];
  for (const credential of credentialsOf(action, state.providers?.[node.id], services.catalog)) {
    const value = services.secrets.valueOf(credential, state.initiator);
    const message = `The credential ${credential.secret} is no longer set.`;
    if (value === undefined)
      return phase === 'probing'
        ? { kind: 'unknown', status: 'Failed', message: `Its probe could not be asked. ${message}` }
        : refusal(message);
    // A service may keep effects and keys by account, so another account would find no trace of the first sending.
    if (sender !== state.initiator && services.secrets.valueOf(credential, sender) !== value) {
      return {
        kind: 'unknown',
        status: 'Failed',
        message: `Its effect may have taken place with the credential ${credential.secret} of ${sender}, and this attempt has that of ${state.initiator}.`,
        needsPerson: true,
      };
    }
    credentials.push(Object.assign({ value }, credential));
  }
  return performEffect(state, node, action, credentials, (work.stop = new AbortController()).signal, fence, services);
}
