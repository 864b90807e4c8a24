import type { Database, Statement } from 'better-sqlite3';
import { LRUCache } from 'lru-cache';
import type { StoredEvent } from '#event-log/event-log';
import type { View } from '#event-log/follower';
import type { Contents } from '#event-log/view-contents';
import { allOf } from '#event-log/write-queue';
import { FINDING_STREAM, RUN_STREAM } from '../events.js';
import { RUN_EXPIRED } from '../retention/markers.js';
import { failureLine, failureOf } from '../state/failure.js';
import { codeOf, inputsCodeOf, inputsOf } from '../state/inputs.js';
import { conditionsOf, leaseOf, retriedStepOf, runStatus } from '../state/progress.js';
import { describe } from '../state/run-state.js';
import type { Attempt, RunState } from '../state/run-state.js';
import { runUuidOf } from '../state/run-store.js';
import type { RunStore } from '../state/run-store.js';
import { CONDITIONS, RUN_STATUSES } from '../statuses.js';
import { Dictionary } from './dictionary.js';
import { indexContents } from './index-contents.js';
import { BLOCK_ROWS } from './row-set.js';
import { namedAmong, shortKeyOf } from './run-names.js';
import { MENDED, REMOVED, RunTable, SENDER_SCOPE, SUPERSEDED, WORD_COLUMNS } from './run-table.js';
import type { WordColumn } from './run-table.js';
import { ANY_RUN } from './watchers.js';
import type { Watchers } from './watchers.js';

export const FAILURE_LINE_LENGTH = 200;

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS run_blocks (block INTEGER PRIMARY KEY, rows INTEGER, columns BLOB);
  CREATE TABLE IF NOT EXISTS run_words (name TEXT, word TEXT);
  CREATE TABLE IF NOT EXISTS runs (
    id INTEGER PRIMARY KEY, uuid TEXT, attempt INTEGER, key TEXT, short_key TEXT, failure TEXT, labels TEXT
  );
  CREATE UNIQUE INDEX IF NOT EXISTS runs_by_uuid ON runs (uuid, attempt);
  CREATE INDEX IF NOT EXISTS runs_by_short_key ON runs (short_key) WHERE short_key IS NOT NULL;`;

const LABELS_AT_ONCE = 10_000;
const LABEL_VALUES = `SELECT json_group_array(runs.id), json_group_array(label.value)
  FROM runs, json_each(runs.labels) label WHERE label.key = ? AND runs.id >= ? AND runs.id < ?`;

/** The values of one label, row by row. */
export interface LabelColumn {
  words: Dictionary;
  codes: Uint32Array;
}

export interface RowText {
  id: number;
  uuid: string;
  key: string;
  failure: string | null;
}

interface Written {
  id: number;
  line: string | null;
  /** How many descriptions the run had. Its labels and inputs change only with another. */
  descriptions: number;
}

/** The view behind lists. What is scanned lies in the table's columns; what only a page shows stays in the view file. */
export class RunIndex implements View {
  readonly prefixes = [RUN_STREAM, FINDING_STREAM];
  readonly table: RunTable;
  readonly codedTables = ['run_blocks', 'run_words', 'runs'];
  /** Labels such as `commit` differ in every run, so a label becomes a column only once it is asked for. */
  private readonly labels = new LRUCache<string, LabelColumn>({ max: 16 });
  private readonly savedWords = new Map<WordColumn, number>();
  /** What was last written of the attempts that are in memory. Most events change none of it. */
  private readonly written = new WeakMap<Attempt, Written>();
  private readonly findId: Statement<[string, number], number>;
  private readonly findLatest: Statement<[string], number>;
  private readonly insertText: Statement;
  private readonly readText: Statement<[number], RowText>;
  private readonly withShortKey: Statement<[string], RowText>;
  private readonly withUuidIn: Statement<[string, string], RowText>;

  constructor(
    private readonly db: Database,
    private readonly runs: RunStore,
    readonly watchers: Watchers,
    private readonly isShared: boolean,
  ) {
    db.exec(SCHEMA);
    this.findId = db.prepare<[string, number], number>('SELECT id FROM runs WHERE uuid = ? AND attempt = ?').pluck();
    this.findLatest = db.prepare<[string], number>('SELECT id FROM runs WHERE uuid = ? ORDER BY attempt DESC').pluck();
    this.insertText = db.prepare(`INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?)
      ON CONFLICT (id) DO UPDATE SET failure = excluded.failure, labels = excluded.labels`);
    this.readText = db.prepare('SELECT id, uuid, key, failure FROM runs WHERE id = ?');
    this.withShortKey = db.prepare('SELECT id, uuid, key, failure FROM runs WHERE short_key = ?');
    this.withUuidIn = db.prepare('SELECT id, uuid, key, failure FROM runs WHERE uuid BETWEEN ? AND ?');

    this.table = new RunTable(Number(db.prepare('SELECT count(*) FROM run_blocks').pluck().get()));
    const blocks = db.prepare<[], [number, number, Buffer]>('SELECT * FROM run_blocks ORDER BY block').raw();
    for (const block of blocks.iterate()) this.table.loadBlock(...block);
    const words = db.prepare<[], [WordColumn, string | null]>('SELECT * FROM run_words ORDER BY rowid').raw();
    for (const [name, word] of words.iterate()) this.table.words[name].load(word);
    for (const name of WORD_COLUMNS) this.savedWords.set(name, this.table.words[name].size);
  }

  /** It reads all that it needs before it changes a row, so no query sees half a batch, and an outage leaves none. */
  async apply(events: StoredEvent[]): Promise<void> {
    const expired = events.filter(({ type }) => type === RUN_EXPIRED).map(({ stream }) => runUuidOf(stream));
    // A run that has been taken up again may hold findings from before.
    for (const uuid of expired) this.runs.forget(uuid);
    const byRun = new Map<string, StoredEvent[]>();
    for (const event of events) {
      const uuid = runUuidOf(event.stream);
      if (!byRun.get(uuid)?.push(event)) byRun.set(uuid, [event]);
    }
    const runs = await allOf(
      [...byRun].map(async ([uuid, own]) =>
        this.isRepeat(uuid, own) ? this.runs.load(uuid) : this.runs.advance(uuid, own),
      ),
    );
    this.remove(expired);
    for (const run of runs) {
      this.write(run);
      this.watchers.changed(run.uuid);
    }
    this.watchers.changed(ANY_RUN);
  }

  save(): void {
    const { table } = this;
    const putBlock = this.db.prepare('INSERT OR REPLACE INTO run_blocks VALUES (?, ?, ?)');
    for (const block of table.dirtyBlocks) {
      putBlock.run(block, Math.min(BLOCK_ROWS, table.size - block * BLOCK_ROWS), table.blockBytes(block));
    }
    table.dirtyBlocks.clear();
    const putWord = this.db.prepare('INSERT INTO run_words VALUES (?, ?)');
    for (const [name, saved] of this.savedWords) {
      for (const word of table.words[name].words.slice(saved)) putWord.run(name, word);
      this.savedWords.set(name, table.words[name].size);
    }
  }

  /** A fingerprint is a digest of a log's line, against which a guess at a secret could be tried. */
  forgetUnused(): void {
    const { words, rowsByFailure } = this.table;
    const unused = words.failure.words.filter((word, code) => word !== null && rowsByFailure.of(code).length === 0);
    for (const word of unused) words.failure.forget(word!);
    const sql = "UPDATE run_words SET word = NULL WHERE name = 'failure' AND word IN (SELECT value FROM json_each(?))";
    this.db.prepare(sql).run(JSON.stringify(unused));
  }

  contents(db: Database): Contents {
    return indexContents(this.table, db);
  }

  rowOf(uuid: string, attempt: Attempt): number | undefined {
    return this.writtenOf(attempt)?.id ?? this.findId.get(uuid, attempt.number);
  }

  latestRowOf(uuid: string): number | undefined {
    return this.findLatest.get(uuid);
  }

  textOf(id: number): RowText {
    return this.readText.get(id)!;
  }

  /** Undefined for the row of a run that has expired. */
  uuidAt(id: number): string | undefined {
    return this.readText.get(id)?.uuid;
  }

  rowsOf(uuid: string): number[] {
    return this.withUuidIn.all(uuid, uuid).map(({ id }) => id);
  }

  named(reference: string): RowText[] {
    return namedAmong(reference, this.withShortKey, this.withUuidIn);
  }

  label(name: string): LabelColumn {
    let column = this.labels.get(name);
    if (!column) {
      column = { words: new Dictionary(), codes: new Uint32Array(this.table.capacity) };
      // Handing a million rows over one by one would take longer than finding them.
      const values = this.db.prepare<[string, number, number], [string, string]>(LABEL_VALUES).raw();
      for (let from = 0; from < this.table.size; from += LABELS_AT_ONCE) {
        const [ids, texts] = values
          .get(name, from, from + LABELS_AT_ONCE)!
          .map((list): unknown => JSON.parse(list)) as [number[], string[]];
        for (let i = 0; i < ids.length; i++) column.codes[ids[i]!] = column.words.add(texts[i]);
      }
      this.labels.set(name, column);
    }
    return column;
  }

  private write(run: RunState): void {
    const { table } = this;
    const { words } = table;
    const mended = run.attempts.get(run.latestAttempt)?.finish?.status === 'Completed';
    let supersededAt = Infinity;
    for (const attempt of [...run.attempts.values()].toSorted((a, b) => b.number - a.number)) {
      const { process, entity, initiator, source, labels } = describe(run, attempt.number);
      const failure = failureOf(run, attempt);
      const flags = attempt.number === run.latestAttempt ? 0 : SUPERSEDED | (mended ? MENDED : 0);
      const before = this.writtenOf(attempt);
      const id = this.rowOf(run.uuid, attempt) ?? table.size;
      const described = before?.descriptions === run.descriptions.length;
      const row = {
        time: attempt.startedAt ?? attempt.firstAt,
        finishedAt: attempt.finish?.at ?? NaN,
        arrivedAt: attempt.arrivedAt,
        supersededAt,
        leaseUntil: flags ? Infinity : leaseOf(attempt),
        run: parseInt(run.uuid.slice(0, 8) + run.uuid.slice(9, 13), 16),
        scope: words.scope.add(entity ?? SENDER_SCOPE + run.sender),
        process: words.process.add(process),
        initiator: words.initiator.add(initiator),
        source: words.source.add(source),
        failure: words.failure.add(failure?.fingerprint),
        step: words.step.add(failure?.element),
        retriedStep: words.step.add(retriedStepOf(attempt)),
        inputs: described
          ? table.columns.inputs[id]!
          : inputsCodeOf(inputsOf(run, attempt), this.runs.secretsDigestOf(run, attempt)),
        branch: described ? table.columns.branch[id]! : codeOf(labels?.branch),
        attempt: attempt.number,
        state: RUN_STATUSES.indexOf(runStatus(attempt)) | flags,
        conditions: flags ? 0 : conditionsOf(attempt).reduce((bits, name) => bits | (1 << CONDITIONS.indexOf(name)), 0),
        holdsLogs: Number(run.holdsLogs === true),
        imported: Number(run.imported === true),
        sourced: Number(run.via !== undefined),
        startKnown: Number(attempt.startedAt !== undefined),
      };
      table.set(id, row, run.changedAt);
      const line = failure ? failureLine(failure, FAILURE_LINE_LENGTH) : null;
      if (!described || before.line !== line) {
        const labelText = labels ? JSON.stringify(labels) : null;
        this.insertText.run(id, run.uuid, attempt.number, run.key, shortKeyOf(run.key) || null, line, labelText);
        this.writeLabels(id, labels ?? {});
        this.written.set(attempt, { id, line, descriptions: run.descriptions.length });
      }
      supersededAt = Math.min(supersededAt, attempt.arrivedAt);
    }
  }

  /** A shared log may give a stream again from its start, and its first events alone would put the row back. */
  private isRepeat(uuid: string, [first]: StoredEvent[]): boolean {
    return this.isShared && first!.revision === 1 && this.latestRowOf(uuid) !== undefined;
  }

  private writtenOf(attempt: Attempt): Written | undefined {
    const written = this.written.get(attempt);
    return written && this.table.columns.state[written.id] !== REMOVED ? written : undefined;
  }

  private remove(uuids: string[]): void {
    if (uuids.length === 0) return;
    const remove = this.db.prepare<[string], number>('DELETE FROM runs WHERE uuid = ? RETURNING id').pluck();
    this.table.remove(uuids.flatMap((uuid) => remove.all(uuid)));
  }

  private writeLabels(id: number, labels: Record<string, string>): void {
    this.labels.forEach((column, name) => {
      if (id >= column.codes.length) {
        const grown = new Uint32Array(this.table.capacity);
        grown.set(column.codes);
        column.codes = grown;
      }
      column.codes[id] = column.words.add(Object.hasOwn(labels, name) ? labels[name] : null);
    });
  }
}
