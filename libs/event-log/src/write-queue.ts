import { setTimeout as sleep } from 'node:timers/promises';
import { RevisionConflict } from './event-log.js';

const MAX_TRIES = 50;
const PAUSE_STEP_MS = 4;

/** Settles all of the writes before it fails, so that none is still under way when the turn ends. */
export async function allOf<Value>(writes: Promise<Value>[]): Promise<Value[]> {
  await Promise.allSettled(writes);
  return Promise.all(writes);
}

/** Takes read-decide-append work one at a time for each key, and does it again when another node wrote first. */
export class WriteQueue {
  private readonly tails = new Map<string, Promise<unknown>>();

  /** `refresh` brings what `work` reads up to date after a conflict. */
  constructor(private readonly refresh: (key: string) => void | Promise<void>) {}

  run<Result>(key: string, work: () => Promise<Result>): Promise<Result> {
    // No function here has a name: the bundle sets each name anew at every call, which is slow.
    const result = this.tails.get(key)?.then(() => this.attempt(key, work)) ?? this.attempt(key, work);
    const tail: Promise<void> = result.then(
      () => this.forget(key, tail),
      () => this.forget(key, tail),
    );
    this.tails.set(key, tail);
    return result;
  }

  /** Resolves once no work is under way or waiting. */
  async idle(): Promise<void> {
    while (this.tails.size > 0) await Promise.allSettled(this.tails.values());
  }

  private forget(key: string, tail: Promise<void>): void {
    if (this.tails.get(key) === tail) this.tails.delete(key);
  }

  private async attempt<Result>(key: string, work: () => Promise<Result>): Promise<Result> {
    for (let tries = 1; ; tries++) {
      try {
        return await work();
      } catch (error) {
        if (!(error instanceof RevisionConflict) || tries === MAX_TRIES) throw error;
        // Nodes that try again in step would keep beating the same one.
        if (tries > 1) await sleep(Math.random() * tries * PAUSE_STEP_MS);
        await this.refresh(key);
      }
    }
  }
}
