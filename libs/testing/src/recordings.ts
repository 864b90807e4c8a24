import { readFileSync } from 'node:fs';
import { LogReader } from '#evidence/log-reader';
import { messageOf } from '#operations/refusal';
import { logStreamOf } from '#runs/logs/step-log';
import { culpritOf, failureOf } from '#runs/state/failure';
import { runStatus } from '#runs/state/progress';
import { splitAttempts } from '#runs/state/resumptions';
import { emptyRun, evolve } from '#runs/state/run-state';
import { checkUnedited, readRecording } from '#sources/recording/recording';
import type { Recording } from '#sources/recording/recording';
import { planFrom, readDefinitions } from './definitions.js';
import { RecordedRun } from './recorded-run.js';
import { replay } from './replay.js';
import type { RecordedDiagnosis, ReplayOptions, ReplayResult } from './types.js';

function withRecording<Result>(path: string, use: (recording: Recording) => Result): Result {
  try {
    return use(readRecording(readFileSync(path, 'utf8')));
  } catch (error) {
    throw new Error(`${path}: ${messageOf(error)}`, { cause: error });
  }
}

/** @internal */
export function recordedAt(path: string): RecordedRun {
  return withRecording(path, (recording) => {
    const recorded = new RecordedRun(recording);
    checkUnedited(recording);
    return recorded;
  });
}

/** Feeds a recording's outcomes to the engine, on a virtual clock and with no side effect. */
export function replayRun(path: string, { against, ...whatIf }: ReplayOptions = {}): ReplayResult {
  const recorded = recordedAt(path);
  const { plan } = recorded;
  return replay(
    recorded,
    against === undefined ? plan : planFrom(readDefinitions(against), plan.process.slug, plan),
    whatIf,
  );
}

/** @internal */
export function diagnosisOf({ head, events, logs }: Recording): RecordedDiagnosis {
  const run = emptyRun(head.run);
  for (const event of events) evolve(run, event, event.at);
  for (const { text: _text, offset, ...log } of logs)
    if (offset === 0) evolve(run, { ...log, type: 'LogStarted', at: Date.parse(log.at) }, 0);
  splitAttempts(run);
  const attempt = run.attempts.get(run.latestAttempt);
  if (!attempt) throw new Error('It holds no event.');
  const stream = culpritOf(run, attempt)?.log?.stream;
  const reader = new LogReader();
  for (const { runAttempt = 1, step, attempt: own = 1, text } of logs)
    if (logStreamOf(run.uuid, runAttempt, step, own) === stream) reader.push(text);
  if (stream) run.findings.set(stream, { log: stream, logRevision: 0, ...reader.result() });
  const { element = null, message = null, category = null, fingerprint = null } = failureOf(run, attempt) ?? {};
  return { status: runStatus(attempt), element, message, category, fingerprint };
}

/** The status and failure reason of any recorded run, as get_process_run gives them. */
export function diagnoseRun(path: string): RecordedDiagnosis {
  return withRecording(path, diagnosisOf);
}
