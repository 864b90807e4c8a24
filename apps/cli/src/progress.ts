const TERMINAL_EVERY_MS = 100;
const LOG_EVERY_MS = 2000;

/** Says on standard error how far long work has come: in one line on a terminal, and now and then elsewhere. */
export class Progress {
  private shownAt = performance.now();

  /** A terminal always gets the text that begins a long step, since no other follows until that is done. */
  show(text: string, isStep = false): void {
    const { isTTY, columns } = process.stderr;
    const everyMs = isTTY ? TERMINAL_EVERY_MS : LOG_EVERY_MS;
    if (!(isTTY && isStep) && performance.now() - this.shownAt < everyMs) return;
    this.shownAt = performance.now();
    const plain = text.replace(/\p{C}/gu, ' ');
    process.stderr.write(isTTY ? `\r\x1b[K${plain.slice(0, (columns || 80) - 1)}` : `${plain}\n`);
  }

  clear(): void {
    if (process.stderr.isTTY) process.stderr.write('\r\x1b[K');
  }
}
