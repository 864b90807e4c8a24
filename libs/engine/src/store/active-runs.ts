import type { Database } from 'better-sqlite3';
import type { StoredEvent } from '#event-log/event-log';
import type { View } from '#event-log/follower';
import type { StartFacts } from '#runs/engine-events';
import { RUN_STREAM } from '#runs/events';
import { RUN_EXPIRED } from '#runs/retention/markers';
import { runUuidOf } from '#runs/state/run-store';

export interface ActiveRun {
  uuid: string;
  process: string;
  entity: string;
  /** The version of the definitions that it pinned. */
  plan: string;
}

/** The unfinished runs that this store's engine started. */
export class ActiveRuns implements View {
  readonly prefixes = [RUN_STREAM];
  private readonly byUuid = new Map<string, ActiveRun>();
  /** By process, and then by entity. */
  private readonly byProcess = new Map<string, Map<string, ActiveRun>>();
  /** Those whose place a later one has taken. One of the two has ended, and the log will say which. */
  private readonly displaced = new Map<string, ActiveRun>();
  /** Most runs start and end between two saves, and never reach the file. */
  private readonly unsaved = new Set<string>();

  constructor(private readonly db: Database) {
    db.exec('CREATE TABLE IF NOT EXISTS active_runs (uuid TEXT PRIMARY KEY, process TEXT, entity TEXT, plan TEXT)');
    for (const run of db.prepare<[], ActiveRun>('SELECT * FROM active_runs').all()) this.add(run);
  }

  apply(events: StoredEvent[]): void {
    for (const { stream, type, data } of events as StoredEvent<StartFacts>[]) {
      // Only what was reported or imported has an identity.
      if ('identity' in data) continue;
      // A view that lags may never see the end of a run that has expired meanwhile.
      if (type !== 'RunFinished' && type !== RUN_EXPIRED && !data.plan) continue;
      const uuid = runUuidOf(stream);
      const active = this.byUuid.get(uuid);
      if (data.plan) this.add({ uuid, process: data.process, entity: data.entity, plan: data.plan });
      else if (active) this.remove(active);
      else continue;
      this.unsaved.add(uuid);
    }
  }

  save(): void {
    const insert = this.db.prepare('INSERT OR REPLACE INTO active_runs VALUES (:uuid, :process, :entity, :plan)');
    const remove = this.db.prepare('DELETE FROM active_runs WHERE uuid = ?');
    for (const uuid of this.unsaved) {
      if (this.byUuid.has(uuid)) insert.run(this.byUuid.get(uuid));
      else remove.run(uuid);
    }
    this.unsaved.clear();
  }

  uuids(): string[] {
    return [...this.byUuid.keys()];
  }

  withUuid(uuid: string): ActiveRun | undefined {
    return this.byUuid.get(uuid);
  }

  /** By the entity's UUID. */
  of(process: string): ReadonlyMap<string, ActiveRun> {
    return this.byProcess.get(process) ?? new Map();
  }

  private add(run: ActiveRun): void {
    const holder = this.of(run.process).get(run.entity);
    if (holder) this.displaced.set(holder.uuid, holder);
    this.displaced.delete(run.uuid);
    this.byUuid.set(run.uuid, run);
    this.byProcess.set(
      run.process,
      (this.byProcess.get(run.process) ?? new Map<string, ActiveRun>()).set(run.entity, run),
    );
  }

  private remove({ uuid, process, entity }: ActiveRun): void {
    this.byUuid.delete(uuid);
    if (this.displaced.delete(uuid)) return;
    this.byProcess.get(process)?.delete(entity);
    for (const run of this.displaced.values())
      if (run.process === process && run.entity === entity) return this.add(run);
  }
}
