import { hash } from 'node:crypto';
import { basename } from 'node:path';
import { shorten, stripAnsi } from '#evidence/clean';
import { TELLING, scoreLine } from '#evidence/line-kinds';
import { LogReader } from '#evidence/log-reader';
import type { ReportedEvent } from '#runs/events';
import { instantOf } from '#runs/report/check-event';
import type { EndedRunStatus, EndedStepStatus } from '#runs/statuses';
import { logEvents } from '../log-events.js';
import type { Overrides, SourceFile } from '../source-file.js';

const EDGE_LENGTH = 65_536;
const LINE_TIME = /^\[?(\d{4}-\d\d-\d\d[T ][\d:.]{5,18}(?:Z|[+-]\d\d:?\d\d))/gm;

/** The closing lines with which CI systems state a verdict. */
const VERDICTS: [RegExp, EndedRunStatus][] = [
  [/ERROR: Job failed: execution took longer than/, 'Timeout'],
  [
    /ERROR: Job failed|##\[error\]Process completed with exit code|Your build exited with [1-9]|^Finished: FAILURE/m,
    'Failed',
  ],
  [/Job succeeded\s*$|Your build exited with 0\.|^Finished: SUCCESS/m, 'Completed'],
];

const STEP_STATUS: Record<EndedRunStatus, EndedStepStatus> = {
  Completed: 'Success',
  Cancelled: 'Cancelled',
  'Partially Completed': 'Failed',
  Failed: 'Failed',
  Timeout: 'Timeout',
};

function timesIn(text: string): string[] {
  return [...text.matchAll(LINE_TIME)].map((match) => match[1]!).filter((time) => instantOf(time) !== undefined);
}

export const PLAIN_LOG_LIMITS = {
  outcome: 'The log states no verdict, so the status rests on whether it has error lines.',
  startedAt: 'The log file has no timestamps.',
  stepStart: 'The log file has no timestamps.',
};

/** A log file as a run of one step. The same text is the same run, whatever the file is called. */
export function* plainLogEvents(
  { path, text, modifiedAt }: SourceFile,
  { process, entity, team, status: given }: Overrides,
): Generator<ReportedEvent> {
  const name = shorten(basename(path).replace(/(?<=.)(?:\.(?:log|txt|out))?(?:\.gz)?$/i, ''), 200);
  const run = `file/${hash('sha256', JSON.stringify([process, entity, hash('sha256', text)])).slice(0, 24)}`;
  const end = stripAnsi(text.slice(-EDGE_LENGTH));
  const startedAt = timesIn(text.slice(0, EDGE_LENGTH))[0];
  const endedAt = timesIn(end).at(-1) ?? new Date(modifiedAt).toISOString();
  const at = startedAt ?? endedAt;
  const step = { run, step: 'log' };

  const description = { process: process ?? name, entity, team, source: 'file' };
  if (startedAt) {
    yield { run, type: 'RunStarted', id: 'start', at, inferred: true, ...description };
    yield { ...step, type: 'StepStarted', at };
  } else {
    yield { run, type: 'RunDescribed', id: 'start', at, ...description };
  }
  const reader = new LogReader();
  const stated = given ?? VERDICTS.find(([pattern]) => pattern.test(end))?.[1];
  for (const event of logEvents({ ...step, at }, text)) {
    if (!stated && event.type === 'LogAppended') reader.push(event.text);
    yield event;
  }

  const { message } = reader.result();
  const status = stated ?? (message !== null && scoreLine(message) >= TELLING ? 'Failed' : undefined);
  // The ids keep a copy of the file, with a later modification time, from moving the run.
  const ending = { at: endedAt, inferred: stated ? undefined : true };
  yield {
    ...step,
    ...ending,
    type: 'StepFinished',
    id: `step ${stated}`,
    status: status ? STEP_STATUS[status] : 'Unknown',
  };
  if (status) yield { run, ...ending, type: 'RunFinished', id: `finish ${stated}`, status };
}
