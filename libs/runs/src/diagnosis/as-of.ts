import { Redactor } from '#evidence/redactor';
import { isoTime } from '#operations/duration';
import { invalid } from '#operations/refusal';
import { instantOf, zoneNamed } from '#operations/window';
import type { Piece, StepLog } from '../logs/step-log.js';
import type { RunServices } from '../run-services.js';
import { culpritOf } from '../state/failure.js';
import type { RunState } from '../state/run-state.js';

/** A run as it stood. */
export interface Past {
  run: RunState;
  /** What the clock said. */
  time: number;
  /** Whether that is what was asked for, and not an event's number. */
  byTime: boolean;
  logOf(this: void, stream: string): Promise<StepLog>;
}

type Has = (piece: Piece) => boolean;

async function atEvent(run: RunState, number: number, { runs }: RunServices): Promise<[RunState, number, Has]> {
  if (number < 1 || number > run.revision)
    throw invalid(
      `The run has no event ${number}.`,
      `Its events are numbered up to ${run.revision}; get_run_events lists them.`,
    );
  const past = await runs.past(run, ({ revision }) => revision <= number);
  // The engine's logs, and older ones, do not say which event they came after.
  const has: Has = ({ after, at }) =>
    after === undefined ? number === run.revision || at <= past.changedAt : after <= number;
  return [past, past.changedAt, has];
}

async function atTime(run: RunState, asOf: string, { runs, now }: RunServices): Promise<[RunState, number, Has]> {
  const time = instantOf(
    'asOf',
    asOf,
    zoneNamed('UTC'),
    "Use a time such as 2026-05-25T09:30:00Z, or an event's number.",
  );
  if (time > now()) throw invalid(`asOf ${isoTime(time)} is in the future.`, 'Leave it out for the present.');
  return [await runs.past(run, ({ data }) => data.at <= time), time, ({ at }) => at <= time];
}

/** `asOf` is an ISO time, by the events' own times, or the number of the last event to count. */
export async function pastOf(run: RunState, asOf: string, services: RunServices): Promise<Past> {
  const { logs, runs } = services;
  const byTime = !/^\s*-?\d{1,7}\s*$/.test(asOf);
  const [past, time, has] = await (byTime ? atTime(run, asOf, services) : atEvent(run, Number(asOf), services));
  const logOf = (stream: string): Promise<StepLog> => logs.part(stream, has);
  // What a log says is kept for its whole text only, so it is read again where some came later.
  for (const attempt of past.attempts.values()) {
    const stream = culpritOf(past, attempt)?.log?.stream;
    if (stream === undefined) continue;
    const [log, known] = [await logOf(stream), run.findings.get(stream)];
    if (known && log.revision === (await logs.load(stream)).revision) past.findings.set(stream, known);
    else {
      const { message, category } = await logs.read(log, new Redactor(runs.secretsOf(run)));
      past.findings.set(stream, { log: stream, logRevision: log.revision, message, category });
    }
  }
  return { run: past, time, byTime, logOf };
}
