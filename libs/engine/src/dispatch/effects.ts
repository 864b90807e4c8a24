import type { StoredEvent } from '#event-log/event-log';
import { RUN_STREAM } from '#runs/events';
import type { Interruption } from '../actions/job.js';

/** One sending of an effect, a probe or an update that this process has taken up. */
export interface Work {
  uuid: string;
  key: string;
  step: string;
  /** Of the run's stream, when the work began. */
  revision: number;
  since: number;
  leaseUntil?: number;
  cutOff?: Interruption;
  stop?: AbortController;
  done?: Promise<void>;
}

export function cutOff(work: Work, reason: Interruption): void {
  if (work.cutOff !== 'lease') work.cutOff = reason;
  work.stop?.abort(reason);
}

/** The work under way in this process. */
export class Effects {
  private readonly byRun = new Map<string, Map<string, Work>>();

  get idle(): boolean {
    return this.byRun.size === 0;
  }

  find(uuid: string, key: string): Work | undefined {
    return this.byRun.get(uuid)?.get(key);
  }

  of(uuid: string): Iterable<Work> {
    return this.byRun.get(uuid)?.values() ?? [];
  }

  all(): Work[] {
    return [...this.byRun.values()].flatMap((own) => [...own.values()]);
  }

  add(work: Work): void {
    this.byRun.set(work.uuid, (this.byRun.get(work.uuid) ?? new Map<string, Work>()).set(work.key, work));
  }

  remove({ uuid, key }: Work): void {
    const own = this.byRun.get(uuid)!;
    if (own.delete(key) && own.size === 0) this.byRun.delete(uuid);
  }

  /** Cuts off the work whose run another node has stopped, or whose step another has taken over. */
  hear(events: StoredEvent[]): void {
    if (this.idle) return;
    for (const { stream, revision, type, data } of events as StoredEvent<{ step?: string }>[]) {
      if (!stream.startsWith(RUN_STREAM) || type === 'Heartbeat') continue;
      for (const work of this.of(stream.slice(RUN_STREAM.length))) {
        if (revision <= work.revision) continue;
        if (type === 'RunEnding') cutOff(work, 'stop');
        else if (data.step === work.step) cutOff(work, 'lease');
      }
    }
  }
}
