import { objectAt } from '#operations/json';
import { quote } from '#operations/refusal';
import type { ReportedEvent } from '#runs/events';
import type { EndedRunStatus, EndedStepStatus } from '#runs/statuses';
import { textAt } from '../fields.js';
import { Unreadable } from '../source-file.js';
import type { RunEvent } from './envelopes.js';

interface Outcome {
  run: EndedRunStatus;
  step: EndedStepStatus;
}

const FAILED: Outcome = { run: 'Failed', step: 'Failed' };
const CANCELLED: Outcome = { run: 'Cancelled', step: 'Cancelled' };
const OUTCOMES = new Map<string, Outcome>([
  ['success', { run: 'Completed', step: 'Success' }],
  ['failure', FAILED],
  ['error', FAILED],
  ['cancel', CANCELLED],
  // Before 0.5 the schema allowed any word.
  ['cancelled', CANCELLED],
  ['canceled', CANCELLED],
  ['timeout', { run: 'Timeout', step: 'Timeout' }],
]);

/** An id may hold slashes as a source does, so a mark that no source ends in stands between them. */
const keyOf = (kind: RunEvent['kind'], source: string, id: string): string => `cdevents/${source}#${kind}/${id}`;

function outcomeOf({ id, content }: RunEvent): Outcome | undefined {
  const word = textAt(content.outcome);
  const outcome = OUTCOMES.get(word?.trim().toLowerCase() ?? '');
  if (word !== undefined && !outcome)
    throw new Unreadable(`The outcome of ${quote(id)} is ${quote(word)}, not success, failure, error or cancel.`);
  return outcome;
}

/** For a pipeline run, and for a task run outside any pipeline. */
function* ownRunEvents(event: RunEvent): Generator<ReportedEvent> {
  const { kind, predicate, at, id, source, content } = event;
  const envelope = { run: keyOf(kind, source, id), at };
  const process = textAt(kind === 'pipelinerun' ? content.pipelineName : content.taskName);
  yield {
    ...envelope,
    type: predicate === 'started' && process ? 'RunStarted' : 'RunDescribed',
    source: 'cdevents',
    process,
    processName: process,
    url: textAt(content.uri) ?? textAt(content.url),
  };
  if (predicate !== 'finished') return;
  const outcome = outcomeOf(event);
  if (!outcome) throw new Unreadable(`The run ${quote(id)} is finished, but its event has no subject.content.outcome.`);
  yield { ...envelope, type: 'RunFinished', status: outcome.run, message: textAt(content.errors) };
}

function stepEvent(event: RunEvent, run: string): ReportedEvent {
  const { predicate, at, id, content } = event;
  const fields = { run, at, step: id, title: textAt(content.taskName) };
  if (predicate !== 'finished') return { ...fields, type: predicate === 'queued' ? 'StepQueued' : 'StepStarted' };
  const status = outcomeOf(event)?.step ?? 'Unknown';
  return { ...fields, type: 'StepFinished', status, message: textAt(content.errors) };
}

export function runEvents(event: RunEvent): ReportedEvent[] {
  const { kind, predicate, at, id, source, content } = event;
  if (kind === 'pipelinerun') return [...ownRunEvents(event)];
  const pipeline = objectAt(content.pipelineRun);
  const pipelineId = textAt(pipeline.id);
  if (pipelineId === undefined) return [...ownRunEvents(event), stepEvent(event, keyOf(kind, source, id))];

  const run = keyOf('pipelinerun', textAt(pipeline.source) ?? source, pipelineId);
  const events: ReportedEvent[] = [{ run, at, type: 'RunDescribed', source: 'cdevents' }, stepEvent(event, run)];
  const outcome = predicate === 'finished' ? outcomeOf(event) : undefined;
  return outcome ? [...events, { run, at, type: 'RunFinished', status: outcome.run, inferred: true }] : events;
}
