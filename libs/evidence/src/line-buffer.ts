const MAX_LINE_LENGTH = 4 * 1024 * 1024;

/** Turns a stream of bytes into whole lines, so that no secret or character is met in two halves. */
export class LineBuffer {
  private readonly decoder = new TextDecoder();
  private rest = '';
  private dropped = 0;

  /** The lines that these bytes complete. Of a line past the limit, the start and the end are kept. */
  push(bytes: Uint8Array): string {
    const text = this.decoder.decode(bytes, { stream: true });
    const cut = text.lastIndexOf('\n') + 1;
    const lines = cut > 0 ? this.take() + text.slice(0, cut) : '';
    this.rest += text.slice(cut);
    if (this.rest.length > 2 * MAX_LINE_LENGTH) {
      this.dropped += this.rest.length - MAX_LINE_LENGTH;
      this.rest = this.rest.slice(0, MAX_LINE_LENGTH / 2) + this.rest.slice(-MAX_LINE_LENGTH / 2);
    }
    return lines;
  }

  /** The last line, where it has no LF. */
  end(): string {
    return this.take() + this.decoder.decode();
  }

  private take(): string {
    const { rest, dropped } = this;
    [this.rest, this.dropped] = ['', 0];
    if (dropped === 0) return rest;
    // The margin takes with it any secret that the cut split.
    const [head, tail] = [rest.slice(0, MAX_LINE_LENGTH / 2), rest.slice(MAX_LINE_LENGTH / 2)];
    return `${head.slice(0, -4096)} [${dropped + 8192} characters left out] ${tail.slice(4096)}`;
  }
}
