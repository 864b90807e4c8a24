import { keyOf } from '#catalog/definitions';
import { shorten } from '#evidence/clean';
import type { Caller } from '#operations/caller';
import { jsonBytes } from '#operations/json';
import { stepsInOrder, waitsOf } from '#runs/diagnosis/steps';
import type { Waiting } from '#runs/diagnosis/steps';
import { sideAt } from '#runs/history/history';
import { RowSet } from '#runs/index/row-set';
import { STATUS_BITS, SUPERSEDED } from '#runs/index/run-table';
import { newest, select } from '#runs/index/scan';
import { rowAt } from '#runs/query/list-process-runs';
import type { RunRow } from '#runs/run-row';
import { elementNames } from '#runs/state/progress';
import { CONDITIONS, ENDED_RUN_STATUSES, RUN_STATUSES } from '#runs/statuses';
import type { RunStatus } from '#runs/statuses';
import { sightOf } from '#runs/visibility';
import type { EngineServices } from '../engine-services.js';
import { isOutdated } from './outdated.js';

/** What keeps a run from going on until someone acts, the most urgent first. */
const BLOCKS = ['inDoubt', 'lost', 'awaitingApproval', 'paused'] as const;
type Block = (typeof BLOCKS)[number];

const SHOWN_WAITS = 3;
const PAUSED = RUN_STATUSES.indexOf('Paused');
const ENDED = new Set(ENDED_RUN_STATUSES.map((status) => RUN_STATUSES.indexOf(status)));
const IN_DOUBT = 1 << CONDITIONS.indexOf('inDoubt');
const AWAITING_APPROVAL = 1 << CONDITIONS.indexOf('awaitingApproval');

export interface UnfinishedRun extends Pick<RunRow, 'uuid' | 'status' | 'process' | 'entity' | 'startedAt'> {
  blockedBy?: Block;
  waitingOn: Pick<Waiting, 'kind' | 'element' | 'since' | 'until' | 'from'>[];
  moreWaits?: number;
  definitionOutdated?: true;
}

export interface UnfinishedRuns {
  total: number;
  byStatus: Partial<Record<RunStatus, number>>;
  blocked: Partial<Record<Block, number>>;
  definitionOutdated: number;
  items: UnfinishedRun[];
}

function blockOf(id: number, now: number, { index }: EngineServices): Block | undefined {
  const { conditions, leaseUntil, state } = index.table.columns;
  if (conditions[id]! & IN_DOUBT) return 'inDoubt';
  if (leaseUntil[id]! < now) return 'lost';
  if (conditions[id]! & AWAITING_APPROVAL) return 'awaitingApproval';
  return (state[id]! & STATUS_BITS) === PAUSED ? 'paused' : undefined;
}

function outdatedRows({ activeRuns, catalog, index }: EngineServices): Set<number> {
  const byPlan = new Map<string, boolean>();
  const uuids = activeRuns.uuids().filter((uuid) => {
    const run = activeRuns.withUuid(uuid)!;
    if (!byPlan.has(run.plan)) byPlan.set(run.plan, isOutdated(run, catalog));
    return byPlan.get(run.plan);
  });
  return new Set(uuids.flatMap((uuid) => index.rowsOf(uuid)));
}

async function itemAt(
  id: number,
  facts: Pick<UnfinishedRun, 'blockedBy' | 'definitionOutdated'>,
  caller: Caller,
  services: EngineServices,
): Promise<UnfinishedRun> {
  const { index, catalog } = services;
  const entity = sightOf(caller, index.table, catalog).entities[index.table.columns.scope[id]!];
  const { uuid, status, process, startedAt } = rowAt(index, id, entity);
  const { attempt } = await sideAt(services, id);
  const byItself = ({ kind }: Waiting): number => Number(kind === 'timer' || kind === 'retry');
  const waits = waitsOf(attempt, stepsInOrder(attempt), elementNames(attempt)).toSorted(
    (a, b) => byItself(a) - byItself(b),
  );
  const waitingOn = waits.slice(0, SHOWN_WAITS).map(({ kind, element, since, until, from }) => ({
    kind,
    element: element && shorten(element, 100),
    since,
    until,
    from: jsonBytes(from ?? null) < 300 ? from : undefined,
  }));
  const moreWaits = waits.length - waitingOn.length || undefined;
  return { uuid, status, process, entity: entity ? keyOf(entity) : null, startedAt, ...facts, waitingOn, moreWaits };
}

/** Blocked runs come first, then those on an older definition, and of each sort the newest. */
export async function unfinishedRuns(
  offset: number,
  limit: number,
  caller: Caller,
  services: EngineServices,
): Promise<UnfinishedRuns> {
  const { table } = services.index;
  const now = services.now();
  const rows = select(table, {
    timeColumn: 'time',
    from: -Infinity,
    to: Infinity,
    state: (state) => !(state & SUPERSEDED) && !ENDED.has(state & STATUS_BITS),
    visible: sightOf(caller, table, services.catalog).visible,
    masks: [],
    tests: [],
  });
  const outdated = outdatedRows(services);
  const ranks = Array.from({ length: BLOCKS.length + 2 }, () => new RowSet(table.blocks));
  const byStatus = RUN_STATUSES.map(() => 0);
  let definitionOutdated = 0;
  for (const id of rows.ids()) {
    const [block, isOld] = [blockOf(id, now, services), outdated.has(id)];
    ranks[block ? BLOCKS.indexOf(block) : BLOCKS.length + Number(!isOld)]!.put(id, true);
    byStatus[table.columns.state[id]! & STATUS_BITS]!++;
    definitionOutdated += Number(isOld);
  }
  const items = ranks
    .flatMap((own) => newest(table, 'time', own, offset + limit))
    .slice(offset, offset + limit)
    .map((id) => {
      const facts = { blockedBy: blockOf(id, now, services), definitionOutdated: outdated.has(id) || undefined };
      return itemAt(id, facts, caller, services);
    });
  const counts = (names: readonly string[], own: number[]): Record<string, number> =>
    Object.fromEntries(names.flatMap((name, i) => (own[i] ? [[name, own[i]]] : [])));
  return {
    total: rows.count(),
    byStatus: counts(RUN_STATUSES, byStatus),
    blocked: counts(
      BLOCKS,
      ranks.map((own) => own.count()),
    ),
    definitionOutdated,
    items: await Promise.all(items),
  };
}
