/** Lets calls wait for a run to change. */
export class Watchers {
  /** True once the store is about to close, when no wait should begin. */
  ended = false;
  private readonly waiting = new Map<string, Set<() => void>>();

  /** Calls `wake` at each change of the run, and at the end. It gives the way to stop that. */
  watch(uuid: string, wake: () => void): () => void {
    const wakers = this.waiting.get(uuid) ?? new Set();
    this.waiting.set(uuid, wakers.add(wake));
    return () => {
      if (wakers.delete(wake) && wakers.size === 0) this.waiting.delete(uuid);
    };
  }

  changed(uuid: string): void {
    this.waiting.get(uuid)?.forEach((wake) => wake());
  }

  end(): void {
    this.ended = true;
    for (const uuid of this.waiting.keys()) this.changed(uuid);
  }
}
