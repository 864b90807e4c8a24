/** In place of a UUID, it stands for every run. */
export const ANY_RUN = '*';

/** Lets calls wait for a run to change. */
export class Watchers {
  /** True once the store is about to close, when no wait should begin. */
  ended = false;
  private readonly waiting = new Map<string, Set<() => void>>();

  /** Looks now and after each change of the run. It gives the first sight that will do, or the last when time is up. */
  async until<Sight>(
    uuid: string,
    timeoutSeconds: number,
    look: () => Sight | Promise<Sight>,
    willDo: (sight: Sight) => boolean,
  ): Promise<Sight> {
    let [late, changes] = [timeoutSeconds === 0, 0];
    let wake: (() => void) | undefined;
    const unwatch = this.watch(uuid, () => {
      changes++;
      wake?.();
    });
    const timer = setTimeout(() => {
      late = true;
      wake?.();
    }, timeoutSeconds * 1000);
    try {
      for (;;) {
        const seen = changes;
        const sight = await look();
        if (late || this.ended || willDo(sight)) return sight;
        if (seen === changes) await new Promise<void>((resolve) => (wake = resolve));
      }
    } finally {
      unwatch();
      clearTimeout(timer);
    }
  }

  changed(uuid: string): void {
    this.waiting.get(uuid)?.forEach((wake) => wake());
  }

  end(): void {
    this.ended = true;
    for (const uuid of this.waiting.keys()) this.changed(uuid);
  }

  /** Calls `wake` at each change of the run, and at the end. It gives the way to stop that. */
  private watch(uuid: string, wake: () => void): () => void {
    const wakers = this.waiting.get(uuid) ?? new Set();
    this.waiting.set(uuid, wakers.add(wake));
    return () => {
      if (wakers.delete(wake) && wakers.size === 0) this.waiting.delete(uuid);
    };
  }
}
