import { MAX_ITERATIONS } from '#catalog/process-definitions';
import { DURATION_FORM, isoTime, parseDuration } from '#operations/duration';
import { quote } from '#operations/refusal';
import type { EngineEvent } from '#runs/engine-events';
import { isStepFailure } from '#runs/statuses';
import type { Node } from '../plan/graph.js';
import { StepFault, holds, renderText, renderValue } from '../templates.js';
import { stepFields } from './execution.js';
import type { Execution } from './execution.js';
import { finished, statusFits } from './failures.js';
import { REPAIR_ROUNDS } from './findings.js';
import { redactorOf } from './run-secrets.js';
import { nextOccurrence } from './schedule.js';
import { applyRules } from './store-rules.js';
import { variablesOf } from './variables.js';

const MAX_DELAY_MS = 366 * 86_400_000;

/** Secrets are masked before the value is cut, because half of one is not found. */
function shown({ secrets }: Execution, value: unknown): string {
  return quote(redactorOf(secrets).value(value));
}

/** After a failure that is not tolerated, only the cases for that failure are open. */
function routeOf(state: Execution, node: Node, arrivals: Node[]): string[] {
  const { cases = [], next = [] } = node.element;
  const statusOf = ({ id }: Node): ReturnType<typeof finished>['status'] | undefined => state.steps.get(id)?.status;
  const failed = arrivals.filter((from) => isStepFailure(statusOf(from)) && !from.element.tolerateFailure);
  const variables = variablesOf(state, node);
  const taken = cases.find(({ when, status }) =>
    when === undefined
      ? (failed.length > 0 ? failed : arrivals).some((from) => statusFits(status, statusOf(from)))
      : failed.length === 0 && holds(when, variables),
  );
  return taken ? [taken.next] : next;
}

function iterationsOf(state: Execution, node: Node): { count: number; items?: unknown[] } {
  const { count, over, repair } = node.element;
  if (repair) return { count: REPAIR_ROUNDS };
  const value = renderValue(count ?? over, variablesOf(state, node));
  if (count === undefined && !Array.isArray(value))
    throw new StepFault(`over must give a list, not ${shown(state, value)}.`);
  const items = count === undefined ? (value as unknown[]) : undefined;
  const total = items?.length ?? (typeof value === 'string' && /^\d+$/.test(value) ? Number(value) : value);
  if (typeof total === 'number' && Number.isInteger(total) && total >= 0 && total <= MAX_ITERATIONS)
    return { count: total, items };
  throw new StepFault(`A loop runs from 0 to ${MAX_ITERATIONS} times, not ${shown(state, total)}.`);
}

function firingTimeOf(state: Execution, node: Node, now: number): number {
  const { delay = '', schedule } = node.element;
  if (schedule) return nextOccurrence(schedule, now, state.startedAt);
  const text = renderText(delay, variablesOf(state, node));
  const ms = parseDuration(text) ?? Infinity;
  if (ms > MAX_DELAY_MS) throw new StepFault(`The delay ${shown(state, text)} is not ${DURATION_FORM}, up to a year.`);
  return now + ms;
}

/** How an element other than a task begins, and for most of them ends. `arrivals` are the elements that led to it. */
export function beginElement(state: Execution, node: Node, arrivals: Node[], now: number): EngineEvent[] {
  const { element } = node;
  const fields = stepFields(state, node);
  const started: EngineEvent = { type: 'StepStarted', ...fields };
  switch (element.type) {
    case 'exclusive':
      return [started, finished(state, node, 'Success', { route: routeOf(state, node, arrivals) })];
    case 'loop':
      return [{ ...started, ...iterationsOf(state, node) }];
    case 'template': {
      const rule = { op: 'set', path: element.to!, value: element.template } as const;
      return [
        started,
        finished(state, node, 'Success', applyRules([rule], variablesOf(state, node), state.storeBytes).update),
      ];
    }
    case 'timer':
      return [started, { type: 'TimerSet', ...fields, facts: { until: isoTime(firingTimeOf(state, node, now)) } }];
    case 'decision': {
      const { users = [], teams = [] } = element.deciders ?? {};
      const question = element.question && renderText(element.question, variablesOf(state, node));
      return [
        started,
        {
          type: 'DecisionRequested',
          ...fields,
          facts: { question, answers: element.answers!, approvers: { users, teams } },
        },
      ];
    }
    case 'error':
      throw new StepFault(
        renderText(element.message ?? `The run reached the error element ${node.id}.`, variablesOf(state, node)),
      );
    default:
      return [started, finished(state, node, 'Success')];
  }
}
