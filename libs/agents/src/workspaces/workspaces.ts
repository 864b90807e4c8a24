import type { Database, Statement } from 'better-sqlite3';
import type { EventLog, StoredEvent } from '#event-log/event-log';
import type { Follower, View } from '#event-log/follower';
import { WriteQueue } from '#event-log/write-queue';
import type { JsonObject } from '#operations/json';

// One stream for all, so that a limit is checked against the very state that the append follows.
const STREAM = 'workspaces';

/** How a run ended. `fault` is a failure that the run itself does not tell of. */
export interface Ending {
  ok: boolean;
  fault?: string;
}

export interface Workspace {
  /** Also the slug of its entity. */
  id: string;
  provider: string;
  /** These three are the template's as of the creation, so the template may go. */
  resource: string;
  provision: string;
  teardown: string;
  owner: string;
  /** A later user of the same name is not the owner. */
  ownerDeleted?: true;
  /** The run whose agent asked for it. */
  forRun?: string;
  /** In its runs' idempotency keys. It is never shown, so nobody can start another run under one of them. */
  nonce: string;
  /** Digests of the call's idempotency key, and of what it asked for. */
  keyed?: { key: string; request: string };
  createdAt: number;
  expiresAt: number;
  /** Copied from the run, which retention may remove long before the TTL. */
  provisioned?: Ending & { store: JsonObject };
  /** From then on nothing starts in it, and its teardown is owed. */
  ended?: { at: number; cause: 'expired' | 'ended' | 'failed' | 'ownerDeleted' };
  /** Goes up each time that a failed teardown is asked for again. */
  round: number;
  /** Why this round's teardown cannot start at present. */
  blocked?: string | null;
  tornDown?: (Ending & { at: number }) | null;
}

export const isOwner = (user: string, { owner, ownerDeleted }: Workspace): boolean => owner === user && !ownerDeleted;

type Changes = {
  WorkspaceRequested: Workspace;
  ProvisioningEnded: Pick<Workspace, 'provisioned' | 'tornDown'>;
  StorePurged: Pick<Workspace, 'provisioned'>;
  WorkspaceEnded: Pick<Workspace, 'ended' | 'ownerDeleted'>;
  TeardownBlocked: Pick<Workspace, 'blocked'>;
  TeardownEnded: Pick<Workspace, 'tornDown'>;
  TeardownRepeated: Pick<Workspace, 'round' | 'blocked' | 'tornDown'>;
  WorkspaceAttached: { run: string };
};

export class Workspaces implements View {
  readonly prefixes = [STREAM];
  private revision = 0;
  private readonly byId = new Map<string, Workspace>();
  private readonly standing = new Map<string, Workspace>();
  /** By run: the id of its workspace. */
  private readonly attached = new Map<string, string>();
  private readonly store: Statement;
  private readonly storeAttached: Statement;
  private readonly queue: WriteQueue;

  constructor(
    private readonly log: EventLog,
    private readonly follower: Follower,
    db: Database,
  ) {
    this.queue = new WriteQueue(() => follower.catchUp());
    db.exec(`CREATE TABLE IF NOT EXISTS workspaces (id TEXT PRIMARY KEY, revision INTEGER, workspace TEXT);
      CREATE TABLE IF NOT EXISTS attached_workspaces (run TEXT PRIMARY KEY, revision INTEGER, id TEXT)`);
    this.store = db.prepare('INSERT OR REPLACE INTO workspaces VALUES (?, ?, ?)');
    this.storeAttached = db.prepare('INSERT OR REPLACE INTO attached_workspaces VALUES (?, ?, ?)');
    const rowsOf = (table: string): [string, number, string][] =>
      db.prepare<[], [string, number, string]>(`SELECT * FROM ${table}`).raw().all();
    for (const [, revision, json] of rowsOf('workspaces')) {
      this.put(JSON.parse(json) as Workspace);
      this.revision = Math.max(this.revision, revision);
    }
    for (const [run, revision, id] of rowsOf('attached_workspaces')) {
      this.attached.set(run, id);
      this.revision = Math.max(this.revision, revision);
    }
  }

  apply(events: StoredEvent[]): void {
    for (const { revision, type, data } of events as StoredEvent<{ id: string; run: string }>[]) {
      if (revision <= this.revision) continue;
      this.revision = revision;
      if (type === 'WorkspaceAttached') {
        this.attached.set(data.run, data.id);
        this.storeAttached.run(data.run, revision, data.id);
      } else {
        const workspace = { ...this.byId.get(data.id)!, ...data };
        this.put(workspace);
        this.store.run(data.id, revision, JSON.stringify(workspace));
      }
    }
  }

  withId(id: string): Workspace | undefined {
    return this.byId.get(id);
  }

  /** Those that are not torn down yet. */
  held(): Workspace[] {
    return [...this.standing.values()];
  }

  heldBy(user: string, provider: string): Workspace[] {
    return this.held().filter((own) => own.provider === provider && isOwner(user, own));
  }

  all(): Workspace[] {
    return [...this.byId.values()];
  }

  ofOwner(user: string): Workspace[] {
    return this.all().filter((own) => isOwner(user, own));
  }

  attachedTo(run: string): Workspace | undefined {
    return this.byId.get(this.attached.get(run) ?? '');
  }

  /** Stores what `decide` gives, if anything, and gives the workspace then. It may be called more than once. */
  change<Type extends keyof Changes>(
    id: string,
    type: Type,
    decide: (current: Workspace) => Changes[Type] | undefined,
  ): Promise<Workspace> {
    return this.queue.run(STREAM, async () => {
      const facts = decide(this.byId.get(id)!);
      if (facts) {
        await this.log.append(STREAM, this.revision, [{ type, version: 1, data: { ...facts, id } }]);
        await this.follower.catchUp();
      }
      return this.byId.get(id)!;
    });
  }

  /** Takes the provisioning's store out of the views and the log. The path stays, for the steps that work there. */
  async purgeStore(id: string): Promise<void> {
    const { provisioned } = await this.change(
      id,
      'StorePurged',
      ({ provisioned: own }) => own && { provisioned: { ...own, store: { path: own.store.path } } },
    );
    const events = (await this.log.read(STREAM)) as StoredEvent<{ id: string }>[];
    const copy = events.find(({ type, data }) => type === 'ProvisioningEnded' && data.id === id);
    if (copy) await this.log.rewrite(STREAM, copy.revision, { ...copy.data, provisioned });
  }

  private put(workspace: Workspace): void {
    this.byId.set(workspace.id, workspace);
    if (workspace.tornDown?.ok) this.standing.delete(workspace.id);
    else this.standing.set(workspace.id, workspace);
  }
}
