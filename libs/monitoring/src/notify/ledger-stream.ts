import type { EventLog, StoredEvent } from '#event-log/event-log';
import { WriteQueue } from '#event-log/write-queue';
import { emptyLedger, evolve, summaryOf } from './ledger.js';
import type { Ledger, LedgerEvent } from './ledger.js';

const SUMMARISE_AFTER_EVENTS = 1000;

/** One Notification's stream. Every decision is appended at the revision it was made on, so only one node's counts. */
export class LedgerStream {
  private readonly ledger = emptyLedger();
  private readonly queue = new WriteQueue(() => undefined);
  private readonly stream: string;
  private revision = 0;
  private summarisedAt = 0;

  constructor(
    private readonly log: EventLog,
    uuid: string,
  ) {
    this.stream = `notification-${uuid}`;
  }

  async load(): Promise<Ledger> {
    for (const event of await this.log.read(this.stream, { from: this.revision + 1 })) {
      // Two loads may overlap.
      if (event.revision <= this.revision) continue;
      evolve(this.ledger, event as StoredEvent & LedgerEvent, event.recordedAt);
      this.revision = event.revision;
      if (event.type === 'LedgerSummarised') this.summarisedAt = event.revision;
    }
    return this.ledger;
  }

  /** Stores the events that `decide` gives, and resolves with its answer. It is asked again if another node came first. */
  change<Decision extends { events: LedgerEvent[] }>(
    decide: (ledger: Ledger) => Decision | Promise<Decision>,
  ): Promise<Decision> {
    return this.queue.run(this.stream, async () => {
      await this.load();
      const { revision } = this;
      const decision = await decide(this.ledger);
      const events = decision.events.map((event) => ({ ...event, version: 1 }));
      if (events.length > 0) await this.log.append(this.stream, revision, events);
      return decision;
    });
  }

  /** Replaces a long stream by one event, so that neither it nor the ledger grows for ever. */
  async compact(now: number): Promise<void> {
    if (this.revision - this.summarisedAt < SUMMARISE_AFTER_EVENTS) return;
    await this.change((ledger) => ({ events: [{ type: 'LedgerSummarised', data: summaryOf(ledger, now) }] }));
    await this.load();
    await this.log.delete(this.stream, this.summarisedAt);
  }
}
