import { Draft } from '#catalog/catalog';
import type { Catalog } from '#catalog/catalog';
import { eachPaced, pacer } from '#event-log/pace';
import type { Pace } from '#event-log/pace';
import type { Caller } from '#operations/caller';
import { Required } from '#operations/fields';
import type { Shape } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { forbidden, quote } from '#operations/refusal';
import type { Description } from '../events.js';
import type { RunServices } from '../run-services.js';
import { describe } from '../state/run-state.js';
import type { RunState } from '../state/run-state.js';
import { EVENT_TYPES } from './check-event.js';
import type { CheckedEvent } from './check-event.js';
import { atLine, readBatch } from './read-batch.js';
import type { Line } from './read-batch.js';
import { COMMIT_EVENTS, runUuidFor } from './recorder.js';
import type { Report } from './recorder.js';
import { subjectOf } from './subjects.js';
import type { Subject } from './subjects.js';

export interface ReportAnswer {
  runs: Record<string, string>;
  accepted: number;
  duplicates: number;
}

const eventList: Shape = {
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
  @Required(eventList) body!: string | unknown[];
}

/** The events of one run in a request. */
interface Reported {
  key: string;
  uuid: string;
  first: Line;
  events: CheckedEvent[];
}

function subjectAt({ number, event }: Line, draft: Draft, caller: Caller): Subject {
  return atLine(number, () => subjectOf(event as Description, draft, caller));
}

/** What each start or description is of. Each pair of process and entity is looked up once, at its first line. */
async function subjectsOf(lines: Line[], caller: Caller, catalog: Catalog, pace: Pace): Promise<Report['subjects']> {
  const named = new Map<string, { line: Line; subject: Subject }>();
  const subjects = new Map<CheckedEvent, Subject>();
  await eachPaced(lines, pace, (line) => {
    const { event } = line;
    if (event.type !== 'RunStarted' && event.type !== 'RunDescribed') return;
    const key = JSON.stringify([event.process, event.entity]);
    if (!named.has(key)) named.set(key, { line, subject: {} });
    subjects.set(event, named.get(key)!.subject);
  });
  // Most batches name nothing new, and need not queue for the catalog.
  const trial = new Draft(catalog);
  await eachPaced(named.values(), pace, ({ line, subject }) => {
    if (trial.changes.size === 0) Object.assign(subject, subjectAt(line, trial, caller));
  });
  if (trial.changes.size > 0)
    await catalog.change((draft) => {
      for (const { line, subject } of named.values()) Object.assign(subject, subjectAt(line, draft, caller));
    });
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

/** Groups of runs that each make one commit. */
function* commitsOf(reports: Iterable<Reported>): Generator<Reported[]> {
  let [group, size] = [[] as Reported[], 0];
  for (const report of reports) {
    group.push(report);
    if ((size += report.events.length) < COMMIT_EVENTS) continue;
    yield group;
    [group, size] = [[], 0];
  }
  if (group.length > 0) yield group;
}

/** All that can be refused is checked before the first event is stored. */
export async function recordLines(
  batch: Iterable<Line>,
  caller: Caller,
  services: RunServices,
  { via, imported }: Pick<Report, 'via' | 'imported'>,
): Promise<ReportAnswer> {
  const { catalog, recorder, follower } = services;
  const pace = pacer();
  // No user's slug has a space, so no report reaches an imported recording.
  const owner = imported ? `${caller.user} imported` : caller.user;
  const lines: Line[] = [];
  const reports = new Map<string, Reported>();
  await eachPaced(batch, pace, (line) => {
    const { event } = line;
    lines.push(line);
    if (!reports.get(event.run)?.events.push(event))
      reports.set(event.run, { key: event.run, uuid: runUuidFor(owner, event.run), first: line, events: [event] });
  });
  await pace();

  if (!caller.rights.can('report:runs'))
    for (const group of commitsOf(reports.values())) {
      const known = await Promise.all(group.map(({ uuid }) => services.runs.load(uuid)));
      for (const [i, { first }] of group.entries()) checkScope(known[i]!, first, caller, services);
      await pace();
    }
  const subjects = await subjectsOf(lines, caller, catalog, pace);

  // A key may be __proto__.
  const runs = Object.create(null) as ReportAnswer['runs'];
  let accepted = 0;
  for (const group of commitsOf(reports.values())) {
    for (const { key, uuid } of group) runs[key] = uuid;
    const own = group.map(({ uuid, key, events }) => ({
      uuid,
      key,
      sender: caller.user,
      via,
      imported,
      events,
      subjects,
    }));
    accepted += await recorder.recordAll(own, pace).finally(() => pace().then(() => follower.catchUp()));
  }
  return {
    runs: Object.setPrototypeOf(runs, Object.prototype) as typeof runs,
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
