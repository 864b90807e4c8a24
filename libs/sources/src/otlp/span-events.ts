import type { ReportedEvent } from '#runs/events';
import type { EndedRunStatus } from '#runs/statuses';
import { descriptionOf } from './description.js';
import { exitCodeOf } from './outcome.js';
import type { Verdict } from './outcome.js';
import type { Reading } from './readings.js';
import type { Span } from './requests.js';

const RUN_STATUSES: Partial<Record<Verdict, EndedRunStatus>> = {
  Success: 'Completed',
  Unstable: 'Partially Completed',
  Failed: 'Failed',
  Timeout: 'Timeout',
  Cancelled: 'Cancelled',
  Skipped: 'Cancelled',
};

/** The trace's id is all that a log record or a nested span knows of its run. */
export const runKeyOf = (traceId: string): string => `otlp/${traceId}`;

/** A span with no end is open, unless it has an outcome: the GitHub receiver gives a job without steps no end. */
function endOf({ startedAt, endedAt, code }: Span, { verdict }: Reading): string | undefined {
  return endedAt ?? (code === 'unset' && (verdict === 'Success' || verdict === 'Unknown') ? undefined : startedAt);
}

function* stepEvents(span: Span, reading: Reading): Generator<ReportedEvent> {
  const { step, role, verdict } = reading;
  if (!step) return;
  const fields = { run: runKeyOf(span.traceId), ...step };
  const at = endOf(span, reading);
  if (span.startedAt && verdict !== 'Skipped') yield { ...fields, type: 'StepStarted', at: span.startedAt };
  if (!at) return;
  // An unstable pipeline reached its end. What made it so is a step inside it.
  const status = verdict !== 'Unstable' ? verdict : role === 'pipeline' ? 'Success' : 'Failed';
  const message = status === 'Success' ? undefined : reading.message;
  const tolerated = status !== 'Success' && (verdict === 'Unstable' || reading.tolerated);
  yield {
    ...fields,
    type: 'StepFinished',
    at,
    status,
    message,
    exitCode: exitCodeOf(span, message),
    tolerated: tolerated || undefined,
  };
}

export function* spanEvents(span: Span, reading: Reading): Generator<ReportedEvent> {
  const first = span.startedAt ?? span.endedAt;
  if (!first) return;
  const run = runKeyOf(span.traceId);
  const { role, verdict, tolerated } = reading;
  const status = RUN_STATUSES[verdict];
  const end = endOf(span, reading);
  const isTop = role === 'pipeline' || !span.parentId;
  const description = descriptionOf(span, isTop ? (reading.name ?? span.name ?? 'pipeline') : undefined);

  // A pipeline that was exported before it ended is not exported again, so its tasks' outcome has to stand for its own.
  if (role === 'pipeline' && span.startedAt && description.process)
    yield { run, at: first, type: 'RunStarted', ...description, inferred: (end && !status) || undefined };
  else if (span.marked || isTop) yield { run, at: first, type: 'RunDescribed', ...description };
  yield* stepEvents(span, reading);
  if (!status || !end) return;
  if (role === 'pipeline') {
    const message = verdict === 'Skipped' ? 'The pipeline was skipped.' : reading.message;
    yield { run, at: end, type: 'RunFinished', status, message: verdict === 'Success' ? undefined : message };
  } else if (role === 'task' && verdict !== 'Skipped')
    yield { run, at: end, type: 'RunFinished', status: tolerated ? 'Completed' : status, inferred: true };
}
