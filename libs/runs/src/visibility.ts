import { LRUCache } from 'lru-cache';
import type { Catalog } from '#catalog/catalog';
import type { Defined, Kind } from '#catalog/definitions';
import type { Caller, Rights } from '#operations/caller';
import { ambiguous, notFound } from '#operations/refusal';
import type { Dictionary } from './index/dictionary.js';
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

interface Known extends Sight {
  rights: Rights;
}

/** These decide what a user holds. A change of any other kind can only show or hide the entity that it is of. */
const GRANTING: readonly Kind[] = ['User', 'Team', 'Role', 'RoleBinding'];
const KEPT_SCOPES = 4_000_000;

// A rebuilt table has other codes.
const sights = new WeakMap<Dictionary, LRUCache<string, Known>>();

export function sees({ user, rights }: Caller, scope: string | null | undefined, catalog: Catalog): boolean {
  return scope === SENDER_SCOPE + user || rights.can('read', catalog.of('Entity').withUuid(scope ?? ''));
}

/** Runs keep adding and updating entities, so a caller's last sight is mended and not worked out anew. */
export function sightOf(caller: Caller, table: RunTable, catalog: Catalog): Sight {
  const { rights, user, task } = caller;
  const { scope } = table.words;
  if (!sights.has(scope))
    sights.set(scope, new LRUCache({ maxSize: KEPT_SCOPES, sizeCalculation: ({ visible }) => visible.length + 1000 }));
  const key = `${user} ${task?.entity}`;
  const last = sights.get(scope)!.get(key);
  if (last?.rights === rights && last.visible.length === scope.size) return last;

  const changes = last && catalog.changesSince(last.rights.revision);
  const base = changes && !changes.some(({ kind }) => GRANTING.includes(kind)) ? last : undefined;
  const [visible, entities] = [new Uint8Array(scope.size), base?.entities.slice() ?? []];
  visible.set(base?.visible ?? []);
  const look = (code: number): void => {
    entities[code] = catalog.of('Entity').withUuid(scope.words[code] ?? '');
    visible[code] = Number(scope.words[code] === SENDER_SCOPE + user || rights.can('read', entities[code]));
  };
  for (let code = entities.length; code < scope.size; code++) look(code);
  for (const { uuid } of base ? changes! : []) look(scope.codeOf(uuid) ?? 0);
  // The same array keeps the rows that were worked out from it.
  const isSame = base && Buffer.compare(base.visible, visible) === 0;
  const sight = { visible: isSame ? base.visible : visible, entities, rights };
  // While the views reload, the catalog may be behind the rights, and the changes between would be skipped.
  if (rights.revision <= catalog.revision) sights.get(scope)!.set(key, sight);
  return sight;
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
