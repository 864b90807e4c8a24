import { v5 as uuidV5 } from 'uuid';
import type { EventLog, NewEvent } from '#event-log/event-log';
import type { Sealer } from '#event-log/sealer';
import { WriteQueue, allOf } from '#event-log/write-queue';
import { Redactor, secretsIn } from '#evidence/redactor';
import { FINDING_STREAM, RUN_STREAM } from '../events.js';
import type { Finding, LogBody, RunEvent } from '../events.js';
import type { LogStore } from '../logs/log-store.js';
import type { Chunk } from '../logs/place-chunks.js';
import { logStreamOf } from '../logs/step-log.js';
import { admitted, withoutPurged } from '../retention/admit-events.js';
import { carryOutMarkers } from '../retention/carry-out-markers.js';
import { isExpired } from '../retention/evolve-removed.js';
import { culpritOf } from '../state/failure.js';
import { reportedAttempt } from '../state/run-state.js';
import type { RunState } from '../state/run-state.js';
import type { RunStore } from '../state/run-store.js';
import type { CheckedEvent } from './check-event.js';
import { digest, stepFieldsOf, storedForm } from './stored-form.js';
import type { Subject } from './subjects.js';

const UUID_NAMESPACE = Buffer.from('0b8e6d52c1f74a39a6d47e15c9b2f083', 'hex');

/** A key belongs to its sender, so nobody else's events can reach the run. */
export function runUuidFor(sender: string, key: string): string {
  return uuidV5(Buffer.from(JSON.stringify([sender, key])), UUID_NAMESPACE);
}

export interface Report {
  uuid: string;
  sender: string;
  key: string;
  via?: string;
  imported?: true;
  events: CheckedEvent[];
  subjects: ReadonlyMap<CheckedEvent, Subject>;
}

type LogEvent = CheckedEvent & LogBody;

function secretsOfEvent(event: CheckedEvent): string[] {
  if (event.type !== 'RunStarted' && event.type !== 'RunDescribed') return [];
  return secretsIn([event.parameters, event.context, event.labels]);
}

/** Stores what is new among one run's reported events. */
export class Recorder {
  // Loading a run or a log always reads up to the log's head, so a conflict needs nothing refreshed.
  private readonly queue = new WriteQueue(() => undefined);

  constructor(
    private readonly log: EventLog,
    private readonly runs: RunStore,
    private readonly logs: LogStore,
    private readonly sealer: Sealer,
    private readonly isShared: boolean,
  ) {}

  /** Resolves, once they are durable, with how many of the events were new. */
  record(report: Report): Promise<number> {
    // What a try has stored before it meets a conflict is no longer new to the next.
    let accepted = 0;
    const written = new Set<string>();
    return this.queue.run(report.uuid, async () => {
      const run = await this.runs.load(report.uuid);
      const existed = run.revision > 0;
      const redactor = new Redactor([...this.runs.secretsOf(run), ...report.events.flatMap(secretsOfEvent)]);
      const events = admitted(run, report.events);
      // An expiry that a full disk cut short would later take the new logs with the old.
      if (isExpired(run) && events.length > 0) await carryOutMarkers(run.uuid, this.log, this.logs);
      const fresh = withoutPurged(run, this.freshEvents(run, { ...report, events }, redactor));
      const reported = fresh.length;
      const chunks = chunksByStream(run, events, redactor, this.sealer, fresh);
      if (!existed && fresh[0])
        fresh[0].origin = {
          sender: report.sender,
          key: redactor.text(report.key),
          via: report.via,
          imported: report.imported,
        };

      const stored = fresh.map(({ type, ...data }): NewEvent => ({ type, version: 1, data }));
      const revision = run.revision + stored.length;
      const appended = stored.length > 0 ? this.log.append(RUN_STREAM + run.uuid, run.revision, stored) : undefined;
      const own = Promise.resolve(appended).then(() => (accepted += reported));
      // Another node's removal finds logs by the run's events, so none may be stored before the event that names it.
      if (this.isShared) await own;
      await allOf([
        own,
        ...[...chunks].map(([stream, list]) => {
          written.add(stream);
          return this.logs.append(stream, list, redactor, revision).then((count) => (accepted += count));
        }),
      ]);
      // Done for repeats too: the first sending may have been cut off between the log and its finding.
      if (existed || chunks.size > 0)
        for (const stream of await this.noteFindings(run.uuid, redactor)) written.add(stream);
      if (this.isShared && written.size > 0) await this.removeIfLate(run.uuid, [...written]);
      return accepted;
    });
  }

  /** Another node's removal may have passed these logs just before they, or their findings, were stored. */
  private async removeIfLate(uuid: string, streams: string[]): Promise<void> {
    const run = await this.runs.load(uuid);
    if (isExpired(run)) await allOf([...streams, FINDING_STREAM + uuid].map((stream) => this.log.delete(stream)));
    else if (!streams.some((stream) => run.removed?.logs.has(stream))) return;
    await carryOutMarkers(uuid, this.log, this.logs);
  }

  private freshEvents(run: RunState, { events, subjects }: Report, redactor: Redactor): RunEvent[] {
    const fresh = new Map<string, RunEvent>();
    for (const event of events) {
      if (event.type === 'LogAppended') continue;
      const stored = storedForm(event, redactor, subjects.get(event));
      if (run.identities.has(stored.identity) || fresh.has(stored.identity)) continue;
      const secrets = secretsOfEvent(event);
      if (secrets.length > 0) stored.sealed = this.sealer.sealJson(secrets);
      fresh.set(stored.identity, stored);
    }
    return [...fresh.values()];
  }

  /** Notes what a failed step's log says, before its outcome is stored. */
  async noteFinding(uuid: string, logStream: string, redactor: Redactor): Promise<void> {
    await this.queue.run(uuid, () => this.noteFindings(uuid, redactor, [logStream]));
  }

  /** Does the work while no report of the run is being stored. It is done again if another writer came first. */
  inTurn(uuid: string, work: () => Promise<void>): Promise<void> {
    return this.queue.run(uuid, work);
  }

  /** Gives the logs of which it stored a finding. */
  private async noteFindings(uuid: string, redactor: Redactor, streams?: string[]): Promise<string[]> {
    const run = await this.runs.load(uuid);
    // Both states move on while the log is read, and a reading must neither claim more text nor follow a later one.
    const { findingRevision } = run;
    const findings: NewEvent<Finding>[] = [];
    for (const stream of streams ??
      [...run.attempts.values()].flatMap((attempt) => culpritOf(run, attempt)?.log?.stream ?? [])) {
      if (run.removed?.logs.has(stream)) continue;
      const log = await this.logs.load(stream);
      const [known, logRevision] = [run.findings.get(stream), log.revision];
      if (known?.logRevision === logRevision && redactor.known(known.message ?? '') === (known.message ?? '')) continue;
      const { message, category } = await this.logs.read(log, redactor);
      findings.push({
        type: 'LogRead',
        version: 1,
        data: { log: stream, logRevision, message, category },
      });
    }
    if (findings.length > 0) await this.log.append(FINDING_STREAM + uuid, findingRevision, findings);
    return findings.map(({ data }) => data.log);
  }
}

/** Sorts log text by the try it belongs to, and adds to `fresh` a mark for each log that now starts earlier. */
function chunksByStream(
  run: RunState,
  events: CheckedEvent[],
  redactor: Redactor,
  sealer: Sealer,
  fresh: RunEvent[],
): Map<string, Chunk[]> {
  const tries = new Map<string, LogEvent[]>();
  for (const event of events.filter((item) => item.type === 'LogAppended').toSorted((a, b) => a.at - b.at)) {
    const key = `${event.runAttempt} ${event.attempt} ${event.step}`;
    if (!tries.get(key)?.push(event)) tries.set(key, [event]);
  }
  const chunks = new Map<string, Chunk[]>();
  for (const list of tries.values()) {
    const { at, runAttempt } = list[0]!;
    const fields = stepFieldsOf(list[0]!, redactor);
    const stream = logStreamOf(run.uuid, runAttempt ?? 1, fields.step, fields.attempt ?? 1);
    const known = reportedAttempt(run, runAttempt ?? 1)
      ?.steps.get(fields.step)
      ?.tries.get(fields.attempt ?? 1);
    if (at < (known?.logStartedAt ?? Infinity)) {
      fresh.push({ type: 'LogStarted', ...fields, at, runAttempt, identity: digest(`${stream} ${at}`) });
    }
    chunks.set(stream, [...(chunks.get(stream) ?? []), ...chunksOf(list, sealer)]);
  }
  return chunks;
}

/** With neither id nor offset, equal lines in one request are all kept, and sending that request again adds none. */
function chunksOf(events: LogEvent[], sealer: Sealer): Chunk[] {
  const seen = new Map<string, number>();
  return events.map(({ text, offset, id, at }) => {
    const bytes = Buffer.from(text);
    if (offset !== undefined) return { bytes, offset, at };
    if (id !== undefined) return { bytes, identity: digest(`id ${id}`), at };
    const content = sealer.digest(`${at} ${text}`);
    seen.set(content, (seen.get(content) ?? 0) + 1);
    return { bytes, identity: `${content}${seen.get(content)}`, at };
  });
}
