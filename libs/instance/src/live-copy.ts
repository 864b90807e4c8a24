import { LogWalk, differenceOf } from '#event-log/copy-events';
import type { EventLog, StoredEvent } from '#event-log/event-log';
import type { SqliteLog } from '#event-log/sqlite-log';
import { lastRevision } from '#event-log/stream-end';
import { allOf } from '#event-log/write-queue';
import { FINDING_STREAM, RUN_STREAM } from '#runs/events';
import { LOGS_REMOVED, RUN_EXPIRED, isPurge } from '#runs/retention/markers';
import { LEADER_STREAM } from './leadership.js';

const RUNS_AT_ONCE = 50;
/** A purge also replaces the answers to held calls on its run. */
const CONFIRMATION_STREAM = 'confirmation-';

const logStreamsOf = (uuid: string): string => `log-${uuid}-`;
const isMarker = ({ stream, type }: StoredEvent): boolean =>
  stream.startsWith(RUN_STREAM) && (type === LOGS_REMOVED || type === RUN_EXPIRED);

/**
 * Copies a log that others are writing to, as it is when the copy reaches its end. A follower is not told that events
 * it already has were deleted or replaced. It does get the marker of each removal, which says what to look at again.
 */
export class LiveCopy {
  /** The runs of which the copy may hold something that their markers take out. */
  private readonly removedFrom = new Set<string>();
  private hasPurge = false;

  constructor(
    private readonly from: EventLog,
    private readonly to: SqliteLog,
  ) {}

  async run(onCopied?: (events: number) => void): Promise<void> {
    // The lease is of the nodes that are running now, and would only hold up those of a restored store.
    const walk = new LogWalk(this.from, LEADER_STREAM);
    let count = 0;
    do {
      for await (const batch of walk.batches()) {
        await this.take(batch);
        onCopied?.((count += batch.length));
      }
    } while (!(await this.takeRemovals()));
    if (this.hasPurge) await this.inGroups(this.to.streams(CONFIRMATION_STREAM), (stream) => this.renew(stream));
  }

  private async take(batch: StoredEvent[]): Promise<void> {
    const { to } = this;
    const heads = new Map<string, number>();
    let written = 0;
    for (const [i, { stream, revision }] of batch.entries()) {
      const head = heads.get(stream) ?? (await lastRevision(this.to, stream));
      // The stream has been cut, begun again, or given again. Either way it now starts here.
      if (head > 0 && revision !== head + 1) {
        await to.copyIn(batch.slice(written, i));
        await to.delete(stream);
        written = i;
      }
      heads.set(stream, revision);
    }
    await to.copyIn(batch.slice(written));
    for (const marker of batch.filter(isMarker)) {
      const uuid = marker.stream.slice(RUN_STREAM.length);
      this.hasPurge ||= isPurge(marker);
      if (await this.holdsRemoved(uuid, marker)) this.removedFrom.add(uuid);
    }
  }

  private async holdsRemoved(uuid: string, marker: StoredEvent): Promise<boolean> {
    if (isPurge(marker) || this.to.streams(logStreamsOf(uuid)).length > 0) return true;
    if (marker.type !== RUN_EXPIRED) return false;
    const [first] = await this.to.read(marker.stream, { limit: 1 });
    return first!.revision < marker.revision || (await lastRevision(this.to, FINDING_STREAM + uuid)) > 0;
  }

  /**
   * False if a run has a marker that the copy lacks. A removal that is still under way has its order in the copy, for a
   * restore to finish. A longer copy may hold the end of that order, so every run is looked at again then.
   */
  private async takeRemovals(): Promise<boolean> {
    let isLevel = true;
    await this.inGroups([...this.removedFrom], async (uuid) => {
      // The run is read first, since it is cut last: once it is seen to be, its logs are gone.
      const events = await this.from.read(RUN_STREAM + uuid);
      if ((events.findLast(isMarker)?.revision ?? 0) > (await lastRevision(this.to, RUN_STREAM + uuid))) {
        isLevel = false;
        return;
      }
      await this.renew(RUN_STREAM + uuid, events);
      await this.renew(FINDING_STREAM + uuid);
      // A log is only ever deleted whole, so its first event tells.
      for (const stream of this.to.streams(logStreamsOf(uuid))) {
        const [[kept], [now]] = await Promise.all([
          this.to.read(stream, { limit: 1 }),
          this.from.read(stream, { limit: 1 }),
        ]);
        if (!now || differenceOf(kept!, now)) await this.to.delete(stream);
      }
    });
    return isLevel;
  }

  /** Deletes and replaces what the log has since. It adds nothing, which would be out of order. */
  private async renew(stream: string, known?: StoredEvent[]): Promise<void> {
    const { to } = this;
    const [kept, events] = [await to.read(stream), known ?? (await this.from.read(stream))];
    if (kept.length === 0) return;
    const now = new Map(events.map((event) => [event.revision, event]));
    const left = kept.filter(({ revision, recordedAt }) => now.get(revision)?.recordedAt === recordedAt);
    if (left.length < kept.length) await to.delete(stream, left[0]?.revision);
    const replaced = left.filter((event) => differenceOf(event, now.get(event.revision)!));
    await allOf(replaced.map(({ revision }) => to.rewrite(stream, revision, now.get(revision)!.data)));
  }

  private async inGroups(names: string[], work: (name: string) => Promise<void>): Promise<void> {
    for (let i = 0; i < names.length; i += RUNS_AT_ONCE) await allOf(names.slice(i, i + RUNS_AT_ONCE).map(work));
  }
}
