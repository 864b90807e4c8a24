import type { Catalog } from '#catalog/catalog';
import type { Defined } from '#catalog/definitions';
import type { Caller, Rights } from '#operations/caller';
import { ambiguous, notFound } from '#operations/refusal';
import { SENDER_SCOPE } from './index/run-table.js';
import type { RunTable } from './index/run-table.js';
import { isExpired } from './retention/evolve-removed.js';
import { expiredRefusal } from './retention/notices.js';
import type { RunServices } from './run-services.js';
import type { RunState } from './state/run-state.js';

/** What one caller sees of the run table, by scope code. */
export interface Sight {
  visible: Uint8Array;
  entities: (Defined<'Entity'> | undefined)[];
}

// Rights are made anew whenever the catalog changes, which retires the entry. A rebuilt table has other codes.
const sights = new WeakMap<Rights, Sight & { words: unknown }>();

export function sees({ user, rights }: Caller, scope: string | null | undefined, catalog: Catalog): boolean {
  return scope === SENDER_SCOPE + user || rights.can('read', catalog.of('Entity').withUuid(scope ?? ''));
}

export function sightOf(caller: Caller, table: RunTable, catalog: Catalog): Sight {
  const { rights } = caller;
  const { words } = table.words.scope;
  const known = sights.get(rights);
  if (known?.words === words && known.visible.length === words.length) return known;
  const entities = words.map((word) => catalog.of('Entity').withUuid(word ?? ''));
  const visible = Uint8Array.from(words, (word) => Number(sees(caller, word, catalog)));
  sights.set(rights, { visible, entities, words });
  return { visible, entities };
}

/** The run that a UUID, the start of one, or a run's key stands for, among those the caller may see or could have. */
export function findRunOrExpired(
  reference: string,
  caller: Caller,
  { index, expired, catalog }: RunServices,
): { uuid: string; expiredAt?: number } {
  const { columns, words } = index.table;
  const wanted = reference.trim();
  const isOpen = (uuid: string): boolean => (caller.task?.run ?? uuid) === uuid;
  const live = index
    .named(wanted)
    .filter(({ id, uuid }) => isOpen(uuid) && sees(caller, words.scope.words[columns.scope[id]!], catalog));
  const gone = expired
    .named(wanted)
    .filter(({ uuid, scope }) => isOpen(uuid) && sees(caller, scope, catalog) && index.rowsOf(uuid).length === 0);
  // A reporter chooses its keys, and must not be able to shadow another run's UUID with one.
  const tests: ((row: { uuid: string; key: string }) => boolean)[] = [
    ({ uuid }) => uuid === wanted.toLowerCase(),
    ({ key }) => key === wanted,
    () => true,
  ];
  const rows = tests.flatMap((test) => [live.filter(test), gone.filter(test)]).find(({ length }) => length > 0);
  const [uuid, ...others] = new Set(rows?.map((row) => row.uuid));
  if (uuid === undefined) throw notFound('Run', reference, "list_process_runs gives each run's uuid.");
  if (others.length > 0) throw ambiguous('Run', reference, [uuid, ...others].toSorted());
  return { uuid, expiredAt: gone.find((row) => row.uuid === uuid)?.at };
}

export function findRunUuid(reference: string, caller: Caller, services: RunServices): string {
  const { uuid, expiredAt } = findRunOrExpired(reference, caller, services);
  if (expiredAt !== undefined) throw expiredRefusal(uuid, expiredAt);
  return uuid;
}

export async function findRun(reference: string, caller: Caller, services: RunServices): Promise<RunState> {
  const run = await services.runs.load(findRunUuid(reference, caller, services));
  // The log may be ahead of the index.
  if (isExpired(run)) throw expiredRefusal(run.uuid, run.removed!.expired!.at);
  return run;
}
