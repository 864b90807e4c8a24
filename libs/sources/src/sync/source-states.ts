import type { Database } from 'better-sqlite3';
import type { Defined } from '#catalog/definitions';
import type { EventLog, StoredEvent } from '#event-log/event-log';
import type { Follower, View } from '#event-log/follower';
import { lastRevision } from '#event-log/stream-end';
import { WriteQueue } from '#event-log/write-queue';
import { parseDuration } from '#operations/duration';
import { canonicalJson } from '#operations/json';
import { addressOf } from './target.js';

const PREFIX = 'source-';
const HOUR_MS = 3_600_000;

export type SourceDefinition = Defined<'Source'>;

export interface SourceState {
  /** What the source pointed at. Once it points elsewhere, none of this holds. */
  address: string;
  /** When the last successful sync began. Nothing before that is missing. */
  syncedAt?: number;
  /** The same, of one that went back all the way. */
  fullyAt?: number;
  triedAt?: number;
  heardAt?: number;
  /** Of the last try; null if it succeeded. */
  error?: string | null;
  repositories?: string[];
  closed?: string[];
  /** Of the closed repositories that once were read: the time up to which each one's runs are known. */
  lost?: [repository: string, at: number][];
}

/** How each source's syncs and webhooks have gone. An event holds the fields that changed. */
export class SourceStates implements View {
  readonly prefixes = [PREFIX];
  private readonly states = new Map<string, SourceState>();
  private readonly queue = new WriteQueue(() => undefined);

  constructor(
    private readonly log: EventLog,
    private readonly follower: Follower,
    private readonly db: Database,
  ) {
    db.exec('CREATE TABLE IF NOT EXISTS sources (uuid TEXT PRIMARY KEY, state TEXT)');
    for (const [uuid, json] of db.prepare<[], [string, string]>('SELECT * FROM sources').raw().all())
      this.states.set(uuid, JSON.parse(json) as SourceState);
  }

  apply(events: StoredEvent[]): void {
    for (const { stream, data } of events as StoredEvent<SourceState>[]) {
      const uuid = stream.slice(PREFIX.length);
      const before = this.states.get(uuid);
      const state = before?.address === data.address ? { ...before, ...data } : data;
      this.states.set(uuid, state);
      this.db.prepare('INSERT OR REPLACE INTO sources VALUES (?, ?)').run(uuid, JSON.stringify(state));
    }
  }

  of(source: SourceDefinition): SourceState {
    const [state, address] = [this.states.get(source.uuid), addressOf(source)];
    return state?.address === address ? state : { address };
  }

  note(source: SourceDefinition, facts: Partial<SourceState>): Promise<void> {
    const stream = PREFIX + source.uuid;
    return this.queue.run(stream, async () => {
      // The view must hold all that the append comes after, or a field that another node changed would seem unchanged.
      const after = await lastRevision(this.log, stream);
      await this.follower.catchUp();
      const state = this.of(source);
      const changed = Object.entries(facts).filter(
        ([field, value]) =>
          value !== undefined && canonicalJson(value) !== canonicalJson(state[field as keyof SourceState]),
      );
      const data = { ...Object.fromEntries(changed), address: state.address };
      await this.log.append(stream, after, [{ type: 'SourceChecked', version: 1, data }]);
      await this.follower.catchUp();
    });
  }
}

/** The time up to which the source's runs are known. A webhook says nothing of the ones that were missed. */
export function currentAt({ poll }: SourceDefinition, { syncedAt, heardAt }: SourceState): number | undefined {
  return poll || heardAt === undefined ? syncedAt : Math.max(heardAt, syncedAt ?? 0);
}

export function isStale(source: SourceDefinition, state: SourceState, now: number): boolean {
  const usual = source.poll ? Math.max(3 * parseDuration(source.interval)!, HOUR_MS) : 24 * HOUR_MS;
  return now - (currentAt(source, state) ?? -Infinity) > (parseDuration(source.staleAfter ?? '') ?? usual);
}

function lostOf({ syncedAt, repositories, closed, lost }: SourceState, closedNow: string[]): SourceState['lost'] {
  const [known, wereClosed, times] = [new Set(repositories), new Set(closed), new Map(lost)];
  return closedNow.toSorted().flatMap((path): [string, number][] => {
    const at = times.get(path) ?? (known.has(path) && !wereClosed.has(path) ? syncedAt : undefined);
    return at === undefined ? [] : [[path, at]];
  });
}

/** What a sync that began at `startedAt` and went back to `since` adds to the state. */
export function factsOfSync(
  source: SourceDefinition,
  state: SourceState,
  {
    startedAt,
    since,
    error,
    repositories,
    closed,
  }: { startedAt: number; since: number; error?: string; repositories?: string[]; closed?: string[] },
): Partial<SourceState> {
  const { syncedAt } = state;
  // A token that has lost its rights lists fewer repositories, and those are the ones whose readers must be warned.
  const kept = error === undefined ? [] : (state.repositories ?? []);
  const full = since <= startedAt - parseDuration(source.since)!;
  const succeeded = error === undefined && (full || since <= (syncedAt ?? -Infinity));
  return {
    triedAt: startedAt,
    error: error ?? null,
    repositories: repositories && [...new Set([...repositories, ...kept])].toSorted(),
    closed: closed?.toSorted(),
    lost: closed && lostOf(state, closed),
    ...(succeeded && { syncedAt: Math.max(startedAt, syncedAt ?? 0), fullyAt: full ? startedAt : undefined }),
  };
}
