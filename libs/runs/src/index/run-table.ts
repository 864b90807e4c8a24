import { Dictionary } from './dictionary.js';
import { Postings } from './postings.js';
import { BLOCK_ROWS, RowSet } from './row-set.js';

const KEPT_MOVES = 50_000;

/** The `state` byte: the status's index in RUN_STATUSES, and these flags. */
export const STATUS_BITS = 0x0f;
/** A later attempt of the run exists. */
export const SUPERSEDED = 0x10;
/** The run's latest attempt is a later one, and completed. */
export const MENDED = 0x20;
/** The whole byte, in the row of a run that has expired. No scan meets such a row, and a rebuild has none. */
export const REMOVED = 0xff;

/** The word in `scope` of a run with no entity is this, followed by its sender. Otherwise it is the entity's UUID. */
export const SENDER_SCOPE = '@';

export const WORD_COLUMNS = ['scope', 'process', 'initiator', 'source', 'failure', 'step'] as const;
export type WordColumn = (typeof WORD_COLUMNS)[number];
export type TimeColumn = 'time' | 'finishedAt';

const TYPES = {
  /** The start, or else the earliest event. */
  time: Float64Array,
  /** NaN until it has finished. */
  finishedAt: Float64Array,
  /** When the log took the attempt's first event, and the first event of a later attempt. */
  arrivedAt: Float64Array,
  supersededAt: Float64Array,
  leaseUntil: Float64Array,
  /** The start of the run's UUID. It orders runs with equal times whatever their order of arrival. */
  run: Float64Array,
  scope: Uint32Array,
  process: Uint32Array,
  initiator: Uint32Array,
  source: Uint32Array,
  failure: Uint32Array,
  step: Uint32Array,
  /** A step that failed and then passed on a retry, among the words of `step`. */
  retriedStep: Uint32Array,
  /** Codes that are equal for equal inputs, and for one branch. 0 where none is known. */
  inputs: Uint32Array,
  branch: Uint32Array,
  attempt: Uint16Array,
  state: Uint8Array,
  /** A bit for each of CONDITIONS. */
  conditions: Uint8Array,
  startKnown: Uint8Array,
  holdsLogs: Uint8Array,
  /** 1 for a run that came from a recording. */
  imported: Uint8Array,
  /** 1 for a run that a Source brought in. */
  sourced: Uint8Array,
};
type ColumnName = keyof typeof TYPES;
const NAMES = Object.keys(TYPES) as ColumnName[];
export type Columns = { [Name in ColumnName]: InstanceType<(typeof TYPES)[Name]> };
export type Row = Record<ColumnName, number>;

/** The columns that change as a run goes on. */
const MOVING = ['time', 'finishedAt', 'state', 'conditions', 'failure', 'step', 'startKnown'] as const;

/** What a row held before it changed. */
interface Move {
  id: number;
  at: number;
  values: number[];
}

/** The least and greatest time that a block has ever held. */
export interface Spans {
  min: number[];
  max: number[];
}

function allocate(rows: number): Columns {
  return Object.fromEntries(NAMES.map((name) => [name, new TYPES[name](rows)])) as Columns;
}

/**
 * One row for each attempt of each run, held as columns in order of arrival. Rows never move, so an old run that
 * arrives late costs no more than a new one; a scan skips the blocks whose span of time lies outside its window.
 */
export class RunTable {
  columns: Columns;
  size = 0;
  /** Goes up whenever a row is written. */
  version = 0;
  readonly words = Object.fromEntries(WORD_COLUMNS.map((name) => [name, new Dictionary()])) as Record<
    WordColumn,
    Dictionary
  >;
  readonly spans: Record<TimeColumn, Spans> = { time: { min: [], max: [] }, finishedAt: { min: [], max: [] } };
  /** For each scope, when a row last arrived or changed. */
  readonly changedAt: number[] = [];
  readonly rowsByScope = new Postings();
  readonly rowsByFailure = new Postings();
  readonly rowsByState = new Map<number, RowSet>();
  /** For each block, a number that goes up whenever a row is added to it or changes its scope. */
  readonly scopeVersions: number[] = [];
  readonly dirtyBlocks = new Set<number>();
  private moves: Move[] = [];

  constructor(blocks: number) {
    // Growing copies every column while calls wait, and room that is not written to takes no memory.
    this.columns = allocate((2 * blocks + 16) * BLOCK_ROWS);
  }

  get capacity(): number {
    return this.columns.time.length;
  }

  get blocks(): number {
    return Math.ceil(this.size / BLOCK_ROWS);
  }

  /** Writes a row; `size` is the id of a new one. `at` is when the log took the event behind the change. */
  set(id: number, row: Row, at: number): void {
    this.version++;
    const block = Math.floor(id / BLOCK_ROWS);
    if (id === this.size || this.columns.scope[id] !== row.scope) {
      this.scopeVersions[block] = (this.scopeVersions[block] ?? 0) + 1;
    }
    if (id === this.size) this.addRow();
    else this.noteMove(id, row, at);
    const { columns } = this;
    this.rowsByState.get(columns.state[id]!)?.put(id, false);
    this.rowsByScope.move(id, columns.scope[id]!, row.scope);
    this.rowsByFailure.move(id, columns.failure[id]!, row.failure);
    for (const name of NAMES) columns[name][id] = row[name];
    this.cover(id);
    this.dirtyBlocks.add(block);
  }

  remove(ids: number[]): void {
    const { columns } = this;
    const gone = new Set(ids);
    this.rowsByScope.remove(gone, columns.scope);
    this.rowsByFailure.remove(gone, columns.failure);
    this.moves = this.moves.filter(({ id }) => !gone.has(id));
    for (const id of ids) {
      this.rowsByState.get(columns.state[id]!)!.put(id, false);
      for (const name of NAMES) columns[name][id] = 0;
      columns.time[id] = columns.finishedAt[id] = NaN;
      columns.state[id] = REMOVED;
      this.dirtyBlocks.add(Math.floor(id / BLOCK_ROWS));
    }
  }

  /** Runs `read` on the rows as they were at `horizon`, so that none can cross a cursor or a filter between two pages. */
  asAt<Result>(horizon: number, read: () => Result): Result {
    const later = this.moves.slice(this.moves.findLastIndex(({ at }) => at <= horizon) + 1);
    const swap = ({ id, values }: Move): void => {
      const { columns } = this;
      this.rowsByState.get(columns.state[id]!)?.put(id, false);
      MOVING.forEach((name, i) => ([columns[name][id], values[i]] = [values[i]!, columns[name][id]!]));
      this.rowsByState.get(columns.state[id]!)?.put(id, true);
    };
    later.toReversed().forEach(swap);
    try {
      return read();
    } finally {
      later.forEach(swap);
    }
  }

  blockBytes(block: number): Buffer {
    return Buffer.concat(NAMES.map((name) => this.bytesOf(name, block)));
  }

  /** Blocks are loaded in order. */
  loadBlock(block: number, rows: number, bytes: Buffer): void {
    let offset = 0;
    for (const name of NAMES) offset += bytes.copy(this.bytesOf(name, block), 0, offset);
    this.scopeVersions[block] = 0;
    for (const end = this.size + rows; this.size < end; this.size++) {
      this.rowsByScope.move(this.size, 0, this.columns.scope[this.size]!);
      this.rowsByFailure.move(this.size, 0, this.columns.failure[this.size]!);
      this.cover(this.size);
    }
  }

  private bytesOf(name: ColumnName, block: number): Uint8Array {
    const { buffer, BYTES_PER_ELEMENT } = this.columns[name];
    return new Uint8Array(buffer, block * BLOCK_ROWS * BYTES_PER_ELEMENT, BLOCK_ROWS * BYTES_PER_ELEMENT);
  }

  private addRow(): void {
    if (++this.size <= this.capacity) return;
    const grown = allocate(Math.ceil((this.size * 1.5) / BLOCK_ROWS) * BLOCK_ROWS);
    for (const name of NAMES) grown[name].set(this.columns[name]);
    this.columns = grown;
    for (const [state, rows] of this.rowsByState) this.rowsByState.set(state, rows.grownTo(this.capacity / BLOCK_ROWS));
  }

  private noteMove(id: number, row: Row, at: number): void {
    const values = MOVING.map((name) => this.columns[name][id]!);
    if (MOVING.every((name, i) => Object.is(values[i], row[name])) && this.columns.scope[id] === row.scope) return;
    if (this.moves.push({ id, at, values }) > 2 * KEPT_MOVES) this.moves = this.moves.slice(-KEPT_MOVES);
    this.touch(row.scope, at);
  }

  private cover(id: number): void {
    const block = Math.floor(id / BLOCK_ROWS);
    const state = this.columns.state[id]!;
    let rows = this.rowsByState.get(state);
    if (!rows) this.rowsByState.set(state, (rows = new RowSet(this.capacity / BLOCK_ROWS)));
    rows.put(id, state !== REMOVED);
    widen(this.spans.time, block, this.columns.time[id]!);
    widen(this.spans.finishedAt, block, this.columns.finishedAt[id]!);
    this.touch(this.columns.scope[id]!, this.columns.arrivedAt[id]!);
  }

  private touch(scope: number, at: number): void {
    while (this.changedAt.length <= scope) this.changedAt.push(0);
    if (at > this.changedAt[scope]!) this.changedAt[scope] = at;
  }
}

function widen({ min, max }: Spans, block: number, time: number): void {
  if (block === min.length) {
    min.push(Infinity);
    max.push(-Infinity);
  }
  if (time < min[block]!) min[block] = time;
  if (time > max[block]!) max[block] = time;
}
