/** For each code of a column, the rows that have it. */
export class Postings {
  private readonly rows: number[][] = [];

  of(code: number): readonly number[] {
    return this.rows[code] ?? [];
  }

  /** Each code's rows are gone through once, however many of them go. */
  remove(ids: ReadonlySet<number>, column: Uint32Array): void {
    for (const code of new Set([...ids].map((id) => column[id]!)))
      if (code !== 0) this.rows[code] = this.rows[code]!.filter((id) => !ids.has(id));
  }

  /** Code 0 stands for no word, and is not kept. */
  move(id: number, from: number, to: number): void {
    if (from === to) return;
    if (from !== 0) this.rows[from]!.splice(this.rows[from]!.lastIndexOf(id), 1);
    if (to !== 0) (this.rows[to] ??= []).push(id);
  }
}
