import type { StoredEvent } from '#event-log/event-log';
import { runUuidOf } from '#runs/state/run-store';
import type { EngineServices } from '../engine-services.js';
import type { WorkQueue } from './work-queue.js';

const QUIET_MS = 1000;

/**
 * Derives the queue from the log. A node may die between an append and its job, so every unfinished run that has gone
 * quiet is looked at once more; and all of them are, at the start and whenever Redis may have lost jobs.
 */
export class Overseer {
  private changed = new Set<string>();
  private quiet = new Set<string>();
  private isNew = true;
  private pass: Promise<void> | undefined;
  private readonly timer: NodeJS.Timeout;

  constructor(
    private readonly services: EngineServices,
    private readonly queue: WorkQueue | undefined,
    onFault: (error: unknown) => void,
  ) {
    services.follower.listeners.add(this.hear);
    const look = (): void => {
      this.pass ??= this.look()
        .catch(onFault)
        .finally(() => (this.pass = undefined));
    };
    this.timer = setInterval(look, QUIET_MS).unref();
    look();
  }

  async stop(): Promise<void> {
    clearInterval(this.timer);
    this.services.follower.listeners.delete(this.hear);
    await this.pass;
  }

  private readonly hear = (events: StoredEvent[]): void => {
    for (const { stream } of events) {
      const uuid = runUuidOf(stream);
      if (this.services.activeRuns.withUuid(uuid)) this.changed.add(uuid);
    }
  };

  private async look(): Promise<void> {
    const { activeRuns, dispatcher } = this.services;
    const due = [...this.quiet].filter((uuid) => !this.changed.has(uuid) && activeRuns.withUuid(uuid));
    [this.quiet, this.changed] = [this.changed, new Set()];
    const all = (await this.queue?.mayHaveLostJobs()) === true || this.isNew;
    this.isNew = false;
    await dispatcher.summon(all ? activeRuns.uuids() : due);
  }
}
