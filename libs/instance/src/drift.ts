import { crc32 } from 'node:zlib';
import type { Contents, Row } from '#event-log/view-contents';
import { isObject } from '#operations/json';

const BUCKETS = 4096;
const ROWS_PER_STEP = 200;
/** Of each part. */
const NAMED_ROWS = 20;

/** Values are left out, since some are secret. */
export interface Difference {
  part: string;
  row: string;
  problem: 'missing' | 'unexpected' | 'changed';
  fields?: string[];
}

type Rows = Contents[string];
const NONE: Rows = () => [];
const bucketOf = (key: string): number => crc32(key) % BUCKETS;

function fieldsThatDiffer(a: unknown, b: unknown): string[] {
  if (!isObject(a) || !isObject(b)) return [];
  return Object.keys({ ...a, ...b }).filter((name) => JSON.stringify(a[name]) !== JSON.stringify(b[name]));
}

/**
 * Compares rows that come in any order, in little memory: checksums are summed in buckets by key, and only the buckets
 * whose sums differ are then read row by row.
 */
export class Comparison {
  /** Whether rows differ beyond those that were named. */
  hasMore = false;
  private readonly sums = new Map<Rows, Float64Array>();

  /** A row whose key starts with one of the `skipped` ids is left out. */
  constructor(
    private readonly pace: () => Promise<void>,
    private readonly skipped: ReadonlySet<string>,
  ) {}

  async differences(expected: Contents, actual: Contents): Promise<Difference[]> {
    const found: Difference[] = [];
    for (const part of Object.keys({ ...expected, ...actual })) {
      const [wanted, held] = [expected[part] ?? NONE, actual[part] ?? NONE];
      const [a, b] = [await this.sumsOf(wanted), await this.sumsOf(held)];
      const buckets = [...a.keys()].filter((bucket) => a[bucket] !== b[bucket]);
      if (buckets.length === 0) continue;
      const some = new Set(buckets.slice(0, NAMED_ROWS));
      const named = this.name(part, await this.rowsIn(some, wanted), await this.rowsIn(some, held));
      this.hasMore ||= Math.max(buckets.length, named.length) > NAMED_ROWS;
      found.push(...named.slice(0, NAMED_ROWS));
    }
    return found;
  }

  private name(part: string, wanted: Map<string, unknown[]>, held: Map<string, unknown[]>): Difference[] {
    const lacking = (values: unknown[], others: unknown[]): unknown[] =>
      values.filter((value) => !others.some((other) => JSON.stringify(value) === JSON.stringify(other)));
    return [...new Set([...wanted.keys(), ...held.keys()])].toSorted().flatMap((row): Difference[] => {
      const [a, b] = [wanted.get(row) ?? [], held.get(row) ?? []];
      if (a.length !== b.length) return [{ part, row, problem: a.length > b.length ? 'missing' : 'unexpected' }];
      const [lost, gained] = [lacking(a, b), lacking(b, a)];
      if (lost.length + gained.length === 0) return [];
      return [{ part, row, problem: 'changed', fields: fieldsThatDiffer(lost[0], gained[0]) }];
    });
  }

  private async sumsOf(rows: Rows): Promise<Float64Array> {
    if (this.sums.has(rows)) return this.sums.get(rows)!;
    const sums = new Float64Array(BUCKETS);
    await this.each(rows, (row) => (sums[bucketOf(row[0])]! += 1 + crc32(JSON.stringify(row))));
    this.sums.set(rows, sums);
    return sums;
  }

  private async rowsIn(buckets: Set<number>, rows: Rows): Promise<Map<string, unknown[]>> {
    const byKey = new Map<string, unknown[]>();
    await this.each(rows, ([key, value]) => {
      if (buckets.has(bucketOf(key)) && !byKey.get(key)?.push(value)) byKey.set(key, [value]);
    });
    return byKey;
  }

  private async each(rows: Rows, visit: (row: Row) => unknown): Promise<void> {
    let count = 0;
    for (const row of rows()) {
      if (!this.skipped.has(row[0].split(' ', 1)[0]!)) visit(row);
      if (++count % ROWS_PER_STEP === 0) await this.pace();
    }
  }
}
