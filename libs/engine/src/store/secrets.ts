import type { Database, Statement } from 'better-sqlite3';
import type { Credential } from '#catalog/process-definitions';
import type { EventLog, NewEvent, StoredEvent } from '#event-log/event-log';
import type { Follower, View } from '#event-log/follower';
import type { Sealer } from '#event-log/sealer';
import { lastRevision } from '#event-log/stream-end';
import { WriteQueue } from '#event-log/write-queue';

const STREAM = 'secrets';
/** A shorter one could not be masked in output. */
export const MIN_SECRET_LENGTH = 4;

export interface Secret {
  name: string;
  /** The user whose it is; null for a shared one. */
  owner: string | null;
  by: string;
  setAt: number;
  sealed: string;
}

/** The credentials that actions refer to. Values are sealed in the log and in the view alike. */
export class Secrets implements View {
  readonly prefixes = [STREAM];
  private readonly queue = new WriteQueue(() => undefined);
  private readonly withName: Statement<[string, string | null], Secret>;

  constructor(
    private readonly log: EventLog,
    private readonly follower: Follower,
    private readonly sealer: Sealer,
    private readonly db: Database,
  ) {
    db.exec(`CREATE TABLE IF NOT EXISTS secrets (name TEXT, owner TEXT, "by" TEXT, setAt INTEGER, sealed TEXT);
      CREATE INDEX IF NOT EXISTS secrets_by_name ON secrets (name, owner)`);
    this.withName = db.prepare('SELECT * FROM secrets WHERE name = ? AND owner IS ?');
  }

  apply(events: StoredEvent[]): void {
    for (const { type, data, recordedAt } of events as StoredEvent<Secret>[]) {
      this.db.prepare('DELETE FROM secrets WHERE name = ? AND owner IS ?').run(data.name, data.owner);
      if (type !== 'SecretSet') continue;
      this.db
        .prepare('INSERT INTO secrets VALUES (:name, :owner, :by, :setAt, :sealed)')
        .run({ ...data, setAt: recordedAt });
    }
  }

  has(name: string, owner: string | null): boolean {
    return this.withName.get(name, owner) !== undefined;
  }

  /** The shared ones, and the user's own. */
  usableBy(user: string): Secret[] {
    return this.db
      .prepare<[string], Secret>('SELECT * FROM secrets WHERE owner IS NULL OR owner = ? ORDER BY name, owner')
      .all(user);
  }

  /** A shared value comes first, so that whoever starts a run cannot point an approved step somewhere else. */
  valueOf({ secret: name, personal }: Credential, user: string): string | undefined {
    const secret = (personal ? undefined : this.withName.get(name, null)) ?? this.withName.get(name, user);
    return secret && (this.sealer.openJson(secret.sealed) as string);
  }

  shared(name: string): string | undefined {
    const secret = this.withName.get(name, null);
    return secret && (this.sealer.openJson(secret.sealed) as string);
  }

  set(name: string, owner: string | null, value: string, by: string): Promise<void> {
    return this.append({
      type: 'SecretSet',
      version: 1,
      data: { name, owner, by, sealed: this.sealer.sealJson(value) },
    });
  }

  delete(name: string, owner: string | null, by: string): Promise<void> {
    return this.append({ type: 'SecretDeleted', version: 1, data: { name, owner, by } });
  }

  private append(event: NewEvent): Promise<void> {
    return this.queue.run(STREAM, async () => {
      const after = await lastRevision(this.log, STREAM);
      await this.log.append(STREAM, after, [event]);
      await this.follower.catchUp();
    });
  }
}
