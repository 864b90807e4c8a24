import { v5 as uuidV5 } from 'uuid';
import type { EventLog, NewEvent } from '#event-log/event-log';
import { allPaced, eachPaced } from '#event-log/pace';
import type { Pace } from '#event-log/pace';
import type { Sealer } from '#event-log/sealer';
import { WriteQueue, allOf } from '#event-log/write-queue';
import { Redactor, secretsIn } from '#evidence/redactor';
import { FINDING_STREAM, RUN_STREAM } from '../events.js';
import type { Finding, RunEvent } from '../events.js';
import type { LogStore } from '../logs/log-store.js';
import type { Chunk } from '../logs/place-chunks.js';
import { admitted, withoutPurged } from '../retention/admit-events.js';
import { carryOutMarkers } from '../retention/carry-out-markers.js';
import { isExpired } from '../retention/evolve-removed.js';
import { culpritOf } from '../state/failure.js';
import type { RunState } from '../state/run-state.js';
import type { RunStore } from '../state/run-store.js';
import type { CheckedEvent } from './check-event.js';
import { chunksByStream } from './log-chunks.js';
import { storedForm } from './stored-form.js';
import type { Subject } from './subjects.js';

/** A commit cannot be paused, so a request with more events than this takes several. */
export const COMMIT_EVENTS = 1500;
const NO_CHUNKS: ReadonlyMap<string, Chunk[]> = new Map();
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

function secretsOfEvent(event: CheckedEvent): string[] {
  if (event.type !== 'RunStarted' && event.type !== 'RunDescribed') return [];
  const { parameters, context, labels } = event;
  return parameters || context || labels ? secretsIn([parameters, context, labels]) : [];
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
  async recordAll(reports: Report[], pace: Pace): Promise<number> {
    // Appends wait until all are begun, and so share a commit. Waiting until all are ready could deadlock two requests.
    const counts = await allPaced(reports, pace, (report, begun) => this.record(report, begun, pace));
    return counts.reduce((sum, count) => sum + count, 0);
  }

  private record(report: Report, begun: Promise<void>, pace: Pace): Promise<number> {
    // What a try has stored before it meets a conflict is no longer new to the next.
    let accepted = 0;
    const written = new Set<string>();
    return this.queue.run(report.uuid, async () => {
      const run = await this.runs.load(report.uuid);
      // The state is shared and may move on during a pause, which the append must then meet as a conflict.
      const head = run.revision;
      const existed = head > 0;
      const redactor = new Redactor([...this.runs.secretsOf(run), ...report.events.flatMap(secretsOfEvent)]);
      const events = admitted(run, report.events);
      // An expiry that a full disk cut short would later take the new logs with the old.
      if (isExpired(run) && events.length > 0) await carryOutMarkers(run.uuid, this.log, this.logs);
      const fresh = withoutPurged(run, await this.freshEvents(run, { ...report, events }, redactor, pace));
      const reported = fresh.length;
      const chunks = events.some(({ type }) => type === 'LogAppended')
        ? await chunksByStream(run, events, redactor, this.sealer, fresh, pace)
        : NO_CHUNKS;
      if (!existed && fresh[0])
        fresh[0].origin = {
          sender: report.sender,
          key: redactor.text(report.key),
          via: report.via,
          imported: report.imported,
        };

      const revision = head + fresh.length;
      await begun;
      let from = 0;
      for (; fresh.length - from > COMMIT_EVENTS; from += COMMIT_EVENTS)
        accepted += await this.appendPart(run.uuid, head, fresh, from, reported);
      const own = this.appendPart(run.uuid, head, fresh, from, reported).then((count) => (accepted += count));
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

  /** Stores one commit's worth of `fresh`, and gives how many of those are among its first `reported`. */
  private async appendPart(
    uuid: string,
    head: number,
    fresh: RunEvent[],
    from: number,
    reported: number,
  ): Promise<number> {
    const stored = fresh
      .slice(from, from + COMMIT_EVENTS)
      .map(({ type, ...data }): NewEvent => ({ type, version: 1, data }));
    if (stored.length > 0) await this.log.append(RUN_STREAM + uuid, head + from, stored);
    return Math.max(0, Math.min(stored.length, reported - from));
  }

  /** Another node's removal may have passed these logs just before they, or their findings, were stored. */
  private async removeIfLate(uuid: string, streams: string[]): Promise<void> {
    const run = await this.runs.load(uuid);
    if (isExpired(run)) await allOf([...streams, FINDING_STREAM + uuid].map((stream) => this.log.delete(stream)));
    else if (!streams.some((stream) => run.removed?.logs.has(stream))) return;
    await carryOutMarkers(uuid, this.log, this.logs);
  }

  private async freshEvents(
    run: RunState,
    { events, subjects }: Report,
    redactor: Redactor,
    pace: Pace,
  ): Promise<RunEvent[]> {
    const fresh = new Map<string, RunEvent>();
    await eachPaced(events, pace, (event) => {
      if (event.type === 'LogAppended') return;
      const stored = storedForm(event, redactor, subjects.get(event));
      if (run.identities.has(stored.identity) || fresh.has(stored.identity)) return;
      const secrets = secretsOfEvent(event);
      if (secrets.length > 0) stored.sealed = this.sealer.sealJson(secrets);
      fresh.set(stored.identity, stored);
    });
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
