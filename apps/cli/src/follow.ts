import { setTimeout as sleep } from 'node:timers/promises';
import type { Page } from '#operations/paging';
import { Refusal } from '#operations/refusal';
import type { Standing } from '#runs/diagnosis/standing';
import type { Approvers } from '#runs/engine-events';
import { ROOMY, callsOver, connect } from './connect.js';
import type { Call } from './connect.js';
import type { Settings } from './settings.js';
import { stopSignal } from './stop-signal.js';
import { note, numbered, paint, paintStatus, print, printJson } from './terminal.js';

const RECONNECT_TRIES = 60;
const SLOW_CLOSE_MS = 3000;
const EVENTS_PER_PAUSE_MS = 20;
const MAX_PAUSE_MS = 1000;

interface Shown {
  type: string;
  at: string;
  runAttempt?: number;
  step?: string;
  status?: string;
  message?: string;
  nextAt?: string;
  leaseSeconds?: number;
  facts?: {
    by?: string;
    decision?: string;
    outcome?: string;
    until?: string;
    question?: string;
    answers?: string[];
    approvers?: Approvers;
  };
}

function lineFor(
  { type, step, status = '', message, nextAt, leaseSeconds, facts = {} }: Shown,
  run: string,
): string | undefined {
  const { users = [], teams = [] } = facts.approvers ?? {};
  const from = users.length + teams.length > 0 ? ` from ${[...users, ...teams].join(', ')}` : '';
  const texts: Record<string, string | undefined> = {
    StepStarted: leaseSeconds ? paint('dim', 'started') : undefined,
    StepFinished: `${paintStatus(status)}${message ? `: ${message.split('\n')[0]}` : ''}`,
    RetryScheduled: `retries at ${nextAt}`,
    TimerSet: `waits until ${facts.until}`,
    ApprovalRequested: `awaits approval${from}: runlens decide ${run} approve`,
    ApprovalGiven: `approved by ${facts.by}`,
    DecisionRequested: `${facts.question ?? 'awaits a decision'}${from}: runlens decide ${run} ${facts.answers?.join('|')}`,
    DecisionMade: `${facts.by} chose ${facts.decision}`,
    StepInDoubt: `is in doubt. ${message} Find out, then: runlens control ${run} settle applied|notApplied|failed`,
    StepSettled: `${facts.by} settled it as ${facts.outcome}`,
    RunPaused: `paused by ${facts.by}`,
    RunResumed: `resumed by ${facts.by}`,
    RunEnding: message,
  };
  return texts[type] && [step, texts[type]].filter(Boolean).join('  ');
}

/** A run outlives a restart of its server, so its follower does too. */
function patiently(call: Call, signal: AbortSignal): Call {
  return async <Answer>(tool: string, args: object) => {
    for (let tries = 1; ; tries++) {
      try {
        return await call<Answer>(tool, args);
      } catch (error) {
        if (!(error instanceof Refusal) || error.status < 502 || tries === RECONNECT_TRIES) throw error;
        await sleep(1000, undefined, { signal });
      }
    }
  };
}

export async function watch(
  call: Call,
  { uuid = '', attempt = 1 }: Partial<Standing>,
  show: (line: string) => void,
  signal: AbortSignal,
): Promise<Standing> {
  const time = new Intl.DateTimeFormat('sv-SE', { timeStyle: 'medium' });
  for (let seen = 0, afterEvent = 0; ; signal.throwIfAborted()) {
    const standing = await call<Standing>('wait_process_run', { run_uuid: uuid, afterEvent });
    // Event numbers skip abandoned starts, so they cannot serve as offsets.
    for (let more = standing.lastEvent > afterEvent; more;) {
      const { items, hasMore } = await call<Page<Shown>>('get_run_events', {
        run_uuid: uuid,
        offset: seen,
        limit: 500,
        ...ROOMY,
      });
      seen += items.length;
      more = hasMore;
      for (const event of items) {
        const line = (event.runAttempt ?? 1) >= attempt && lineFor(event, uuid.slice(0, 8));
        if (line) show(`${paint('dim', time.format(new Date(event.at)))}  ${line}`);
      }
    }
    if (standing.ended) return standing;
    afterEvent = standing.lastEvent;
    // Each look goes over all the steps, so looking at every event would make a long run quadratic.
    await sleep(Math.min(MAX_PAUSE_MS, seen / EVENTS_PER_PAUSE_MS), undefined, { signal });
  }
}

/** Shows a run until it ends, as the folder's worker if it has no other. It gives 0 only for a run that completed. */
export async function follow(
  settings: Settings,
  json: boolean | undefined,
  begin: (call: Call) => Promise<Partial<Standing>>,
): Promise<number> {
  const connection = connect(settings, undefined, 'worker');
  const interrupt = new AbortController();
  const stopped = stopSignal().then(() => interrupt.abort());
  try {
    const run = await begin(callsOver(connection));
    const show = json ? note : print;
    show(`Run ${run.uuid}`);
    const end = await Promise.race([
      watch(patiently(callsOver(connection), interrupt.signal), run, show, interrupt.signal),
      stopped,
    ]);
    if (!end)
      note(
        `The run is not stopped, and goes on with the next worker. To stop it: runlens control ${run.uuid?.slice(0, 8)} stop`,
      );
    else if (json) printJson(end);
    else
      print(
        paint('bold', end.summary ?? ''),
        ...numbered(end.failureReason?.evidence ?? [], end.failureReason?.message),
      );
    return end?.status === 'Completed' ? 0 : 1;
  } finally {
    // It may be doing the work of other runs too.
    const notice = setTimeout(note, SLOW_CLOSE_MS, 'Waiting for the effects that this process has under way.').unref();
    await Promise.race([connection.close(Infinity), stopped.then(() => connection.close())]);
    clearTimeout(notice);
  }
}
