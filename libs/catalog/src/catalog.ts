import type { Database, Statement } from 'better-sqlite3';
import { v5 as uuidV5 } from 'uuid';
import type { EventLog, StoredEvent } from '#event-log/event-log';
import type { Follower, View } from '#event-log/follower';
import { collectionsIn } from '#event-log/view-contents';
import type { Contents } from '#event-log/view-contents';
import { WriteQueue } from '#event-log/write-queue';
import { BUILT_INS, DISCOVERED, KINDS, keyOf } from './definitions.js';
import type { Defined, Definition, Entity, Kind } from './definitions.js';
import { Directory } from './directory.js';

// One stream for all definitions makes an `apply` atomic, and checks it against the very state it will follow.
export const STREAM = 'catalog';
const RECENT_CHANGES = 2000;
const UUID_NAMESPACE = '5d1c7f0e-6a43-4d0b-9b5e-2f8f3a6c1e47';

/** Definitions of every kind. */
export class Definitions {
  private readonly directories: Record<string, unknown>;

  constructor(base?: Definitions) {
    const kinds = Object.keys(KINDS) as Kind[];
    this.directories = Object.fromEntries(kinds.map((kind) => [kind, new Directory(kind, base?.of(kind))]));
  }

  of<K extends Kind>(kind: K): Directory<K> {
    return this.directories[kind] as Directory<K>;
  }

  put(item: Defined): void {
    this.of(item.kind).put(item);
  }
}

/** Changes to the catalog that are not stored yet. Look-ups see the catalog as it would be. */
export class Draft extends Definitions {
  readonly changes = new Map<string, Defined>();

  define<K extends Kind>(definition: Definition<K>): Defined<K> {
    const item = Object.assign({ uuid: this.uuidFor(definition) }, definition);
    this.put(item);
    this.changes.set(item.uuid, item);
    return item;
  }

  delete(item: Defined): void {
    const gone = Object.assign({}, item, { deleted: true as const });
    this.put(gone);
    this.changes.set(gone.uuid, gone);
  }

  private uuidFor(definition: Definition): string {
    const directory = this.of(definition.kind);
    const key = keyOf(definition);
    // Defining an entity that reports had only named gives it a resource, and it keeps its runs.
    const known =
      directory.withKey(key) ??
      directory.deleted(key).find((item) => keyOf(item) === key) ??
      (definition.kind === 'Entity' && directory.withKey(`${DISCOVERED}/${definition.slug}`));
    if (known) return known.uuid;
    let uuid = uuidV5(`${definition.kind}/${key}`, UUID_NAMESPACE);
    while (directory.withUuid(uuid)) uuid = uuidV5(uuid, UUID_NAMESPACE);
    return uuid;
  }
}

/** The same for two versions of an entity that declare the same relations. */
function edgesOf(entity: Defined<'Entity'> | undefined): string {
  return entity?.relations?.length && !entity.deleted ? JSON.stringify([keyOf(entity), entity.relations]) : '';
}

export class Catalog extends Definitions implements View {
  readonly prefixes = [STREAM];
  /** Goes up with every change. */
  revision = 0;
  /** The latest changes, oldest first. */
  private recent: Defined[] = [];
  private readonly store: Statement;
  private readonly keepVersion: Statement;
  private readonly versionAt: Statement<[string, number], string>;
  private readonly queue: WriteQueue;
  private incoming: Map<string, [type: string, fromUuid: string][]> | undefined;

  constructor(
    private readonly log: EventLog,
    private readonly follower: Follower,
    db: Database,
  ) {
    super();
    this.queue = new WriteQueue(() => follower.catchUp());
    for (const own of BUILT_INS)
      this.put(Object.assign({ uuid: uuidV5(`${own.kind}/${own.slug}`, UUID_NAMESPACE) }, own));
    db.exec('CREATE TABLE IF NOT EXISTS definitions (uuid TEXT PRIMARY KEY, revision INTEGER, definition TEXT)');
    db.exec(`CREATE TABLE IF NOT EXISTS entity_versions (uuid TEXT, at INTEGER, revision INTEGER, definition TEXT,
      PRIMARY KEY (uuid, at, revision))`);
    this.keepVersion = db.prepare('INSERT INTO entity_versions VALUES (?, ?, ?, ?)');
    this.versionAt = db
      .prepare<[string, number], string>(
        'SELECT definition FROM entity_versions WHERE uuid = ? AND at <= ? ORDER BY at DESC, revision DESC',
      )
      .pluck();
    this.store = db.prepare('INSERT OR REPLACE INTO definitions VALUES (?, ?, ?)');
    const stored = db.prepare<[], [number, string]>('SELECT revision, definition FROM definitions ORDER BY revision');
    for (const [revision, definition] of stored.raw().all()) {
      this.put(JSON.parse(definition) as Defined);
      this.revision = revision;
    }
  }

  apply(events: StoredEvent[]): void {
    for (const { revision, data, recordedAt } of events as StoredEvent<Defined>[]) {
      if (this.incoming && data.kind === 'Entity' && edgesOf(data) !== edgesOf(this.of('Entity').withUuid(data.uuid)))
        this.incoming = undefined;
      this.put(data);
      if (this.recent.push(data) > 2 * RECENT_CHANGES) this.recent = this.recent.slice(-RECENT_CHANGES);
      this.store.run(data.uuid, revision, JSON.stringify(data));
      if (data.kind === 'Entity')
        this.keepVersion.run(
          data.uuid,
          recordedAt,
          revision,
          JSON.stringify({ status: data.status, properties: data.properties }),
        );
      this.revision = revision;
    }
  }

  /** What has been defined or deleted since a revision, unless that is too long ago. */
  changesSince(revision: number): Defined[] | undefined {
    const first = this.recent.length - (this.revision - revision);
    return first < 0 ? undefined : this.recent.slice(first);
  }

  contents(): Contents {
    const kinds = (Object.keys(KINDS) as Kind[]).map((kind) => [kind, this.of(kind).byUuid]);
    return collectionsIn(Object.fromEntries(kinds) as object);
  }

  /** The relations that other entities declare to this one, in the order of their keys. */
  relationsTo(entity: Defined<'Entity'>): readonly [type: string, from: Defined<'Entity'>][] {
    if (!this.incoming) {
      this.incoming = new Map();
      for (const from of this.of('Entity').sorted()) {
        for (const { type, to } of from.relations ?? []) {
          if (!this.incoming.get(to)?.push([type, from.uuid])) this.incoming.set(to, [[type, from.uuid]]);
        }
      }
    }
    return this.incoming.get(keyOf(entity))?.map(([type, uuid]) => [type, this.of('Entity').withUuid(uuid)!]) ?? [];
  }

  /** The entity's status and properties at that time, if it was defined by then. */
  entityAt(uuid: string, at: number): Pick<Entity, 'status' | 'properties'> | undefined {
    const json = this.versionAt.get(uuid, at);
    return json === undefined ? undefined : (JSON.parse(json) as Entity);
  }

  /** Stores what `decide` defines in the draft, or nothing if it throws. It may be called more than once. */
  change<Result>(decide: (draft: Draft) => Result): Promise<Result> {
    return this.queue.run(STREAM, async () => {
      const draft = new Draft(this);
      const result = decide(draft);
      if (draft.changes.size > 0) {
        const events = [...draft.changes.values()].map((data) => ({
          type: data.deleted ? 'Deleted' : 'Defined',
          version: 1,
          data,
        }));
        await this.log.append(STREAM, this.revision, events);
        await this.follower.catchUp();
      }
      return result;
    });
  }
}
