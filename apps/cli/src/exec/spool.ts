import { appendFileSync, closeSync, mkdtempSync, openSync, readSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Refusal } from '#operations/refusal';
import type { ReportedEvent } from '#runs/events';
import type { ReportAnswer } from '#runs/report/report-run-events';
import type { Call } from '../connect.js';

const BATCH_BYTES = 3 * 1024 * 1024;
const SEND_EVERY_MS = 500;
const MAX_PAUSE_MS = 15_000;

/**
 * Events on their way out. They wait in a file, so that a slow or absent server holds up neither the command nor
 * memory, and so that what could not be sent can be imported later.
 */
export class Spool {
  readonly folder = mkdtempSync(join(tmpdir(), 'runlens-'));
  readonly path = join(this.folder, 'run.ndjson');
  /** The run's UUID, once the server has taken any of it. */
  uuid: string | undefined;
  /** Why the latest write or send failed. */
  error: unknown;
  private readonly file = openSync(this.path, 'a+', 0o600);
  private written = 0;
  private sent = 0;
  private broken = false;
  private readonly ending = new AbortController();
  private readonly sending: Promise<void>;

  constructor(private readonly call: Call) {
    this.sending = this.sendLoop();
  }

  add(event: ReportedEvent): void {
    if (this.broken) return;
    const line = Buffer.from(`${JSON.stringify(event)}\n`);
    try {
      appendFileSync(this.file, line);
      this.written += line.length;
    } catch (error) {
      [this.error, this.broken] = [error, true];
    }
  }

  /** Sends the rest, for as long as some of it is taken every `patienceMs`. True, and the file gone, if all was. */
  async finish(patienceMs: number): Promise<boolean> {
    this.ending.abort();
    for (let before = -1; before !== this.sent;) {
      before = this.sent;
      if (await Promise.race([this.sending.then(() => true), sleep(patienceMs, false)])) break;
    }
    if (this.broken || this.sent < this.written) return false;
    closeSync(this.file);
    rmSync(this.folder, { recursive: true });
    return true;
  }

  private async sendLoop(): Promise<void> {
    const { signal } = this.ending;
    for (let pauseMs = SEND_EVERY_MS, last = false; !last;) {
      await sleep(pauseMs, undefined, { signal }).catch(() => undefined);
      last = signal.aborted;
      try {
        while (this.sent < this.written) await this.sendBatch();
        pauseMs = SEND_EVERY_MS;
      } catch (error) {
        this.error = error;
        if (error instanceof Refusal && error.status < 500 && error.status !== 429) return;
        pauseMs = Math.min(2 * pauseMs, MAX_PAUSE_MS);
      }
    }
  }

  private async sendBatch(): Promise<void> {
    const bytes = Buffer.allocUnsafe(Math.min(BATCH_BYTES, this.written - this.sent));
    readSync(this.file, bytes, 0, bytes.length, this.sent);
    const length = bytes.lastIndexOf('\n') + 1 || bytes.length;
    const { runs } = await this.call<ReportAnswer>('report_run_events', { body: bytes.toString('utf8', 0, length) });
    [this.uuid] = Object.values(runs);
    this.sent += length;
  }
}
