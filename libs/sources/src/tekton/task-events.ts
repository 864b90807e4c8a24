import type { ReportedEvent, StepFields } from '#runs/events';
import { spanOf } from '../kubernetes/metadata.js';
import type { Task, Try } from './documents.js';
import { outcomesOf, reasonOf } from './step-outcomes.js';

type Place = StepFields & { run: string };

export interface TaskPlace {
  run: string;
  title: string;
  /** It is the whole run, so its steps need no prefix. */
  alone?: boolean;
}

function* stepEvents(own: Try, placeOf: (name: string) => Place, isLast: boolean): Generator<ReportedEvent> {
  const outcomes = outcomesOf(own);
  let previousEnd: string | undefined;
  for (const step of own.steps) {
    const place = placeOf(step.name);
    const outcome = outcomes.get(step);
    // All containers start together, and each waits for the one before it.
    const startedAt = step.startedAt && spanOf([step.startedAt, previousEnd]).last;
    if (startedAt && outcome?.status !== 'Skipped') yield { ...place, type: 'StepStarted', at: startedAt };
    if (!outcome) return;
    if (isLast || outcome.status !== 'Skipped')
      yield { ...place, type: 'StepFinished', at: step.finishedAt ?? own.lastAt, ...outcome };
    if (outcome.status !== 'Skipped') previousEnd = step.finishedAt;
  }
}

export function* taskEvents(
  { name, tries, tolerated }: Task,
  { run, title, alone }: TaskPlace,
): Generator<ReportedEvent> {
  for (const [i, own] of tries.entries()) {
    const task: Place = { run, step: name, title, attempt: i + 1 };
    const isLast = i === tries.length - 1;
    // A step is not reached in every try of its task, so that number does not count its own.
    const placeOf = (step: string): Place => ({
      ...task,
      step: `${name}/${step}`,
      title: alone ? step : `${title} / ${step}`,
      parent: name,
      uncounted: true,
    });
    if (own.startedAt) yield { ...task, type: 'StepStarted', at: own.startedAt };
    else if (!own.verdict) yield { ...task, type: i > 0 ? 'RetryScheduled' : 'StepQueued', at: own.lastAt };
    yield* stepEvents(own, placeOf, isLast);
    if (!own.verdict) continue;
    // What a step did in an earlier try must not pass for its outcome in the last, whose pod may have left no trace.
    for (const step of isLast && own.steps.length === 0 ? (tries[i - 1]?.steps ?? []) : [])
      yield { ...placeOf(step.name), type: 'StepFinished', at: own.lastAt, status: 'Unknown' };
    yield {
      ...task,
      type: 'StepFinished',
      at: own.lastAt,
      status: own.verdict,
      message: reasonOf(own),
      tolerated: (tolerated && own.verdict !== 'Success') || undefined,
    };
  }
}
