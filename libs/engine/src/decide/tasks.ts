import type { Action, Approval, Element, Retry } from '#catalog/process-definitions';
import { Redactor } from '#evidence/redactor';
import { isoTime, parseDuration } from '#operations/duration';
import type { JsonObject } from '#operations/json';
import type { Approvers, Effect, EngineEvent, EntityChange } from '#runs/engine-events';
import type { EndedStepStatus } from '#runs/statuses';
import type { Node } from '../plan/graph.js';
import { actionOf, approvalOf } from '../plan/plan.js';
import { StepFault, renderText, renderUrl, renderValue } from '../templates.js';
import type { Variables } from '../templates.js';
import { stepFields } from './execution.js';
import type { Execution } from './execution.js';
import { finished } from './failures.js';
import type { Finished } from './failures.js';
import { redactorOf } from './run-secrets.js';
import { applyRules } from './store-rules.js';
import { declaredSecrets, variablesOf } from './variables.js';

/** By default, a worker that is not heard from for this long counts as lost. */
export const LEASE_SECONDS = 30;

/** Begins the message of a task whose response could not be used. */
export const STORE_FAULT = 'The action succeeded, but: ';

export const RESTORE_DOUBT = 'The run was restored from a backup, and its effect may have been sent since.';

/** What is made of a response. A replay has only part of one, and so gives its own in place of the definitions'. */
export type Uses = Pick<Element, 'store'> & Pick<Action, 'updateEntity'> & { fault?: string };

/** How one sending of an effect, or a look at whether it took place, came out. */
export type Outcome =
  | { kind: 'success'; response: JsonObject | null; uses?: Uses }
  /** `final` rules a retry out. With `effectUnknown`, the effect may have taken place all the same. */
  | {
      kind: 'failure';
      status: 'Failed' | 'Timeout';
      message: string;
      exitCode?: number;
      retryAfterMs?: number;
      final?: boolean;
      effectUnknown?: boolean;
    }
  /**
   * The effect was sent, and no answer came. `blameless` if that was Runlens's own doing, and `needsPerson` if neither
   * a probe nor its key can clear that up.
   */
  | { kind: 'unknown'; status: 'Failed' | 'Timeout'; message: string; blameless?: boolean; needsPerson?: boolean }
  /** It is known not to have taken place. */
  | { kind: 'absent'; message: string };

function renderTexts(
  values: Record<string, string> | undefined,
  variables: Variables,
): Record<string, string> | undefined {
  return (
    values && Object.fromEntries(Object.entries(values).map(([name, value]) => [name, renderText(value, variables)]))
  );
}

function effectOf({ request, probe, command, env, prompt }: Action, variables: Variables): Effect | undefined {
  if (prompt) return { body: { prompt: renderText(prompt, variables) } };
  if (command) return { argv: command.map((word) => renderText(word, variables)), env: renderTexts(env, variables) };
  if (!request) return undefined;
  return {
    method: request.method,
    url: renderUrl(request.url, variables),
    headers: renderTexts(request.headers, variables),
    body: renderValue(request.body, variables),
    form: renderTexts(request.form, variables),
    probe: probe && { url: renderUrl(probe.url, variables), headers: renderTexts(probe.headers, variables) },
  };
}

export function approversOf(state: Execution, { users, teams, required, allowInitiator }: Approval): Approvers {
  return { users, teams, required, except: allowInitiator ? undefined : state.initiators };
}

export function requestApproval(state: Execution, node: Node, now: number): EngineEvent {
  const approval = approvalOf(state.plan, node)!;
  const { timeout } = approval;
  const approvers = approversOf(state, approval);
  const until = timeout === undefined ? undefined : isoTime(now + parseDuration(timeout)!);
  return { type: 'ApprovalRequested', ...stepFields(state, node), facts: { approvers, until } };
}

/** The intent, which is durable before the effect is sent. Every try sends what the first one rendered. */
export function startTask(state: Execution, node: Node, leaseSeconds = LEASE_SECONDS): EngineEvent[] {
  const action = actionOf(state.plan, node)!;
  const step = state.steps.get(node.id);
  const fields = stepFields(state, node);
  // A retried run picks up where the step was: only its update is left, or its effect may already have taken place.
  if (step?.update)
    return [
      { type: 'StepStarted', ...fields },
      { type: 'EntityUpdateDue', ...fields, update: step.update },
    ];
  if (step?.phase === 'ready' && step.effectUnknown && !action.idempotent) {
    return [
      { type: 'StepStarted', ...fields },
      doubt(state, node, 'Its effect may have taken place in an earlier attempt.', true),
    ];
  }
  const variables = step?.effect ? undefined : variablesOf(state, node);
  const values = node.element.with && (variables?.action as JsonObject | undefined);
  return [
    {
      type: 'StepStarted',
      ...fields,
      effect: variables && effectOf(action, variables),
      values,
      secrets: values && declaredSecrets(action.parameters, values),
      leaseSeconds,
      logged: (action.type !== 'noop' && action.type !== 'plan') || undefined,
      idempotent: action.idempotent,
    },
    ...(mayHaveBeenSent(state, node, action) ? [doubt(state, node, RESTORE_DOUBT, true)] : []),
  ];
}

/** After a restore. An idempotent effect is safe only in the attempt that was restored, whose key it would have had. */
function mayHaveBeenSent({ restoredIn, attempt, steps }: Execution, node: Node, action: Action): boolean {
  if (restoredIn === undefined || action.type === 'noop' || steps.get(node.id)?.lookedUp) return false;
  return !action.idempotent || (steps.get(node.id)?.keyAttempt ?? attempt) !== restoredIn;
}

function doubt(state: Execution, node: Node, message: string, blameless?: boolean): EngineEvent {
  const { probe, type } = actionOf(state.plan, node)!;
  // An agent's provider is asked how the task stands.
  const canProbe = (probe ?? type === 'agent') && state.steps.get(node.id)?.phase !== 'probing';
  return { type: canProbe ? 'StepInterrupted' : 'StepInDoubt', ...stepFields(state, node), message, blameless };
}

function succeed(state: Execution, node: Node, { response, uses }: Outcome & { kind: 'success' }): EngineEvent {
  if (uses?.fault !== undefined) throw new StepFault(uses.fault);
  const { store: rules = [] } = uses ?? node.element;
  const { updateEntity } = uses ?? actionOf(state.plan, node)!;
  if (rules.length === 0 && !updateEntity) return finished(state, node, 'Success');
  const variables = { ...variablesOf(state, node), response: response ?? {} };
  const { update: stored, store } = applyRules(rules, variables, state.storeBytes);
  if (!updateEntity) return finished(state, node, 'Success', stored);

  const status =
    updateEntity.status === undefined ? undefined : renderText(updateEntity.status, { ...variables, store });
  const properties = renderValue(updateEntity.properties ?? {}, { ...variables, store }) as JsonObject;
  const update: EntityChange = { ...(status !== undefined && { status }), properties };
  const json = JSON.stringify(update);
  if (new Redactor(stored.secrets, redactorOf(state.secrets)).known(json) !== json) {
    throw new StepFault('The update would put a secret into the entity, which is stored in the clear.');
  }
  return { type: 'EntityUpdateDue', ...stepFields(state, node), update, ...stored };
}

function backoffMs({ baseDelay, maxDelay }: Retry, failures: number, retryAfterMs = 0): number {
  return Math.min(
    parseDuration(maxDelay)!,
    Math.max(retryAfterMs, parseDuration(baseDelay)! * 2 ** Math.min(failures, 40)),
  );
}

/** What follows from an outcome. An effect that may have taken place is sent again only if that is known to be safe. */
export function concludeTask(state: Execution, node: Node, outcome: Outcome, now: number): EngineEvent[] {
  const step = state.steps.get(node.id)!;
  const { type, idempotent = type === 'noop', retry } = actionOf(state.plan, node)!;
  const again = (delayMs: number): EngineEvent => ({
    type: 'RetryScheduled',
    ...stepFields(state, node),
    attempt: step.try + 1,
    nextAt: isoTime(now + delayMs),
  });
  const end = (status: EndedStepStatus, effectUnknown: boolean, rest: Partial<Finished>): Finished =>
    finished(state, node, status, { ...rest, effectUnknown: (effectUnknown && type !== 'noop') || undefined });

  if (outcome.kind === 'success') {
    if (step.phase === 'updating') return [finished(state, node, 'Success')];
    try {
      return [succeed(state, node, outcome)];
    } catch (error) {
      if (!(error instanceof StepFault)) throw error;
      return [end('Failed', true, { message: STORE_FAULT + error.message })];
    }
  }
  const { message } = outcome;
  if (step.phase === 'updating') return [end('Failed', false, { message })];
  const {
    exitCode,
    retryAfterMs,
    final,
    effectUnknown = outcome.kind === 'unknown',
  } = outcome.kind === 'failure' ? outcome : {};
  // An idempotent effect is sent again without a look at its earlier tries, so only a person can say what they did.
  const unknown = effectUnknown || (idempotent && step.effectUnknown === true && step.phase !== 'inDoubt');
  if (state.ending && (outcome.kind !== 'failure' || effectUnknown)) return [end('Cancelled', unknown, { message })];
  if (outcome.kind === 'unknown' && outcome.needsPerson)
    return [{ type: 'StepInDoubt', ...stepFields(state, node), message }];
  if (outcome.kind === 'unknown' && !idempotent) return [doubt(state, node, message, outcome.blameless)];
  // A service that drops every request would otherwise be sent it for ever, without a pause.
  if (outcome.kind === 'absent' && step.phase === 'probing' && step.unanswered > 1) {
    return concludeTask(state, node, { kind: 'failure', status: 'Failed', message }, now);
  }
  if (outcome.kind === 'absent' || (outcome.kind === 'unknown' && outcome.blameless)) {
    return [end('Unknown', unknown, { message }), again(0)];
  }
  const failure = end(outcome.status, unknown, { message, exitCode });
  const retries = retry && step.failures < retry.retries && !final && (idempotent || !unknown) && !state.ending;
  return retries ? [failure, again(backoffMs(retry, step.failures, retryAfterMs))] : [failure];
}
