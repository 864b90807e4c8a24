import { logEvents } from '#sources/log-events';
import type { LogPlace } from '#sources/log-events';
import type { Outbox } from './outbox.js';

/** The log of one attempt at a step. Its offsets have no gaps: a line takes the place of what had to be dropped. */
export class StepLog {
  private offset = 0;
  private droppedBytes = 0;

  constructor(
    private readonly outbox: Outbox,
    private readonly place: Omit<LogPlace, 'at'>,
  ) {}

  write(text: string): void {
    this.append(text, true);
  }

  /** For the step's last words, which may use the room that the outbox keeps for endings. */
  end(text: string): void {
    this.append(text, false);
  }

  private append(text: string, isLog: boolean): void {
    const note = this.droppedBytes > 0 ? `[${this.droppedBytes} bytes of this log were dropped]\n` : '';
    const start = this.offset;
    for (const event of logEvents({ ...this.place, at: new Date().toISOString() }, note + text, start)) {
      if (!this.outbox.add(event, isLog)) break;
      this.offset += Buffer.byteLength((event as { text: string }).text);
    }
    const taken = this.offset - start;
    this.droppedBytes = Buffer.byteLength(text) + (taken > 0 ? note.length - taken : this.droppedBytes);
  }
}
