import type { Caller, Target } from '#operations/caller';
import { isoTime } from '#operations/duration';
import type { JsonObject } from '#operations/json';
import { refusalToDecide } from '../control/deciders.js';
import { allowedControls } from '../control/transitions.js';
import type { Control } from '../control/transitions.js';
import { purgeOf } from '../retention/evolve-removed.js';
import type { Ask } from '../state/executed.js';
import type { Failure } from '../state/failure.js';
import { runStatus } from '../state/progress.js';
import type { Attempt, RunState } from '../state/run-state.js';

const LISTED_ANSWERS = 8;

export interface NextCall {
  tool: string;
  arguments: JsonObject;
  why: string;
}

export interface Outlook {
  run: RunState;
  attempt: Attempt;
  failure: Failure | undefined;
  /** The latest earlier attempt that failed. */
  failedBefore: number | undefined;
  entity: Target | undefined;
  caller: Caller;
}

const WHY: Record<Exclude<Control, 'settle'>, string> = {
  pause: 'Start no further step.',
  resume: 'Go on.',
  stop: 'End the run.',
  retry: 'Go on from the step that failed or was cut off.',
  restart: 'Do every step again, side effects included.',
};

const SETTLE_WHY = {
  applied: 'If you find that the effect took place. Add body.response if the step stores a part of the answer.',
  notApplied: 'If you find that it did not: it is sent again.',
  failed: 'To fail the step without sending it again.',
};

/** Those of the calls that the caller's token or connection has the collection for. */
export function callable(calls: NextCall[], { tools }: Caller): NextCall[] {
  return calls.filter(({ tool }) => tools.has(tool));
}

function answersTo(element: string, ask: Ask, caller: Caller): [tool: string, body: JsonObject, why: string][] {
  const since = isoTime(ask.at);
  if (ask.kind === 'settlement') {
    return Object.entries(SETTLE_WHY).map(([outcome, why]) => [
      'control_process_run',
      { action: 'settle', element, since, outcome },
      why,
    ]);
  }
  if (refusalToDecide(ask.approvers, ask.kind === 'approval' ? ask.approvedBy : [], caller)) return [];
  const answers = ask.kind === 'approval' ? ['approve', 'reject'] : ask.answers.slice(0, LISTED_ANSWERS);
  return answers.map((decision) => [
    'decide_approval',
    { element, since, decision },
    `You may answer this ${ask.kind}.`,
  ]);
}

type Standpoint = Pick<Outlook, 'run' | 'attempt' | 'entity' | 'caller'>;

function mayControl({ run, attempt: { executed, finish, number }, entity, caller }: Standpoint): boolean {
  const isEnding = executed?.ending && !finish;
  if (!executed || run.imported || isEnding || number < run.latestAttempt) return false;
  return caller.rights.can('control:processes', entity);
}

/** The ids of the steps for which `next` offers this caller an answer. */
export function answerableBy(standpoint: Standpoint): string[] {
  const { attempt, caller } = standpoint;
  const asks = mayControl(standpoint) ? [...attempt.executed!.asks] : [];
  return asks
    .filter(([step, ask]) => answersTo(step, ask, caller).some(([tool]) => caller.tools.has(tool)))
    .map(([step]) => step);
}

function controlCalls(outlook: Outlook): NextCall[] {
  if (!mayControl(outlook)) return [];
  const { run, attempt, caller } = outlook;
  const asks = [...attempt.executed!.asks];
  const status = runStatus(attempt);
  const controls = (allowedControls({ status, inDoubt: false }) as (keyof typeof WHY)[]).filter(
    (action) => action !== 'retry' || !purgeOf(run, attempt.number),
  );
  return [
    ...asks.flatMap(([element, ask]) => answersTo(element, ask, caller)),
    ...(status === 'Completed' ? [] : controls).map(
      (action) => ['control_process_run', { action }, WHY[action]] as const,
    ),
  ].map(([tool, body, why]) => ({ tool, arguments: { run_uuid: run.uuid, body }, why }));
}

/** Built from ids, definitions and fixed words alone: text from a run never becomes part of a call. */
export function nextCalls(outlook: Outlook): NextCall[] {
  const { run, attempt, failure, failedBefore } = outlook;
  const self = { run_uuid: run.uuid, ...(attempt.number < run.latestAttempt && { attempt: attempt.number }) };
  const { executed, finish } = attempt;
  const calls = [
    failure?.culprit?.log &&
      !run.removed?.logs.has(failure.culprit.log.stream) && {
        tool: 'get_run_log',
        arguments: { ...self, tail: 200 },
        why: "More of the failed step's log.",
      },
    failure && {
      tool: 'list_process_runs',
      arguments: { body: { failure: failure.fingerprint, anyAttempt: true } },
      why: 'Runs that failed the same way.',
    },
    failedBefore && {
      tool: 'get_process_run',
      arguments: { run_uuid: run.uuid, attempt: failedBefore },
      why: 'An earlier attempt failed.',
    },
    !finish &&
      !executed && {
        tool: 'get_run_events',
        arguments: { run_uuid: run.uuid },
        why: 'All that has been reported so far.',
      },
    !finish &&
      executed &&
      !executed.paused && {
        tool: 'wait_process_run',
        arguments: { run_uuid: run.uuid, ...(executed.asks.size > 0 && { afterEvent: run.revision }) },
        why: executed.asks.size > 0 ? 'Wait for someone to answer.' : 'Wait until it ends or needs a person.',
      },
  ];
  return callable([...calls.filter((call) => typeof call === 'object'), ...controlCalls(outlook)], outlook.caller);
}
