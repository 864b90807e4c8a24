import type { Catalog } from '#catalog/catalog';
import { keyOf } from '#catalog/definitions';
import type { Defined } from '#catalog/definitions';
import { Redactor } from '#evidence/redactor';
import { isAdmin } from '#operations/caller';
import { formatDuration, isoTime } from '#operations/duration';
import { Optional, Required, integer, listOf, nested, text } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { OffsetPaged, pageOfAll } from '#operations/paging';
import { Refusal } from '#operations/refusal';
import type { Silence } from '#runs/run-services';
import { currentAt, factsOfSync, isStale } from './source-states.js';
import type { SourceDefinition, SourceState, SourceStates } from './source-states.js';
import { SERVICES, entityOf } from './target.js';

const NAMED_REPOSITORIES = 50;

export interface SourceViews {
  catalog: Catalog;
  sources: SourceStates;
  now: () => number;
}

export interface SourceRow {
  slug: string;
  type: string;
  stale: boolean;
  lastSyncAt: string | null;
  lastWebhookAt: string | null;
  repositories: number;
  withoutTeam: { total: number; entities: string[] };
  /** The rest is for those who may read everything. */
  path?: string;
  apiUrl?: string;
  lastTryAt?: string | null;
  error?: string | null;
  unreadable?: { total: number; repositories: string[] };
}

function entitiesOf(
  source: SourceDefinition,
  { repositories = [] }: Pick<SourceState, 'repositories'>,
  catalog: Catalog,
): Defined<'Entity'>[] {
  const entities = catalog.of('Entity');
  const found = repositories.flatMap((path) => {
    const { entity = '' } = entityOf(source, path);
    return entities.withReference(entity) ?? entities.called(entity.toLowerCase());
  });
  return [...new Set(found)];
}

/** It names no repository, since a reader may see only some of them. */
function lossOf(source: SourceDefinition, { lost = [] }: SourceState, catalog: Catalog): Silence[] {
  if (lost.length === 0) return [];
  const since = lost.reduce((least, [, at]) => Math.min(least, at), Infinity);
  const entities = entitiesOf(source, { repositories: lost.map(([path]) => path) }, catalog);
  const hint = `The source ${source.slug} is stale in part: its token can no longer read some repositories, so their runs after ${isoTime(since)} may be missing. list_sources says more.`;
  return [{ source: source.type, since, entities, hint }];
}

/** The sources whose latest runs may be missing. */
export function silencesOf({ catalog, sources, now }: SourceViews): Silence[] {
  return catalog
    .of('Source')
    .sorted()
    .flatMap((source): Silence[] => {
      const state = sources.of(source);
      if (!isStale(source, state, now())) return lossOf(source, state, catalog);
      const since = currentAt(source, state);
      const last = source.poll ? 'synced' : 'heard from';
      const what =
        since === undefined
          ? `it has not been ${last} yet, so its runs may be missing`
          : `it was last ${last} at ${isoTime(since)}, ${formatDuration(now() - since)} ago, so later runs may be missing`;
      const hint = `The source ${source.slug} is stale: ${what}. list_sources says more.`;
      return [{ source: source.type, since: since ?? -Infinity, entities: entitiesOf(source, state, catalog), hint }];
    });
}

export const listSources: Operation<OffsetPaged, SourceViews> = {
  name: 'list_sources',
  description:
    'The connected GitHub and GitLab sources: when each was last synced, whether it is stale and why, and its repositories with no team.',
  kind: 'read',
  collection: 'explore',
  route: { method: 'GET', path: '/sources' },
  input: OffsetPaged,
  handle(paging, { rights }, { catalog, sources, now }) {
    const rows = catalog
      .of('Source')
      .sorted()
      .flatMap((source): SourceRow[] => {
        const state = sources.of(source);
        const entities = entitiesOf(source, state, catalog).filter((entity) => rights.can('read', entity));
        const teamless = entities.filter(({ team }) => team === undefined).map(keyOf);
        const row = {
          slug: source.slug,
          type: source.type,
          stale: isStale(source, state, now()),
          lastSyncAt: isoTime(state.syncedAt),
          lastWebhookAt: isoTime(state.heardAt),
          repositories: entities.length,
          withoutTeam: { total: teamless.length, entities: teamless.slice(0, NAMED_REPOSITORIES) },
        };
        if (!rights.can('read')) return entities.length > 0 ? [row] : [];
        const { closed = [], triedAt, error = null } = state;
        const unreadable = { total: closed.length, repositories: closed.slice(0, NAMED_REPOSITORIES) };
        const apiUrl = SERVICES[source.type].apiUrl(source.apiUrl);
        return [{ ...row, path: source.path, apiUrl, lastTryAt: isoTime(triedAt), error, unreadable }];
      });
    return pageOfAll(rows, paging, (row) => row);
  },
};

class SyncBody {
  @Required(integer(0), 'How long ago it began.') tookMs!: number;
  @Required(integer(0), 'How far back from its beginning it went.') windowMs!: number;
  @Optional(text(4000), 'Why it did not succeed.') error?: string;
  @Optional(listOf(text(), 100_000)) repositories?: string[];
  @Optional(listOf(text(), 100_000), 'Those whose runs could not be read.') closed?: string[];
}

class SyncInput {
  @Required(text()) source!: string;
  @Required(nested(SyncBody)) body!: SyncBody;
}

export const reportSourceSync: Operation<SyncInput, SourceViews> = {
  name: 'report_source_sync',
  description: 'Record how a sync of a source went that ran outside the server, as runlens sync does.',
  kind: 'write',
  idempotent: true,
  collection: 'admin',
  permission: 'manage:definitions',
  route: { method: 'POST', path: '/sources/:source/syncs' },
  input: SyncInput,
  async handle({ source: reference, body }, { rights }, { catalog, sources, now }) {
    if (!isAdmin(rights)) throw new Refusal(403, 'FORBIDDEN', 'Sources are for admins alone.', 'Ask an admin.');
    const source = catalog.of('Source').resolve(reference);
    const startedAt = now() - body.tookMs;
    const { repositories, closed } = body;
    const error = body.error && new Redactor().text(body.error);
    const sync = { startedAt, since: startedAt - body.windowMs, error, repositories, closed };
    await sources.note(source, factsOfSync(source, sources.of(source), sync));
    return { source: source.slug, stale: isStale(source, sources.of(source), now()) };
  },
};
