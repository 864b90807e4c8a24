import type { CatalogSight } from '#catalog/catalog-sight';
import { readable } from '#catalog/definition-operations';
import { KINDS } from '#catalog/definitions';
import type { Defined, Kind } from '#catalog/definitions';
import { relationCountsOf } from '#catalog/explore/relations';
import type { Caller } from '#operations/caller';
import { startablePlan } from './outdated.js';

/** What readers are shown elsewhere. Definitions of the other kinds are for those who may change them. */
const FOR_READERS = new Set<Kind>(['Team', 'User', 'Resource', 'Entity', 'Process']);

export interface ProcessRow {
  slug: string;
  /** What a run that started now would pin; null while the process does not pass its checks. */
  version: string | null;
  resources: string[];
  actions?: string[];
}

export interface DefinedThings {
  definitions: Partial<Record<Kind, number>>;
  /** Between entities, by type. */
  relations: { type: string; count: number }[];
  /** Those that Runlens executes. */
  processes: ProcessRow[];
}

// A sight lasts until the catalog changes.
const known = new WeakMap<CatalogSight, DefinedThings>();

function processRow(process: Defined<'Process'>, sight: CatalogSight, mayRead: (item: Defined) => boolean): ProcessRow {
  const { slug, resources = [], elements = [] } = process;
  const actions = new Set(elements.flatMap(({ action }) => action ?? []));
  return {
    slug,
    version: startablePlan(process, sight.catalog)?.version ?? null,
    resources: resources.filter((resource) => sight.seesResource(resource)).toSorted(),
    actions: mayRead(process) ? [...actions].toSorted() : undefined,
  };
}

export function definedThings(caller: Caller, sight: CatalogSight): DefinedThings {
  const { catalog, sees } = sight;
  let things = known.get(sight);
  if (things) return things;
  const mayRead = readable(caller, catalog);
  const counts = (Object.keys(KINDS) as Kind[]).map((kind): [Kind, number] => {
    const all: readonly Defined[] = catalog.of(kind).sorted();
    return [kind, all.filter(FOR_READERS.has(kind) ? sees : mayRead).length];
  });
  things = {
    definitions: Object.fromEntries(counts.filter(([, count]) => count > 0)),
    relations: relationCountsOf(sight),
    processes: catalog
      .of('Process')
      .sorted()
      .flatMap((process) => (process.elements && sees(process) ? processRow(process, sight, mayRead) : [])),
  };
  known.set(sight, things);
  return things;
}
