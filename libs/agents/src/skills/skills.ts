import type { Database, Statement } from 'better-sqlite3';
import type { EventLog, StoredEvent } from '#event-log/event-log';
import type { Follower, View } from '#event-log/follower';
import { WriteQueue } from '#event-log/write-queue';
import type { Bundle, OmittedFile } from './bundle.js';
import type { Provenance } from './provenance.js';

const STREAM = 'skills';
/** One stream for each content, so that versions share their files and no view holds one. */
const FILE_PREFIX = 'skill-file-';

export const SKILL_STATES = ['active', 'retired'] as const;
export type SkillState = (typeof SKILL_STATES)[number];

interface Contents {
  digest: string;
  description: string;
  compatibility: string | null;
  provenance: Provenance;
  files: { path: string; hash: string; bytes: number }[];
  omitted: OmittedFile[];
}

export interface SkillVersion extends Contents {
  name: string;
  /** Counts from "1". */
  version: string;
  state: SkillState;
  /** A label is on one version of a skill at a time. */
  labels: string[];
  installedAt: number;
  installedBy: string;
}

export type SkillEvent = { name: string; version: string } & (
  | ({ type: 'SkillInstalled' } & Contents)
  | { type: 'SkillLabelled' | 'SkillUnlabelled'; label: string }
  | { type: 'SkillStateSet'; state: SkillState }
);

function evolve(versions: SkillVersion[], event: SkillEvent, by: string, at: number): SkillVersion[] {
  if (event.type === 'SkillInstalled') {
    const { type: _type, ...facts } = event;
    return [...versions, { ...facts, state: 'active', labels: [], installedAt: at, installedBy: by }];
  }
  return versions.map((own) => {
    const isMeant = own.version === event.version;
    if (event.type === 'SkillStateSet') return isMeant ? { ...own, state: event.state } : own;
    const others = own.labels.filter((label) => label !== event.label);
    return { ...own, labels: isMeant && event.type === 'SkillLabelled' ? [...others, event.label].toSorted() : others };
  });
}

export class Skills implements View {
  readonly prefixes = [STREAM];
  private revision = 0;
  private readonly byName = new Map<string, SkillVersion[]>();
  private readonly store: Statement;
  private readonly queue: WriteQueue;

  constructor(
    private readonly log: EventLog,
    private readonly follower: Follower,
    db: Database,
  ) {
    this.queue = new WriteQueue(() => follower.catchUp());
    db.exec('CREATE TABLE IF NOT EXISTS skills (name TEXT PRIMARY KEY, revision INTEGER, versions TEXT)');
    this.store = db.prepare('INSERT OR REPLACE INTO skills VALUES (?, ?, ?)');
    const rows = db.prepare<[], [string, number, string]>('SELECT * FROM skills ORDER BY revision').raw().all();
    for (const [name, revision, versions] of rows) {
      this.byName.set(name, JSON.parse(versions) as SkillVersion[]);
      this.revision = revision;
    }
  }

  apply(events: StoredEvent[]): void {
    for (const { type, revision, data, recordedAt } of events as StoredEvent<{ name: string; by: string }>[]) {
      if (revision <= this.revision) continue;
      const { by, ...facts } = data;
      const versions = evolve(this.versionsOf(data.name), { type, ...facts } as SkillEvent, by, recordedAt);
      this.byName.set(data.name, versions);
      this.store.run(data.name, revision, JSON.stringify(versions));
      this.revision = revision;
    }
  }

  names(): string[] {
    return [...this.byName.keys()].toSorted();
  }

  /** Oldest first. */
  versionsOf(name: string): SkillVersion[] {
    return this.byName.get(name) ?? [];
  }

  /** A version is never removed, so what a task was pinned to is always there. */
  at({ name, version }: { name: string; version: string }): SkillVersion {
    return this.versionsOf(name)[Number(version) - 1]!;
  }

  async textOf({ hash }: { hash: string }): Promise<string> {
    const [event] = await this.log.read(FILE_PREFIX + hash);
    return Buffer.from(event!.bytes ?? []).toString();
  }

  /** Comes before the event that names the files, so that no version lacks one after a crash. */
  async keepFiles({ files }: Bundle): Promise<void> {
    for (const { hash, text } of files) {
      await this.queue.run(hash, async () => {
        if ((await this.log.read(FILE_PREFIX + hash)).length > 0) return;
        const event = { type: 'SkillFileStored', version: 1, data: {}, bytes: Buffer.from(text) };
        await this.log.append(FILE_PREFIX + hash, 0, [event]);
      });
    }
  }

  /** Stores the events that `decide` gives. It may be called more than once. */
  change(by: string, decide: () => SkillEvent[]): Promise<SkillEvent[]> {
    return this.queue.run(STREAM, async () => {
      const events = decide();
      if (events.length === 0) return events;
      const stored = events.map(({ type, ...facts }) => ({ type, version: 1, data: { ...facts, by } }));
      await this.log.append(STREAM, this.revision, stored);
      await this.follower.catchUp();
      return events;
    });
  }
}
