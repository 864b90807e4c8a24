import { hash } from 'node:crypto';
import { misfit } from '#catalog/definition-parts';
import type { Action, Parameter } from '#catalog/process-definitions';
import type { JsonObject } from '#operations/json';
import type { Node } from '../plan/graph.js';
import { actionOf } from '../plan/plan.js';
import { StepFault, renderValue } from '../templates.js';
import type { Variables } from '../templates.js';
import { stepIdOf } from './execution.js';
import type { Execution } from './execution.js';

/** The same for every try of a step, and different for each run, attempt, element and iteration. */
export function idempotencyKeyOf(state: Execution, node: Node): string {
  const attempt = state.steps.get(node.id)?.keyAttempt ?? state.attempt;
  return hash('sha256', `${state.uuid} ${attempt} ${stepIdOf(state, node)}`).slice(0, 32);
}

function loopOf(state: Execution, loop: Node | undefined): JsonObject | null {
  if (!loop) return null;
  const { index = 0, count = 0, items } = state.steps.get(loop.id)!;
  return {
    item: items ? items[index] : index,
    index,
    count,
    first: index === 0,
    last: index === count - 1,
    parent: loopOf(state, loop.loop),
  };
}

/** A declared parameter that was not given is null, not missing. */
function declared(parameters: Record<string, Parameter> = {}, values: JsonObject): JsonObject {
  return { ...Object.fromEntries(Object.keys(parameters).map((name) => [name, null])), ...values };
}

function actionValues(state: Execution, node: Node, { parameters = {} }: Action, variables: Variables): JsonObject {
  const defaults = Object.entries(parameters).map(([name, parameter]) => [name, parameter.default ?? null]);
  const values: JsonObject = {
    ...Object.fromEntries(defaults),
    ...(renderValue(node.element.with, variables) as JsonObject),
    ...state.actions[node.id],
  };
  for (const [name, parameter] of Object.entries(parameters)) {
    const expected = (values[name] !== null || parameter.required) && misfit(values[name], parameter);
    if (expected) throw new StepFault(`The parameter ${name} of the action must be ${expected}.`);
  }
  return values;
}

/** The values that were given for parameters of the type secret. */
export function declaredSecrets(form: Record<string, Parameter> = {}, values: JsonObject = {}): string[] {
  return Object.entries(values).flatMap(([name, value]) =>
    form[name]?.type === 'secret' && typeof value === 'string' ? [value] : [],
  );
}

/** What the node's templates can read. */
export function variablesOf(state: Execution, node: Node): Variables {
  const { uuid, attempt, initiator, context, entity, store, plan } = state;
  const run = { uuid, attempt, initiator, idempotencyKey: idempotencyKeyOf(state, node) };
  const variables = {
    process: declared(plan.process.parameters, state.parameters),
    context,
    entity,
    store,
    run,
    loop: loopOf(state, node.loop),
  };
  const action = actionOf(plan, node);
  if (!action) return variables;
  return { ...variables, action: state.steps.get(node.id)?.values ?? actionValues(state, node, action, variables) };
}
