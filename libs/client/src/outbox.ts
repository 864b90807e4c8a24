import { setTimeout as sleep } from 'node:timers/promises';
import { Refusal, messageOf } from '#operations/refusal';
import { checkEvent } from '#runs/report/check-event';
import { sendBatch } from './send-batch.js';
import type { Target } from './send-batch.js';
import type { Delivery } from './types.js';

/** Under the 1 MB that proxies commonly allow. */
const BATCH_BYTES = 512 * 1024;
const GATHER_MS = 200;
const MAX_PAUSE_MS = 15_000;
const MAX_PROBLEMS = 20;
const MAX_TIMER_MS = 2 ** 31 - 1;
/** The rest of the buffer is kept for the events that say how steps and runs end. */
const LOG_SHARE = 0.75;

interface Entry {
  number: number;
  line: string;
  bytes: number;
}

/** Events on their way out, in order and one request at a time. Only a flush keeps the program alive for them. */
export class Outbox {
  private queue: Entry[] = [];
  private bytes = 0;
  private added = 0;
  private dropped = 0;
  private batchBytes = BATCH_BYTES;
  private sending = false;
  /** Why the latest request has to be sent again. */
  private delay: string | undefined;
  private pause = new AbortController();
  private readonly closing = new AbortController();
  private readonly problems = new Set<string>();
  private readonly flushes = new Set<() => void>();

  constructor(
    private readonly target: Target | string,
    private readonly maxBytes: number,
    private readonly onProblem: (problem: string) => void,
  ) {}

  get closed(): boolean {
    return this.closing.signal.aborted;
  }

  /** Whether the server is known to be taking nothing at present. */
  get stalled(): boolean {
    return this.delay !== undefined || typeof this.target === 'string';
  }

  /** False if it was dropped. It never throws. */
  add(event: { type: string }, isLog = false): boolean {
    if (typeof this.target === 'string') return this.drop(1, this.target);
    if (this.closed) return this.drop(1, 'The client was closed.');
    let line: string;
    try {
      line = `${JSON.stringify(event)}\n`;
      checkEvent(JSON.parse(line), 'me');
    } catch (error) {
      const fault = error instanceof Refusal ? error.message : `${messageOf(error).split('\n')[0]}.`;
      return this.drop(1, `${event.type} is not valid: ${fault}`);
    }
    const bytes = Buffer.byteLength(line);
    if (this.bytes + bytes > this.maxBytes * (isLog ? LOG_SHARE : 1))
      return this.drop(1, `The buffer of ${this.maxBytes} bytes had no room for ${isLog ? 'log text' : 'them'}.`);
    this.queue.push({ number: ++this.added, line, bytes });
    this.bytes += bytes;
    if (!this.sending) void this.sendAll(this.target);
    if (this.bytes >= this.batchBytes && !this.stalled) this.pause.abort();
    return true;
  }

  async flush(waitMs: number): Promise<Delivery> {
    const last = this.added;
    const isDone = (): boolean => (this.queue[0]?.number ?? Infinity) > last;
    this.pause.abort();
    if (!isDone() && waitMs > 0)
      await new Promise<void>((resolve) => {
        const end = (): void => {
          clearTimeout(timer);
          this.flushes.delete(check);
          resolve();
        };
        const check = (): void => (isDone() ? end() : undefined);
        const timer = setTimeout(end, Math.min(waitMs, MAX_TIMER_MS));
        this.flushes.add(check);
      });
    const pending = this.queue.findLastIndex(({ number }) => number <= last) + 1;
    const late = pending > 0 ? [`Events are not sent yet. ${this.whyLate()}`] : [];
    if (late[0] && waitMs > 0) this.tell(late[0]);
    const { dropped } = this;
    return { ok: pending + dropped === 0, pending, dropped, problems: [...this.problems, ...late] };
  }

  async close(waitMs: number): Promise<Delivery> {
    await this.flush(waitMs);
    this.closing.abort();
    const left = this.queue.length;
    if (left > 0) this.drop(left, `The client was closed before they were sent. ${this.whyLate()}`);
    this.remove(0, left);
    return this.flush(0);
  }

  private whyLate(): string {
    return this.delay ?? 'The server did not answer in time.';
  }

  private drop(count: number, reason: string): false {
    const problem = `Events were dropped. ${reason}`;
    this.dropped += count;
    if (this.problems.size < MAX_PROBLEMS && !this.problems.has(problem)) {
      this.problems.add(problem);
      this.tell(problem);
    }
    return false;
  }

  private tell(problem: string): void {
    try {
      this.onProblem(problem);
    } catch (error) {
      process.emitWarning(`onProblem threw: ${messageOf(error)}`, 'RunlensWarning');
    }
  }

  private remove(start: number, count: number): void {
    for (const { bytes } of this.queue.splice(start, count)) this.bytes -= bytes;
    for (const check of this.flushes) check();
  }

  /** A flush cuts it short. */
  private async rest(ms: number): Promise<void> {
    this.pause = new AbortController();
    await sleep(ms, undefined, { ref: false, signal: this.pause.signal }).catch(() => undefined);
  }

  /** Sending a batch again is safe: the server knows an event by its content. */
  private async sendAll(target: Target): Promise<void> {
    this.sending = true;
    await this.rest(GATHER_MS);
    for (let failures = 0; this.queue.length > 0;) {
      let bytes = 0;
      const end = this.queue.findIndex((entry, i) => (bytes += entry.bytes) > this.batchBytes && i > 0);
      const batch = this.queue.slice(0, end < 0 ? undefined : end);
      const body = batch.map(({ line }) => line).join('');
      const verdict = await sendBatch(target, body, this.closing.signal);
      if (this.closed) break;
      this.delay = verdict.kind === 'later' ? verdict.reason : undefined;
      failures = verdict.kind === 'later' ? failures + 1 : 0;
      if (verdict.kind === 'stored') this.remove(0, batch.length);
      else if (verdict.kind === 'later') {
        await sleep(verdict.afterMs, undefined, { ref: false });
        // The random part keeps many clients from coming back at once.
        await this.rest(Math.min(GATHER_MS * 2 ** failures, MAX_PAUSE_MS) * (0.5 + Math.random() / 2));
      } else if (verdict.kind === 'tooLarge' && batch.length > 1) this.batchBytes = Buffer.byteLength(body) / 2;
      else {
        const bad = verdict.line && verdict.line <= batch.length ? verdict.line : undefined;
        this.drop(bad ? 1 : batch.length, verdict.reason);
        this.remove(bad ? bad - 1 : 0, bad ? 1 : batch.length);
      }
    }
    this.sending = false;
  }
}
