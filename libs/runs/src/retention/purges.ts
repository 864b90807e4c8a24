import type { Database } from 'better-sqlite3';
import type { StoredEvent } from '#event-log/event-log';
import type { View } from '#event-log/follower';
import { REMOVAL_STREAM } from './markers.js';
import type { RemovalsEnded } from './markers.js';

/** Whether any node has carried out a purge since this node's view file was last scrubbed. */
export class Purges implements View {
  readonly prefixes = [REMOVAL_STREAM];
  /** It tells of this file and not of the log, so there is nothing to compare it with. */
  readonly codedTables = ['purges'];

  constructor(private readonly db: Database) {
    db.exec('CREATE TABLE IF NOT EXISTS purges AS SELECT 0 AS ended, 0 AS scrubbed');
  }

  apply(events: StoredEvent[]): void {
    for (const { data } of events as StoredEvent<RemovalsEnded>[])
      if (data.lastPurge) this.db.prepare('UPDATE purges SET ended = ?').run(data.lastPurge);
  }

  scrubbed(): void {
    this.db.exec('UPDATE purges SET scrubbed = ended');
  }

  get owesScrub(): boolean {
    return this.db.prepare('SELECT ended > scrubbed FROM purges').pluck().get() === 1;
  }
}
