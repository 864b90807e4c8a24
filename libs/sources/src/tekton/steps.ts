import { isObject, objectAt, objectsAt } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { compareText } from '#runs/state/final-of';
import { textAt, timeAt } from '../fields.js';
import { exitCodeOf } from '../kubernetes/status.js';

/** One container of a TaskRun's pod. */
export interface Step {
  name: string;
  state: 'waiting' | 'running' | 'terminated';
  startedAt: string | undefined;
  finishedAt: string | undefined;
  exitCode: number | undefined;
  /** Kubernetes' reason, or the TaskRun's where the controller ended the step. */
  reason: string | undefined;
  /** Tekton's own, in recent versions. */
  terminationReason: string | undefined;
  /** Its `onError` is `continue`. */
  continues: boolean;
  hasImage: boolean;
}

function stepOf(raw: JsonObject, index: number): Omit<Step, 'continues'> {
  const state = isObject(raw.terminated) ? 'terminated' : isObject(raw.running) ? 'running' : 'waiting';
  const own = objectAt(raw[state]);
  // The termination message is left unread: it holds the step's results, which may be secrets.
  return {
    name: textAt(raw.name) ?? textAt(raw.container)?.replace(/^step-/, '') ?? `unnamed-${index}`,
    state,
    startedAt: timeAt(own, 'startedAt'),
    finishedAt: timeAt(own, 'finishedAt'),
    exitCode: exitCodeOf(own.exitCode),
    reason: textAt(own.reason),
    terminationReason: textAt(raw.terminationReason),
    hasImage: textAt(raw.imageID) !== undefined,
  };
}

/** In the order they run, which is not the order that early versions list them in. */
export function stepsOf(status: JsonObject, taskSpec: JsonObject): Step[] {
  const planned = new Map(objectsAt(taskSpec.steps).map(({ name, onError }, place) => [name, { onError, place }]));
  const steps = objectsAt(status.steps)
    .map(stepOf)
    .map((step) => ({ ...step, continues: planned.get(step.name)?.onError === 'continue' }));
  return steps.every(({ name }) => planned.has(name))
    ? steps.toSorted((a, b) => planned.get(a.name)!.place - planned.get(b.name)!.place)
    : steps.toSorted((a, b) => compareText(a.finishedAt ?? '~', b.finishedAt ?? '~'));
}
