import type { Redactor } from '#evidence/redactor';
import type { LogStore } from '#runs/logs/log-store';

const MAX_WAITING_LENGTH = 4 * 1024 * 1024;

/** Writes one try's log. Text that comes while a write is under way goes into the next. */
export class StepLogger {
  private waiting = '';
  private stored = Promise.resolve();

  constructor(
    private readonly logs: LogStore,
    private readonly stream: string,
    private readonly redactor: Redactor,
    private readonly now: () => number,
    private readonly onFault: (error: unknown) => void,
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

  private async store(): Promise<void> {
    const chunk = { bytes: Buffer.from(this.waiting), at: this.now() };
    this.waiting = '';
    await this.logs.append(this.stream, [chunk], this.redactor).catch(this.onFault);
  }
}
