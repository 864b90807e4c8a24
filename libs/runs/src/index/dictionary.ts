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

  /** Gives the next code to a saved word. A forgotten one keeps its place, so that later codes hold. */
  load(word: string | null): void {
    if (word === null) this.words.push(null);
    else this.add(word);
  }

  forget(word: string): void {
    this.words[this.codes.get(word)!] = null;
    this.codes.delete(word);
  }

  /** A byte for each code: 1 if its word passes. */
  mask(passes: (word: string) => boolean): Uint8Array {
    const mask = new Uint8Array(this.size);
    for (let code = 1; code < mask.length; code++)
      if (this.words[code] !== null && passes(this.words[code]!)) mask[code] = 1;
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
