import type { Database } from 'better-sqlite3';
import type { Contents, Row } from '#event-log/view-contents';
import type { Dictionary } from './dictionary.js';
import { REMOVED } from './run-table.js';
import type { RunTable } from './run-table.js';

/** The index with each row under its run and attempt, and words for codes, since ids and codes depend on batching. */
export function indexContents(table: RunTable, db: Database): Contents {
  const { size } = table;
  const dictionaries: Record<string, Dictionary> = { ...table.words, retriedStep: table.words.step };
  const columns = Object.entries(table.columns).map(([name, values]) => ({
    name,
    values: values.slice(0, size),
    words: dictionaries[name]?.words,
  }));
  // A rebuild never makes the rows of runs that have expired.
  const kept = table.columns.state.subarray(0, size).filter((state) => state !== REMOVED).length;
  const texts = db.prepare<[], Record<string, unknown> & { id: number }>('SELECT * FROM runs');
  return {
    size: () => [['rows without a run', kept - Number(db.prepare('SELECT count(*) FROM runs').pluck().get())]],
    *rows(): Generator<Row> {
      for (const { id, ...text } of texts.iterate()) {
        const row: Record<string, unknown> = { text };
        // As text, because JSON makes null of both NaN and Infinity.
        for (const { name, values, words } of columns) row[name] = words ? words[values[id]!] : String(values[id]);
        yield [`${String(text.uuid)} attempt ${String(text.attempt)}`, row];
      }
    },
  };
}
