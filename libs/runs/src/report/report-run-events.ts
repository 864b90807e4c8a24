import { Draft } from '#catalog/catalog';
import { allOf } from '#event-log/write-queue';
import type { Caller } from '#operations/caller';
import { Required } from '#operations/fields';
import type { Shape } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { forbidden, quote } from '#operations/refusal';
import type { RunServices } from '../run-services.js';
import { describe } from '../state/run-state.js';
import type { RunState } from '../state/run-state.js';
import { EVENT_TYPES } from './check-event.js';
import type { CheckedEvent } from './check-event.js';
import { atLine, readBatch } from './read-batch.js';
import type { Line } from './read-batch.js';
import { runUuidFor } from './recorder.js';
import type { Report } from './recorder.js';
import { subjectOf } from './subjects.js';
import type { Subject } from './subjects.js';

/** A run takes kilobytes while it is being recorded, and one request can name 200,000. */
const RUNS_AT_ONCE = 2000;

export interface ReportAnswer {
  runs: Record<string, string>;
  accepted: number;
  duplicates: number;
}

const events: Shape = {
  schema: {
    type: 'array',
    items: {
      type: 'object',
      properties: {
        run: { type: 'string', description: 'Your own key for the run.' },
        type: { type: 'string', enum: EVENT_TYPES },
        at: { type: 'string', description: 'ISO time with its offset.' },
      },
      required: ['run', 'type', 'at'],
      additionalProperties: true,
    },
  },
  expected: 'an array of events, or NDJSON',
  accepts: (value) => typeof value === 'string' || Array.isArray(value),
  normalise: (value) => (typeof value === 'object' && !Array.isArray(value) ? [value] : value),
};

class ReportInput {
  @Required(events) body!: string | unknown[];
}

function subjectsOf(lines: Line[], draft: Draft, caller: Caller): Map<CheckedEvent, Subject> {
  const subjects = new Map<CheckedEvent, Subject>();
  const seen = new Map<string, Subject>();
  for (const { number, event } of lines) {
    if (event.type !== 'RunStarted' && event.type !== 'RunDescribed') continue;
    const key = JSON.stringify([event.process, event.entity]);
    if (!seen.has(key))
      seen.set(
        key,
        atLine(number, () => subjectOf(event, draft, caller)),
      );
    subjects.set(event, seen.get(key)!);
  }
  return subjects;
}

/** A scoped reporter's own run may have left its scope since it started. */
function checkScope(run: RunState, { number, event }: Line, caller: Caller, { catalog }: RunServices): void {
  const { entity } = describe(run);
  if (entity === undefined || caller.rights.can('report:runs', catalog.of('Entity').withUuid(entity))) return;
  atLine(number, () => {
    throw forbidden('report:runs', `Reporting on the run ${quote(event.run)}`);
  });
}

/** `via` is the address of the source that the events come through, if they do. */
export function reportEvents(
  body: string | unknown[],
  caller: Caller,
  services: RunServices,
  via?: string,
): Promise<ReportAnswer> {
  return recordLines(readBatch(body, caller.user), caller, services, { via });
}

export async function recordLines(
  lines: Line[],
  caller: Caller,
  services: RunServices,
  origin: Pick<Report, 'via' | 'imported'>,
): Promise<ReportAnswer> {
  const { catalog, recorder, follower } = services;
  // No user's slug has a space, so no report reaches an imported recording.
  const owner = origin.imported ? `${caller.user} imported` : caller.user;
  const byRun = new Map<string, Line[]>();
  for (const line of lines) if (!byRun.get(line.event.run)?.push(line)) byRun.set(line.event.run, [line]);
  const reports = [...byRun].map(([key, own]) => ({ key, own, uuid: runUuidFor(owner, key) }));

  if (!caller.rights.can('report:runs')) {
    const known = await Promise.all(reports.map(({ uuid }) => services.runs.load(uuid)));
    for (const [i, { own }] of reports.entries()) checkScope(known[i]!, own[0]!, caller, services);
  }
  // Most batches name nothing new, and need not queue for the catalog.
  const trial = new Draft(catalog);
  let subjects = subjectsOf(lines, trial, caller);
  if (trial.changes.size > 0) subjects = await catalog.change((draft) => subjectsOf(lines, draft, caller));

  let accepted = 0;
  for (let from = 0; from < reports.length; from += RUNS_AT_ONCE) {
    const counts = await allOf(
      reports
        .slice(from, from + RUNS_AT_ONCE)
        .map(({ uuid, key, own }) =>
          recorder.record({
            uuid,
            key,
            sender: caller.user,
            ...origin,
            events: own.map(({ event }) => event),
            subjects,
          }),
        ),
    ).finally(() => follower.catchUp());
    accepted += counts.reduce((sum, count) => sum + count, 0);
  }
  return {
    runs: Object.fromEntries(reports.map(({ key, uuid }) => [key, uuid])),
    accepted,
    duplicates: lines.length - accepted,
  };
}

export const reportRunEvents: Operation<ReportInput, RunServices> = {
  name: 'report_run_events',
  description:
    'Record runs of another system. Order and repeats do not matter. RunStarted takes process and entity; StepStarted, step; LogAppended, step and text; StepFinished, step, status and message; RunFinished, status.',
  kind: 'write',
  idempotent: true,
  collection: 'operate',
  permission: 'report:runs',
  unshown: ['body'],
  route: { method: 'POST', path: '/run-events', textBody: true },
  input: ReportInput,
  handle: ({ body }, caller, services) => reportEvents(body, caller, services),
};
