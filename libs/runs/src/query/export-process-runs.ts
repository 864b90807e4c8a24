import { stringify } from 'csv-stringify/sync';
import { Optional, fieldsOf, nested } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { parseInput } from '#operations/parse-input';
import { Refusal } from '#operations/refusal';
import { Document } from '#operations/toolbox';
import { windowOf } from '#operations/window';
import { newest } from '../index/scan.js';
import type { RunRow } from '../run-row.js';
import type { RunServices } from '../run-services.js';
import { sightOf } from '../visibility.js';
import { AsInLists, DrillBody } from './list-input.js';
import { rowAt } from './list-process-runs.js';
import { selectorFor } from './match.js';

const CSV_TYPE = 'text/csv';
/** The file is made in one go, during which the server answers nothing else. */
export const MAX_EXPORTED_RUNS = 20_000;
const COLUMNS = [
  'uuid',
  'attempt',
  'status',
  'process',
  'resource',
  'entity',
  'team',
  'initiator',
  'source',
  'startedAt',
  'finishedAt',
  'durationMs',
  'failure',
] as const satisfies (keyof RunRow)[];
const NOT_FILTERS = new Set(['limit', 'offset', 'cursor', 'maxBytes', 'groupBy', 'metrics', 'countOnly']);

class ExportBody {
  declare timezone: string;
}
for (const name of fieldsOf(DrillBody).keys()) if (!NOT_FILTERS.has(name)) AsInLists(ExportBody.prototype, name);

class ExportInput {
  @Optional(nested(ExportBody), '', {}) body!: ExportBody;
}

/**
 * A leading ' keeps a spreadsheet from running text as a formula. One that is set to split at semicolons or tabs
 * takes no notice of quotes that open within its cell, so what follows those gets one too.
 */
function inert(text: string): string {
  return text.replace(/(?<=^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])/g, "'");
}

export const exportProcessRuns: Operation<ExportInput, RunServices> = {
  name: 'export_process_runs',
  description: `The runs that match the filters of drill_process_runs, newest first, as a CSV file. More than ${MAX_EXPORTED_RUNS} are refused, never cut.`,
  kind: 'read',
  collection: 'explore',
  route: { method: 'POST', path: '/process-runs/export', answers: CSV_TYPE },
  input: ExportInput,
  handle({ body: filters }, caller, services) {
    const { index, catalog, now } = services;
    const body = Object.assign(parseInput(DrillBody, {}), filters);
    const sight = sightOf(caller, index.table, catalog);
    const rows = selectorFor(body, caller, sight, services).rows(
      windowOf(body.since, body.until, body.timezone, now()),
    );
    const total = rows.count();
    if (total > MAX_EXPORTED_RUNS) {
      const message = `${total} runs match, and an export holds at most ${MAX_EXPORTED_RUNS}.`;
      throw new Refusal(413, 'TOO_LARGE', message, 'Narrow the window or the filters, and export in parts.');
    }
    const lines = newest(index.table, body.timeField === 'finished' ? 'finishedAt' : 'time', rows, total).map((id) => {
      const row = rowAt(index, id, sight.entities[index.table.columns.scope[id]!]);
      return COLUMNS.map((name) => row[name]);
    });
    // Without the byte order mark, Excel reads the file in the system's code page.
    const text = stringify([COLUMNS, ...lines], {
      bom: true,
      record_delimiter: 'windows',
      cast: { string: (value, { records }) => ({ value: inert(value), quoted: records > 0 }) },
    });
    return new Document(CSV_TYPE, text);
  },
};
