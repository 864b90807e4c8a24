/** Gives each distinct word a small number. Code 0 stands for no word. */
export class Dictionary {
  readonly words: (string | null)[] = [null];
  private readonly codes = new Map<string, number>();

  get size(): number {
    return this.words.length;
  }

  codeOf(word: string): number | undefined {
    return this.codes.get(word);
  }

  add(word: string | null | undefined): number {
    if (word === null || word === undefined) return 0;
    let code = this.codes.get(word);
    if (code === undefined) this.codes.set(word, (code = this.words.push(word) - 1));
    return code;
  }

  /** A byte for each code: 1 if its word passes. */
  mask(passes: (word: string) => boolean): Uint8Array {
    const mask = new Uint8Array(this.size);
    for (let code = 1; code < mask.length; code++) if (passes(this.words[code]!)) mask[code] = 1;
    return mask;
  }

  maskOf(words: Iterable<string>): Uint8Array {
    const mask = new Uint8Array(this.size);
    for (const word of words) {
      const code = this.codes.get(word);
      if (code !== undefined) mask[code] = 1;
    }
    return mask;
  }
}
