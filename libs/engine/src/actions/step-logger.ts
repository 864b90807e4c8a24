import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { RevisionConflict } from '#event-log/event-log';
import { LogUnavailable } from '#event-log/storage-errors';
import type { Redactor } from '#evidence/redactor';
import type { RunServices } from '#runs/run-services';

const MAX_WAITING_LENGTH = 4 * 1024 * 1024;
const RESEND_MS = 500;
const LAST_TRIES = 2;

/** Writes one try's log. Text that comes while a write is under way goes into the next. */
export class StepLogger {
  private waiting = '';
  private stored = Promise.resolve();

  constructor(
    private readonly services: RunServices & { onFault(this: void, error: unknown): void },
    private readonly stream: string,
    private readonly redactor: Redactor,
    private readonly cutOff: AbortSignal,
  ) {}

  /** Takes whole lines. It holds a fast writer back, so that its output cannot fill the memory. */
  async write(text: string): Promise<void> {
    if (text === '') return;
    if (this.waiting === '') this.stored = this.stored.then(() => this.store());
    this.waiting += text;
    if (this.waiting.length > MAX_WAITING_LENGTH) await this.stored;
  }

  /** Resolves once all that was written so far is stored. */
  flush(): Promise<void> {
    return this.stored;
  }

  /** Text waits for a shared log to come back. Its identity keeps it from being stored twice. */
  private async store(): Promise<void> {
    const { logs, now, isShared, onFault } = this.services;
    const chunk = {
      bytes: Buffer.from(this.waiting),
      at: now(),
      ...(isShared && { identity: randomUUID().slice(-12) }),
    };
    this.waiting = '';
    for (let tries = 1; ; tries++, await sleep(RESEND_MS)) {
      try {
        await logs.append(this.stream, [chunk], this.redactor);
        return;
      } catch (error) {
        const passes = error instanceof LogUnavailable || error instanceof RevisionConflict;
        if (!passes || (this.cutOff.aborted && tries > LAST_TRIES)) return onFault(error);
      }
    }
  }
}
