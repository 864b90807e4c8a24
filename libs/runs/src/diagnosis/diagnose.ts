import type { Category } from '#evidence/category';
import { quotedLine } from '#evidence/cause';
import type { Passage } from '#evidence/passages';
import { Redactor } from '#evidence/redactor';
import type { Caller } from '#operations/caller';
import { isoTime } from '#operations/duration';
import type { JsonObject } from '#operations/json';
import { baselineLogOf } from '../history/baseline-log.js';
import { inputDifferences } from '../history/differences.js';
import type { Side } from '../history/differences.js';
import { historyOf, justExpired, markOf, sideAt } from '../history/history.js';
import type { History } from '../history/history.js';
import { lineageOf } from '../history/lineage.js';
import { rerunOf } from '../history/rerun.js';
import type { Rerun } from '../history/rerun.js';
import { FAILURE_LINE_LENGTH } from '../index/run-index.js';
import { missingBytes } from '../logs/step-log.js';
import { EARLIER_RUNS_EXPIRED } from '../retention/notices.js';
import { runRow } from '../run-row.js';
import type { RunRow } from '../run-row.js';
import type { RunServices } from '../run-services.js';
import { failureLine, failureOf, lineOf } from '../state/failure.js';
import type { Failure } from '../state/failure.js';
import { withKeptSteps } from '../state/kept-steps.js';
import { conditionsOf, elementNames, innermost, leaseOf, runStatus, stepStatus } from '../state/progress.js';
import { describe } from '../state/run-state.js';
import type { Attempt, RunState } from '../state/run-state.js';
import type { Condition, RunStatus, StepStatus } from '../statuses.js';
import type { Past } from './as-of.js';
import { callable, nextCalls } from './next-calls.js';
import type { NextCall } from './next-calls.js';
import { errorsOf, stepRow, stepsInOrder, waitsOf } from './steps.js';
import type { NameOf, StepRow, Waiting } from './steps.js';
import { summaryOf } from './summary.js';
import { unknownFacts } from './unknown-facts.js';
import type { Unknown } from './unknown-facts.js';

export interface FailureReason {
  element: string | null;
  message: string | null;
  finalMessage: string | null;
  firstError?: string;
  exitCode: number | null;
  fingerprint: string;
  category: Category;
  /** Whose log the evidence is from, where the element has none of its own. */
  logElement?: string;
  /** The line of the evidence that `message` quotes, if it quotes one. */
  causeLine?: number;
  evidence: Passage[];
  logTail: string[];
}

export interface Diagnosis extends RunRow {
  /** Where the answer is of a time in the past. */
  asOf?: string;
  summary: string;
  failureReason: FailureReason | null;
  unknown: Unknown[];
  /** For a failed attempt. */
  history: History | null;
  /** For an attempt that failed or was cancelled. */
  rerun: Rerun | null;
  conditions?: Condition[];
  lastHeartbeatAt?: string;
  activeElements: string[];
  waitingOn: Waiting[];
  steps: StepRow[];
  stepCounts: Partial<Record<StepStatus, number>>;
  otherAttempts?: { attempt: number; status: RunStatus; failure: string | null }[];
  parameters: JsonObject | null;
  context: JsonObject | null;
  labels: JsonObject;
  url: string | null;
  /** Of a run that Runlens executes: the version of the definitions that it pinned. */
  definitionVersion?: string;
  /** The run has not finished, and its process or an action has been changed or deleted since. */
  definitionOutdated?: true;
  next: NextCall[];
}

function lineFor(failure: Failure | undefined): string | null {
  return failure ? failureLine(failure, FAILURE_LINE_LENGTH) : null;
}

function reasonOf(
  { culprit, element, message, finalMessage, fingerprint, category }: Failure,
  nameOf: NameOf,
): FailureReason {
  const errors = culprit ? errorsOf(culprit.step) : [];
  const borrowed = culprit?.log && culprit.log.step !== culprit.step;
  return {
    element,
    message,
    finalMessage,
    ...(errors[0] !== errors.at(-1) && { firstError: errors[0] }),
    exitCode: culprit?.try.finish?.exitCode ?? null,
    fingerprint,
    category,
    ...(borrowed && { logElement: nameOf(culprit.log!.step) }),
    evidence: [],
    logTail: [],
  };
}

/** What the run's own stream tells, whole. `now` only decides whether a lease has lapsed. */
function fromEvents(
  run: RunState,
  attempt: Attempt,
  failure: Failure | undefined,
  caller: Caller,
  { catalog, now, sourceLimits }: Pick<RunServices, 'catalog' | 'now' | 'sourceLimits'>,
): Diagnosis {
  const {
    process,
    entity,
    initiator,
    source,
    parameters = null,
    context = null,
    labels = {},
    url = null,
  } = describe(run, attempt.number);
  const nameOf = elementNames(attempt);
  const target = catalog.of('Entity').withUuid(entity ?? '');
  const row = runRow({
    uuid: run.uuid,
    status: runStatus(attempt),
    process,
    initiator,
    source,
    attempt: attempt.number,
    entity: target,
    startedAt: attempt.startedAt,
    finishedAt: attempt.finish?.at,
    failure: lineFor(failure),
  });
  const steps = stepsInOrder(attempt);
  const { attempt: whole, keptFrom } = withKeptSteps(run, attempt);
  const rows = (whole === attempt ? steps : stepsInOrder(whole)).map((step) =>
    stepRow(attempt, step, nameOf, keptFrom.get(step.id)),
  );
  const stepCounts: Diagnosis['stepCounts'] = {};
  for (const { status } of rows) stepCounts[status] = (stepCounts[status] ?? 0) + 1;
  const waits = waitsOf(attempt, steps, nameOf);
  const busy = steps.filter(
    (step) =>
      ['Running', 'Retrying', 'Waiting', 'Unapproved'].includes(stepStatus(attempt, step)) ||
      attempt.executed?.asks.has(step.id),
  );
  const active = innermost(attempt, busy).map(nameOf);
  const lastHeartbeatAt = isoTime(attempt.finish ? null : attempt.heartbeat?.receivedAt);
  const lost = leaseOf(attempt) < now();
  const conditions: Condition[] = [...conditionsOf(attempt), ...(lost ? (['lost'] as const) : [])];
  const others = [...run.attempts.values()]
    .filter((other) => other !== attempt)
    .toSorted((a, b) => b.number - a.number)
    .map((other) => ({ attempt: other.number, status: runStatus(other), failure: lineFor(failureOf(run, other)) }));
  const failedBefore = others.find((other) => other.failure !== null && other.attempt < attempt.number)?.attempt;

  return Object.assign(row, {
    summary: summaryOf({
      row,
      failure,
      active,
      waits,
      silentSince: lost ? lastHeartbeatAt : null,
      endMessage: lineOf(attempt.finish?.message),
    }),
    failureReason: failure ? reasonOf(failure, nameOf) : null,
    unknown: unknownFacts({ run, attempt, steps, failure, waits, nameOf, now: now() }, sourceLimits),
    history: null,
    rerun: null,
    ...(conditions.length > 0 && { conditions }),
    ...(lastHeartbeatAt && { lastHeartbeatAt }),
    activeElements: active,
    waitingOn: waits,
    steps: rows,
    stepCounts,
    ...(others.length > 0 && { otherAttempts: others }),
    parameters,
    context,
    labels,
    url,
    definitionVersion: attempt.executed?.plan,
    definitionOutdated: undefined,
    next: nextCalls({ run, attempt, failure, failedBefore, entity: target, caller }),
  });
}

/** Adds what other runs tell of this one, and gives its last success. */
async function addPast(
  diagnosis: Diagnosis,
  side: Side,
  failure: Failure | undefined,
  caller: Caller,
  services: RunServices,
): Promise<Side | undefined> {
  const { run, attempt } = side;
  const { finish } = attempt;
  if (!finish || finish.status === 'Completed') return undefined;
  // The run was read from the log, which may be ahead of the index.
  await services.follower.catchUp();
  // What it says of an ending that has been taken back meanwhile would not fit the rest.
  if (attempt.finish?.status !== finish.status) return undefined;
  const id = services.index.rowOf(run.uuid, attempt);
  if (id === undefined) throw justExpired();
  const lineage = lineageOf(services.index, id);
  const { lastSuccess, laterSuccess } = lineage;
  diagnosis.rerun = rerunOf(
    side,
    lineage,
    laterSuccess === undefined ? null : markOf(services, laterSuccess),
    failure?.category,
  );
  if (!failure) return undefined;
  diagnosis.history = historyOf(id, lineage, caller, services);
  const { words, columns } = services.index.table;
  if (services.expired.hasAnyOf(words.scope.words[columns.scope[id]!]!))
    diagnosis.unknown.push({ fact: 'earlierRuns', reason: EARLIER_RUNS_EXPIRED });
  if (lastSuccess === undefined) return undefined;
  const baseline = await sideAt(services, lastSuccess);
  diagnosis.history.lastSuccess!.differs = inputDifferences(baseline, side, services);
  const compare = {
    tool: 'compare_process_runs',
    arguments: { run_uuid: run.uuid, attempt: attempt.number },
    why: 'All that differs from the last success.',
  };
  diagnosis.next.push(...callable([compare], caller));
  return baseline;
}

async function withEvidence(
  diagnosis: Diagnosis,
  { run, attempt }: Side,
  failure: Failure | undefined,
  baseline: Side | undefined,
  services: RunServices,
  logOf: Past['logOf'] = (stream) => services.logs.load(stream),
): Promise<Diagnosis> {
  const { stream, step } = failure?.culprit?.log ?? {};
  if (stream === undefined || !diagnosis.failureReason || run.removed?.logs.has(stream)) return diagnosis;

  const log = await logOf(stream);
  const passing = baseline && baselineLogOf(baseline, { run, attempt }, step!);
  const familiar = passing === undefined ? undefined : await services.logs.shapesOf(passing);
  const { evidence, tail } = await services.logs.read(log, new Redactor(services.runs.secretsOf(run)), familiar);
  Object.assign(diagnosis.failureReason, {
    causeLine: quotedLine(evidence, failure!.message),
    evidence,
    logTail: tail,
  });
  const missing = missingBytes(log);
  if (missing > 0 || tail.length === 0) {
    const reason = missing > 0 ? `${missing} bytes of it never arrived.` : 'It is empty.';
    diagnosis.unknown.unshift({ fact: 'log', element: diagnosis.failureReason.element ?? undefined, reason });
  }
  return diagnosis;
}

/** All that is known of one attempt, before it is cut to a budget. */
export async function diagnose(
  run: RunState,
  attempt: Attempt,
  caller: Caller,
  services: RunServices,
): Promise<Diagnosis> {
  const failure = failureOf(run, attempt);
  const diagnosis = fromEvents(run, attempt, failure, caller, services);
  if (!attempt.finish && services.isOutdated(run.uuid)) {
    diagnosis.definitionOutdated = true;
    diagnosis.summary = `${diagnosis.summary.slice(0, -1)}; it runs on an older definition.`;
  }
  const baseline = await addPast(diagnosis, { run, attempt }, failure, caller, services);
  return withEvidence(diagnosis, { run, attempt }, failure, baseline, services);
}

/**
 * The same for a run as it stood. Other runs are known only as of now, so `history` and `rerun` are given just where
 * the attempt had already ended as it stands in `present`.
 */
export async function diagnoseAsOf(
  { run, time, byTime, logOf }: Past,
  attempt: Attempt,
  present: RunState,
  caller: Caller,
  services: RunServices,
): Promise<Diagnosis> {
  const failure = failureOf(run, attempt);
  const diagnosis = fromEvents(run, attempt, failure, caller, { ...services, now: () => time });
  const baseline = await addPast(diagnosis, { run, attempt }, failure, caller, services);
  const ended = present.attempts.get(attempt.number)!;
  if (ended.finish?.at !== attempt.finish?.at || failureOf(present, ended)?.fingerprint !== failure?.fingerprint)
    Object.assign(diagnosis, { history: null, rerun: null });
  if (byTime) diagnosis.asOf = isoTime(time);
  diagnosis.next = [{ tool: 'get_process_run', arguments: { run_uuid: run.uuid }, why: 'How it stands now.' }];
  return withEvidence(diagnosis, { run, attempt }, failure, baseline, services, logOf);
}
