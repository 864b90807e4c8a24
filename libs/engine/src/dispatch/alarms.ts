/** Timers do not count the time that a machine sleeps, or follow its clock when that is set, so long ones look again. */
const LONGEST_SLEEP_MS = 30_000;

/** One alarm for each key. */
export class Alarms {
  private readonly timers = new Map<string, NodeJS.Timeout>();

  constructor(
    private readonly now: () => number,
    private readonly ring: (key: string) => void,
  ) {}

  /** Replaces the key's alarm. Infinity means none. */
  set(key: string, at: number): void {
    clearTimeout(this.timers.get(key));
    this.timers.delete(key);
    if (at === Infinity) return;
    const look = (): void => {
      if (this.now() < at) return this.set(key, at);
      this.timers.delete(key);
      return this.ring(key);
    };
    this.timers.set(key, setTimeout(look, Math.max(0, Math.min(at - this.now(), LONGEST_SLEEP_MS))));
  }

  setIfNone(key: string, at: number): void {
    if (!this.timers.has(key)) this.set(key, at);
  }

  clear(): void {
    for (const timer of this.timers.values()) clearTimeout(timer);
    this.timers.clear();
  }
}
