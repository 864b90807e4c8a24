/** For each code of a column, the rows that have it. */
export class Postings {
  private readonly rows: number[][] = [];

  of(code: number): readonly number[] {
    return this.rows[code] ?? [];
  }

  /** Code 0 stands for no word, and is not kept. */
  move(id: number, from: number, to: number): void {
    if (from === to) return;
    if (from !== 0) this.rows[from]!.splice(this.rows[from]!.lastIndexOf(id), 1);
    if (to !== 0) (this.rows[to] ??= []).push(id);
  }
}
