export const BLOCK_ROWS = 1024;
export const BLOCK_WORDS = BLOCK_ROWS / 32;

const blockIds = new Uint32Array(BLOCK_ROWS);

/** Rows of the run table, a bit for each. */
export class RowSet {
  readonly bits: Int32Array;

  constructor(readonly blocks: number) {
    this.bits = new Int32Array(blocks * BLOCK_WORDS);
  }

  grownTo(blocks: number): RowSet {
    const grown = new RowSet(blocks);
    grown.bits.set(this.bits);
    return grown;
  }

  put(id: number, member: boolean): void {
    if (member) this.bits[id >>> 5]! |= 1 << id;
    else this.bits[id >>> 5]! &= ~(1 << id);
  }

  count(): number {
    const { bits } = this;
    let count = 0;
    for (let word = 0; word < bits.length; word++) {
      if (bits[word] === 0) continue;
      const pairs = (bits[word]! - ((bits[word]! >>> 1) & 0x55555555)) | 0;
      const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
      count += Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
    }
    return count;
  }

  /** The members in one block. The array is overwritten by the next call. */
  idsIn(block: number): Uint32Array {
    const { bits } = this;
    let count = 0;
    for (let word = block * BLOCK_WORDS, end = word + BLOCK_WORDS; word < end; word++) {
      const last = word * 32 + 31;
      for (let left = bits[word]!; left !== 0; left &= left - 1) blockIds[count++] = last - Math.clz32(left & -left);
    }
    return blockIds.subarray(0, count);
  }

  /** How many members have each code in the column. */
  countBy(column: Uint32Array, size: number): Uint32Array {
    const { bits } = this;
    const counts = new Uint32Array(size);
    for (let word = 0; word < bits.length; word++) {
      const last = word * 32 + 31;
      const set = bits[word]!;
      // Where most rows are members, adding each one's bit is quicker than finding the bits.
      if ((set & 0x11) === 0x11) for (let id = last - 31; id <= last; id++) counts[column[id]!]! += (set >>> id) & 1;
      else for (let left = set; left !== 0; left &= left - 1) counts[column[last - Math.clz32(left & -left)]!]!++;
    }
    return counts;
  }

  hasAnyIn(block: number): boolean {
    for (let word = block * BLOCK_WORDS, end = word + BLOCK_WORDS; word < end; word++) if (this.bits[word]) return true;
    return false;
  }

  /** Gives the members a block at a time, which keeps a long scan within the processor's cache. */
  forEachBlock(visit: (ids: Uint32Array) => void): void {
    for (let block = 0; block < this.blocks; block++) if (this.hasAnyIn(block)) visit(this.idsIn(block));
  }

  ids(): Uint32Array {
    const all = new Uint32Array(this.count());
    let filled = 0;
    this.forEachBlock((ids) => all.set(ids, (filled += ids.length) - ids.length));
    return all;
  }
}
