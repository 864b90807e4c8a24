import type { EventLog, StoredEvent } from '#event-log/event-log';
import { allOf } from '#event-log/write-queue';
import { canonicalJson } from '#operations/json';
import { AGENT_STREAM } from '../engine-events.js';
import type { StartFacts } from '../engine-events.js';
import { FINDING_STREAM, RUN_STREAM } from '../events.js';
import type { Finding } from '../events.js';
import type { LogStore } from '../logs/log-store.js';
import { LOGS_REMOVED, RUN_EXPIRED, isPurge, logStreamsIn } from './markers.js';
import { asRemoved } from './purged-form.js';

/** Takes out of the log what the run's last marker calls for. It can be done twice, and needs the recorder's turn. */
export async function carryOutMarkers(uuid: string, log: EventLog, logs: LogStore): Promise<void> {
  const events = await log.read(RUN_STREAM + uuid);
  const last = events.findLastIndex(({ type }) => type === LOGS_REMOVED || type === RUN_EXPIRED);
  if (last < 0) return;
  const streams = logStreamsIn(uuid, events.slice(0, last));
  const { type, revision } = events[last]!;
  const isWhole = type === RUN_EXPIRED;
  await allOf([...streams, ...(isWhole && last > 0 ? [FINDING_STREAM + uuid] : [])].map((own) => log.delete(own)));
  logs.forget([uuid]);
  const hadAgents = events.slice(0, last).some(({ data }) => (data as Partial<StartFacts>).providers);
  if (hadAgents && (isWhole || isPurge(events[last]!))) await log.delete(AGENT_STREAM + uuid);
  // The run's events go last: only they say which logs it had.
  if (isWhole) await log.delete(RUN_STREAM + uuid, revision);
  else if (isPurge(events[last]!)) await removeCopies(log, uuid, events, new Set(streams));
}

async function removeCopies(log: EventLog, uuid: string, events: StoredEvent[], streams: Set<string>): Promise<void> {
  const stored = new Map(events.map(({ revision, data }) => [revision, canonicalJson(data)]));
  const findings = (await log.read(FINDING_STREAM + uuid)) as StoredEvent<Finding>[];
  await allOf([
    ...asRemoved(events)
      .filter(({ revision, data }) => canonicalJson(data) !== stored.get(revision))
      .map(({ stream, revision, data }) => log.rewrite(stream, revision, data)),
    ...findings
      .filter(({ data }) => streams.has(data.log))
      .map(({ stream, revision, data }) =>
        log.rewrite(stream, revision, { ...data, message: null, category: 'unknown' }),
      ),
  ]);
}
