import type { Database } from 'better-sqlite3';

export type Row = [key: string, value: unknown];

/** By part, its rows in any order. They may be read more than once, and stay the same while the view goes on. */
export type Contents = Record<string, () => Iterable<Row>>;

/** What a view may tell `verify`. Most need neither. */
export interface Comparable {
  /**
   * What it holds in memory now; by default, its fields that are a Map or a Set. `db` is the view file as
   * it is now, and stays so.
   */
  contents?(db: Database): Contents;
  /** Its tables whose bytes depend on how events were batched. They are compared through `contents` alone. */
  readonly codedTables?: readonly string[];
}

type Collection = Map<unknown, unknown> | Set<unknown>;

const isCollection = (value: unknown): value is Collection => value instanceof Map || value instanceof Set;

function rowsOf(collection: Collection): Row[] {
  return [...collection.entries()].flatMap(([key, value]): Row[] =>
    isCollection(value)
      ? rowsOf(value).map(([inner, own]) => [`${String(key)} ${inner}`, own])
      : [[String(key), value]],
  );
}

/** The fields that are a Map or a Set. Their values are not copied, so a view replaces one rather than change it. */
export function collectionsIn(fields: object): Contents {
  const contents: Contents = {};
  for (const [name, field] of Object.entries(fields)) {
    if (!isCollection(field)) continue;
    const rows = rowsOf(field);
    contents[name] = () => rows;
  }
  return contents;
}

export function memoryOf(views: readonly Comparable[], db: Database): Contents {
  return Object.fromEntries(
    views.flatMap((view) =>
      Object.entries(view.contents?.(db) ?? collectionsIn(view)).map(([part, rows]) => [
        `${view.constructor.name}.${part}`,
        rows,
      ]),
    ),
  );
}

/** Every table, whichever view made it. A row goes by its primary key, or else by its first column. */
export function tablesOf(views: readonly Comparable[], db: Database): Contents {
  const skipped = new Set(['checkpoint', ...views.flatMap((view) => view.codedTables ?? [])]);
  const tables = db.prepare<[], string>("SELECT name FROM sqlite_schema WHERE type = 'table'").pluck().all();
  const keyColumns = db.prepare<[string], string>('SELECT name FROM pragma_table_info(?) WHERE pk OR cid = 0').pluck();
  const contents: Contents = {};
  for (const table of tables.filter((name) => !skipped.has(name))) {
    const key = keyColumns.all(table);
    const all = db.prepare<[], Record<string, unknown>>(`SELECT * FROM "${table.replaceAll('"', '""')}"`);
    contents[table] = function* (): Generator<Row> {
      for (const row of all.iterate()) yield [key.map((column) => row[column]).join(' '), row];
    };
  }
  return contents;
}
