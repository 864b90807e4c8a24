import { keyOf } from '#catalog/definitions';
import type { StoredEvent } from '#event-log/event-log';
import { Redactor, secretsIn } from '#evidence/redactor';
import type { Caller } from '#operations/caller';
import { isoTime } from '#operations/duration';
import { Optional, Required, oneOf, text } from '#operations/fields';
import { isObject } from '#operations/json';
import type { JsonObject } from '#operations/json';
import type { Operation } from '#operations/operation';
import { Refusal } from '#operations/refusal';
import { Document } from '#operations/toolbox';
import { RUN_REFERENCE } from '#runs/diagnosis/run-input';
import { PLAN_STREAM, START_ABANDONED, planVersionOf } from '#runs/engine-events';
import { RUN_STREAM } from '#runs/events';
import type { Description, RunEvent } from '#runs/events';
import { logEvents } from '../log-events.js';
import { logStreamOf } from '#runs/logs/step-log';
import { LOGS_REMOVED, RUN_EXPIRED } from '#runs/retention/markers';
import type { RunServices } from '#runs/run-services';
import { culpritOf } from '#runs/state/failure';
import { describe, reportedAttempt } from '#runs/state/run-state';
import type { RunState } from '#runs/state/run-state';
import { findRun } from '#runs/visibility';
import { RECORDING_KEY, RECORDING_TYPE, RECORDING_VERSION } from './recording.js';
import type { RecordedLog, RecordedPlan, RecordingHead, RecordingLine } from './recording.js';

/** Reads that are made together share a round trip to the log. */
const LOGS_AT_ONCE = 20;
const MAX_LOG_BYTES = 100 * 1024 * 1024;
const LOG_CHOICES = ['all', 'failed', 'none'] as const;
type LogChoice = (typeof LOG_CHOICES)[number];

/** They tell of how the run is stored, not of what it did. */
const OF_THE_STORE = new Set([START_ABANDONED, 'LogStarted', LOGS_REMOVED, RUN_EXPIRED]);

const VALUE_FIELDS = new Set(['default', 'with', 'url', 'headers', 'body', 'form', 'command', 'env', 'value']);

class ExportInput {
  @Required(text(), RUN_REFERENCE) run_uuid!: string;
  @Optional(oneOf(LOG_CHOICES), 'With failed, only those that the failure reasons quote.', 'all') logs!: LogChoice;
}

/** Nothing sealed leaves the store, and what was stored before its secret was named is masked now. */
async function eventsOf(
  run: RunState,
  redactor: Redactor,
  caller: Caller,
  { log, catalog }: RunServices,
): Promise<JsonObject[]> {
  const stored = (await log.read(RUN_STREAM + run.uuid, { limit: run.revision })) as StoredEvent<
    RunEvent & Description
  >[];
  // The catalog holds an entity's properties in the clear, but a recording is made to be passed on.
  for (const { data } of stored)
    redactor.learn(secretsIn((data as { entityValues?: JsonObject }).entityValues?.properties));
  return stored
    .filter(({ type }) => !OF_THE_STORE.has(type))
    .map(({ revision: number, type, data: { at, entity: uuid, ...data } }) => {
      const {
        identity: _identity,
        origin: _origin,
        sealed: _sealed,
        hidden: _hidden,
        request: _request,
        ...fields
      } = data as JsonObject;
      const { step, parent, cause, status, plan } = fields;
      const entity = catalog.of('Entity').withUuid(uuid ?? '');
      const shown = entity && caller.rights.can('read', entity) ? keyOf(entity) : undefined;
      // A secret that happens to spell a step's id or a status must not change what the event means.
      return {
        number,
        type,
        at: isoTime(at),
        ...redactor.knownIn(fields),
        step,
        parent,
        cause,
        status,
        plan,
        entity: shown,
      };
    });
}

async function logsOf(
  run: RunState,
  choice: LogChoice,
  redactor: Redactor,
  { logs }: RunServices,
): Promise<RecordedLog[]> {
  const quoted = new Set([...run.attempts.values()].map((attempt) => culpritOf(run, attempt)?.log?.stream));
  const numbers = [...run.attempts.values()].map(({ number, logsOf: own = number }) => own);
  let bytes = 0;
  async function read(stream: string, place: Parameters<typeof logEvents>[0], ended: boolean): Promise<RecordedLog[]> {
    const recorded: RecordedLog[] = [];
    let offset = 0;
    for (const segment of await logs.segments(await logs.load(stream), redactor, ended)) {
      const own = await segment.text();
      for (const { run: _run, type: _type, ...part } of logEvents(place, own, offset))
        recorded.push(part as RecordedLog);
      offset += Buffer.byteLength(own);
      if ((bytes += Buffer.byteLength(own)) > MAX_LOG_BYTES) {
        const message = `Its logs hold more than the ${MAX_LOG_BYTES / 2 ** 20} MB that a recording may.`;
        throw new Refusal(413, 'TOO_LARGE', message, `Set logs to ${choice === 'all' ? 'failed or ' : ''}none.`);
      }
    }
    return recorded;
  }
  const wanted: Parameters<typeof read>[] = [];
  for (const runAttempt of choice === 'none' ? [] : new Set(numbers.toSorted((a, b) => a - b))) {
    const { steps, finish } = reportedAttempt(run, runAttempt)!;
    for (const { id: step, tries, uncounted, title, parent } of steps.values()) {
      for (const { number: attempt, logStartedAt, finish: ended = finish } of tries.values()) {
        const stream = logStreamOf(run.uuid, runAttempt, step, attempt);
        if (logStartedAt === undefined || (choice === 'failed' && !quoted.has(stream))) continue;
        const place = { run: '', runAttempt, step, attempt, uncounted, title, parent, at: isoTime(logStartedAt) };
        wanted.push([stream, place, ended !== undefined]);
      }
    }
  }
  const parts: RecordedLog[][] = [];
  while (wanted.length > 0)
    parts.push(...(await Promise.all(wanted.splice(0, LOGS_AT_ONCE).map((own) => read(...own)))));
  return parts.flat();
}

/** Masks the run's secrets where they are written out as values. Ids, as in a loop's body, and templates keep their meaning. */
function masked(value: unknown, redactor: Redactor, isValue = false, name = ''): unknown {
  if (Array.isArray(value)) return value.map((item) => masked(item, redactor, isValue, name));
  if (isObject(value))
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [
        key,
        masked(item, redactor, isValue || (VALUE_FIELDS.has(key) && !(key === 'body' && value.type === 'loop')), key),
      ]),
    );
  if (!isValue || typeof value !== 'string') return value;
  const start = value.search(/\{[{%]/);
  if (start < 0) return new Redactor(secretsIn(value, name), redactor).known(value);
  const end = Math.max(start, value.lastIndexOf('}'));
  return redactor.known(value.slice(0, start)) + value.slice(start, end) + redactor.known(value.slice(end));
}

/** By the version that the run pinned. Definitions in which something is masked have another. */
async function plansOf(run: RunState, redactor: Redactor, { log }: RunServices): Promise<Map<unknown, RecordedPlan>> {
  const plans = new Map<unknown, RecordedPlan>();
  for (const version of new Set(run.descriptions.flatMap(({ plan }) => plan ?? []))) {
    const [pinned] = await log.read(PLAN_STREAM + version);
    if (!pinned) continue;
    const { process, actions } = masked(pinned.data, redactor) as RecordedPlan;
    plans.set(version, { version: planVersionOf(process, actions), process, actions });
  }
  return plans;
}

export async function recordingTextOf(
  run: RunState,
  choice: LogChoice,
  caller: Caller,
  services: RunServices,
): Promise<string> {
  const { rights } = caller;
  const entity = services.catalog.of('Entity').withUuid(describe(run).entity ?? '');
  const redactor = new Redactor(services.runs.secretsOf(run));
  const events = await eventsOf(run, redactor, caller, services);
  const plans = await plansOf(run, redactor, services);
  // A process's conditions and its actions' requests are not shown to those who may only read its runs.
  const withheld = plans.size > 0 && !rights.can('control:processes', entity) && !rights.can('manage:definitions');
  const omitted = [
    ...(withheld ? ['The definitions: they need control:processes on the entity, or manage:definitions.'] : []),
    ...(run.removed?.logs.size ? ['Logs that have expired or were purged, with the reasons that only they gave.'] : []),
    ...(choice === 'all' ? [] : [`Logs: it was exported with logs set to ${choice}.`]),
  ];
  const head: RecordingHead = {
    runlens: 'recording',
    version: RECORDING_VERSION,
    run: run.imported ? run.key.slice(RECORDING_KEY.length) : run.uuid,
    entityName: entity?.name,
    team: entity?.team,
    purged: run.removed?.purged && true,
    omitted: omitted.length > 0 ? omitted : undefined,
  };
  const lines: RecordingLine[] = [
    head,
    ...(withheld ? [] : [...plans.values()]).map((definitions) => ({ definitions })),
    ...events.map((event) => ({ event: { ...event, plan: plans.get(event.plan)?.version ?? event.plan } })),
    ...(await logsOf(run, choice, redactor, services)).map((log) => ({ log })),
  ];
  return [...lines, { end: lines.length }].map((line) => `${JSON.stringify(line)}\n`).join('');
}

export const exportRun: Operation<ExportInput, RunServices> = {
  name: 'export_run',
  description:
    'One run as a self-contained, redacted NDJSON file, to import, diagnose or replay elsewhere. It is not cut to a size: to read a run, use get_process_run.',
  kind: 'read',
  collection: 'explore',
  route: { method: 'GET', path: '/process-runs/:run_uuid/export', answers: RECORDING_TYPE },
  input: ExportInput,
  async handle({ run_uuid: reference, logs: choice }, caller, services) {
    const run = await findRun(reference, caller, services);
    return new Document(RECORDING_TYPE, await recordingTextOf(run, choice, caller, services));
  },
};
