import { hash, randomBytes } from 'node:crypto';
import type { Database, Statement } from 'better-sqlite3';
import type { EventLog, StoredEvent } from '#event-log/event-log';
import type { Follower, View } from '#event-log/follower';
import { WriteQueue } from '#event-log/write-queue';
import type { TaskGrant } from '#operations/caller';

const PREFIX = 'token-';

export interface TokenTerms {
  user: string;
  name?: string;
  /** Without it, every collection. */
  collections?: readonly string[];
  /** The token that made it. */
  parent?: string;
  task?: TaskGrant;
  expiresAt: number | null;
}

export interface Token extends TokenTerms {
  id: string;
  hash: string;
  createdAt: number;
  revokedAt?: number;
}

// A token is 256 random bits, so a fast hash is as safe as a slow one.
function hashOf(secret: string): string {
  return hash('sha256', secret);
}

export class Tokens implements View {
  readonly prefixes = [PREFIX];
  private readonly byId = new Map<string, Token>();
  private readonly byHash = new Map<string, Token>();
  private readonly store: Statement;
  private readonly queue: WriteQueue;

  constructor(
    private readonly log: EventLog,
    private readonly follower: Follower,
    db: Database,
  ) {
    this.queue = new WriteQueue(() => follower.catchUp());
    db.exec('CREATE TABLE IF NOT EXISTS tokens (id TEXT PRIMARY KEY, token TEXT)');
    this.store = db.prepare('INSERT INTO tokens VALUES (?, ?) ON CONFLICT DO UPDATE SET token = excluded.token');
    for (const json of db.prepare<[], string>('SELECT token FROM tokens ORDER BY rowid').pluck().all()) {
      this.put(JSON.parse(json) as Token);
    }
  }

  apply(events: StoredEvent[]): void {
    for (const { stream, type, data, recordedAt } of events as StoredEvent<TokenTerms & { hash: string }>[]) {
      const id = stream.slice(PREFIX.length);
      const token =
        type === 'TokenIssued'
          ? { ...data, id, createdAt: recordedAt }
          : { ...this.byId.get(id)!, revokedAt: recordedAt };
      this.put(token);
      this.store.run(id, JSON.stringify(token));
    }
  }

  /** Oldest first. */
  all(): Token[] {
    return [...this.byId.values()];
  }

  withId(id: string): Token | undefined {
    return this.byId.get(id);
  }

  /** The token's id, then that of the token that made it, and so on. */
  lineOf(id: string | undefined): string[] {
    const line: string[] = [];
    for (let own = id; own !== undefined; own = this.byId.get(own)?.parent) line.push(own);
    return line;
  }

  withSecret(secret: string): Token | undefined {
    return this.byHash.get(hashOf(secret));
  }

  async issue(terms: TokenTerms): Promise<{ id: string; secret: string }> {
    const id = randomBytes(6).toString('hex');
    const secret = `rlt_${randomBytes(32).toString('base64url')}`;
    await this.log.append(PREFIX + id, 0, [
      { type: 'TokenIssued', version: 1, data: { ...terms, hash: hashOf(secret) } },
    ]);
    await this.follower.catchUp();
    return { id, secret };
  }

  revoke(id: string, by: string): Promise<void> {
    return this.queue.run(id, async () => {
      if (this.byId.get(id)?.revokedAt !== undefined) return;
      await this.log.append(PREFIX + id, 1, [{ type: 'TokenRevoked', version: 1, data: { by } }]);
      await this.follower.catchUp();
    });
  }

  private put(token: Token): void {
    this.byId.set(token.id, token);
    this.byHash.set(token.hash, token);
  }
}

export function stateOf({ revokedAt, expiresAt }: Token, now: number): 'active' | 'expired' | 'revoked' {
  if (revokedAt !== undefined) return 'revoked';
  return expiresAt !== null && expiresAt <= now ? 'expired' : 'active';
}
