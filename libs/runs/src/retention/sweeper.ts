import { RETENTION_SLUG } from '#catalog/retention-definition';
import { parseDuration } from '#operations/duration';
import { SUPERSEDED } from '../index/run-table.js';
import { select } from '../index/scan.js';
import type { RunServices } from '../run-services.js';
import type { Remover } from './remover.js';

const EVERY_MS = 60_000;
const RUNS_AT_ONCE = 200;

/** Applies the retention setting, if there is one. */
export class Sweeper {
  private timer: NodeJS.Timeout | undefined;
  private sweeping: Promise<void> | undefined;
  private stopped = false;

  constructor(
    private readonly remover: Remover,
    private readonly services: RunServices,
    private readonly onFault: (error: unknown) => void,
  ) {}

  /** `first` comes before each sweep, for what has yet to read a finished run. */
  start(first: () => Promise<void> = async () => undefined): void {
    this.stopped = false;
    const tick = (): void => {
      this.sweeping ??= first()
        .then(() => this.sweep())
        .catch(this.onFault)
        .finally(() => (this.sweeping = undefined));
    };
    this.timer ??= setInterval(tick, EVERY_MS).unref();
    tick();
  }

  async stop(): Promise<void> {
    this.stopped = true;
    clearInterval(this.timer);
    this.timer = undefined;
    await this.sweeping;
    await this.remover.idle();
  }

  async sweep(): Promise<void> {
    await this.remover.finishOrders(false);
    await this.expire('runs');
    await this.expire('logs');
    await this.remover.finishOrders();
  }

  private async expire(what: 'logs' | 'runs'): Promise<void> {
    const { catalog, index, now } = this.services;
    const { table } = index;
    const ageNow = (): string | undefined => catalog.of('Retention').withKey(RETENTION_SLUG)?.[what];
    const age = ageNow();
    if (age === undefined) return;
    const before = now() - parseDuration(age)!;
    const ids = select(table, {
      timeColumn: 'finishedAt',
      from: -Infinity,
      to: before,
      state: (state) => !(state & SUPERSEDED),
      visible: table.words.scope.mask(() => true),
      masks: [],
      tests: what === 'logs' ? [(id) => table.columns.holdsLogs[id] === 1] : [],
    }).ids();
    // An admin who sees that the age was a mistake can stop a long sweep by changing it.
    for (let first = 0; first < ids.length && !this.stopped && ageNow() === age; first += RUNS_AT_ONCE) {
      const runs = [...ids.subarray(first, first + RUNS_AT_ONCE)].flatMap((id) => index.uuidAt(id) ?? []);
      await this.remover.remove({ what, before, runs });
    }
  }
}
