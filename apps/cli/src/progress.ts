const TERMINAL_EVERY_MS = 100;
const LOG_EVERY_MS = 2000;

/** Says on standard error how far long work has come: in one line on a terminal, and now and then elsewhere. */
export class Progress {
  private shownAt = performance.now();

  show(text: string): void {
    const { isTTY, columns } = process.stderr;
    if (performance.now() - this.shownAt < (isTTY ? TERMINAL_EVERY_MS : LOG_EVERY_MS)) return;
    this.shownAt = performance.now();
    const plain = text.replace(/\p{C}/gu, ' ');
    process.stderr.write(isTTY ? `\r\x1b[K${plain.slice(0, (columns || 80) - 1)}` : `${plain}\n`);
  }

  clear(): void {
    if (process.stderr.isTTY) process.stderr.write('\r\x1b[K');
  }
}
