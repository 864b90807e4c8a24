import { CatalogSight } from '#catalog/catalog-sight';
import { keyOf } from '#catalog/definitions';
import type { EntityChecks } from '#catalog/entity-checks';
import { entityRow } from '#catalog/explore/entity-rows';
import type { EntityRow } from '#catalog/explore/entity-rows';
import { edgesOf } from '#catalog/explore/relations';
import type { Edge } from '#catalog/explore/relations';
import { shorten } from '#evidence/clean';
import { isoTime } from '#operations/duration';
import { Required, text } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { Budgeted, DEFAULT_MAX_BYTES, fitRows } from '#operations/paging';
import { SUPERSEDED } from '../index/run-table.js';
import { newestFirst } from '../index/scan.js';
import { EARLIER_RUNS_EXPIRED } from '../retention/notices.js';
import type { RunRow } from '../run-row.js';
import type { RunServices } from '../run-services.js';
import { rowAt } from './list-process-runs.js';

const USUAL_ROWS = 30;
const LATEST_RUNS = 5;

export interface EntitySummary extends EntityRow {
  description: string | null;
  checks: { name: string; status: string; message?: string; url?: string; at: string }[];
  relations: (Omit<Edge, 'entity'> & { entity: string })[];
  latestRuns: Pick<RunRow, 'uuid' | 'process' | 'status' | 'startedAt' | 'durationMs' | 'failure'>[];
  runCount: number;
  hints?: string[];
  omitted?: { properties?: number; checks?: number; relations?: number; how: string };
}

class SummaryInput extends Budgeted {
  @Required(text()) entity_uuid!: string;
}

export const getEntitySummary: Operation<SummaryInput, RunServices & { checks: EntityChecks }> = {
  name: 'get_entity_summary',
  description: 'One entity at a glance: its properties, checks, relations and latest runs. Long values are shortened.',
  kind: 'read',
  collection: 'explore',
  route: { method: 'GET', path: '/entities/:entity_uuid/summary' },
  input: SummaryInput,
  handle({ entity_uuid: reference, maxBytes }, caller, { catalog, checks, index, expired }) {
    const sight = CatalogSight.of(caller, catalog);
    const entity = sight.entity(reference);
    const { table } = index;
    const ids = table.rowsByScope
      .of(table.words.scope.codeOf(entity.uuid) ?? 0)
      .filter((id) => !(table.columns.state[id]! & SUPERSEDED));
    const runs = ids
      .toSorted(newestFirst(table, 'time'))
      .slice(0, LATEST_RUNS)
      .map((id) => rowAt(index, id, entity));
    const [results, edges] = [checks.of(entity.uuid), [...edgesOf(entity, sight)]];
    const scale = Math.max(1, maxBytes / DEFAULT_MAX_BYTES);
    const length = Math.floor(Math.min(200 * scale, Math.max(40, maxBytes / 20)));

    return fitRows(Math.ceil(USUAL_ROWS * scale), maxBytes, (rows): EntitySummary => {
      const { omittedProperties, ...row } = entityRow(entity, rows, length);
      const left = {
        properties: omittedProperties ?? 0,
        checks: results.length - rows,
        relations: edges.length - rows,
      };
      const omitted = Object.entries(left).filter(([, count]) => count > 0);
      return {
        ...row,
        description: entity.description ? shorten(entity.description, 2 * length) : null,
        checks: results.slice(0, rows).map(({ name, status, message, url, at }) => ({
          name,
          status,
          message: message && shorten(message, length),
          url: url && shorten(url, 2 * length),
          at: isoTime(at),
        })),
        relations: edges
          .slice(0, rows)
          .map(({ type, direction, entity: other }) => ({ type, direction, entity: keyOf(other) })),
        latestRuns: runs.slice(0, rows).map(({ uuid, process, status, startedAt, durationMs, failure }) => ({
          uuid,
          process,
          status,
          startedAt,
          durationMs,
          failure,
        })),
        runCount: ids.length,
        ...(expired.hasAnyOf(entity.uuid) && { hints: [EARLIER_RUNS_EXPIRED] }),
        ...(omitted.length > 0 && {
          omitted: {
            ...Object.fromEntries(omitted),
            how: 'Raise maxBytes, or use query_catalog with fields and get_entity_relation_graph.',
          },
        }),
      };
    });
  },
};
