import type { Defined } from '#catalog/definitions';
import type { Caller } from '#operations/caller';
import { MENDED, STATE_VALUES, STATUS_BITS, SUPERSEDED } from '../index/run-table.js';
import type { RunTable, WordColumn } from '../index/run-table.js';
import { keep, select } from '../index/scan.js';
import type { Mask, Selection } from '../index/scan.js';
import type { RunServices } from '../run-services.js';
import { CONDITIONS, FAILED_RUN_STATUSES, RUN_STATUSES } from '../statuses.js';
import type { RunStatus } from '../statuses.js';
import type { Sight } from '../visibility.js';
import type { ListBody } from './list-input.js';
import { References } from './references.js';
import type { Window } from './window.js';

export interface Matches {
  /** Valid until the next scan. */
  ids: Uint32Array;
  hints: string[];
}

const statusOf = (state: number): RunStatus | undefined => RUN_STATUSES[state & STATUS_BITS];

function stateMask(passes: (state: number) => boolean): Uint8Array {
  const mask = new Uint8Array(STATE_VALUES);
  for (let state = 0; state < STATE_VALUES; state++) mask[state] = Number(passes(state));
  return mask;
}

function scopeMask(
  { visible, entities }: Sight,
  tests: ((entity: Defined<'Entity'> | undefined) => boolean)[],
): Uint8Array {
  if (tests.length === 0) return visible;
  return visible.map((seen, code) => seen && Number(tests.every((test) => test(entities[code]))));
}

/** The set that a filter's references stand for; undefined where there is no filter. */
function setOf<Reference>(
  references: Reference[] | undefined,
  resolve: (reference: Reference) => readonly string[],
): Set<string> | undefined {
  return references?.length ? new Set(references.flatMap(resolve)) : undefined;
}

function counted(count: number, singular: string, plural: string): string {
  return `${count} ${count === 1 ? singular : plural}`;
}

/**
 * The rows that a query asks for. With a `horizon`, they are those that were there at that time, for the pages after
 * the first; without one, the hints count what narrowly missed.
 */
export function matchRuns(
  body: ListBody,
  window: Window,
  horizon: number | undefined,
  caller: Caller,
  sight: Sight,
  services: RunServices,
): Matches {
  const { table } = services.index;
  const references = new References(caller, sight, table, services.catalog);
  const entities = setOf(body.entity, (reference) => [references.entity(reference)]);
  const resources = setOf(body.resource, (reference) => [references.resource(reference)]);
  const teams = setOf(body.team, (reference) => references.teams(reference));
  const scopeTests = [
    ...(entities ? [(entity?: Defined<'Entity'>): boolean => entities.has(entity?.uuid ?? '')] : []),
    ...(resources ? [(entity?: Defined<'Entity'>): boolean => resources.has(entity?.resource ?? '')] : []),
  ];
  const wanted = (state: number): boolean => !body.status?.length || body.status.includes(statusOf(state)!);
  const current = (state: number): boolean => body.anyAttempt || horizon !== undefined || !(state & SUPERSEDED);

  const selection: Selection = {
    timeColumn: body.timeField === 'finished' ? 'finishedAt' : 'time',
    from: window.from,
    to: window.to,
    states: stateMask((state) => wanted(state) && current(state)),
    scopes: scopeMask(sight, teams ? [...scopeTests, (entity) => teams.has(entity?.team ?? '')] : scopeTests),
    masks: wordMasks(body, references, services),
    tests: rowTests(body, horizon, table, services.now()),
  };
  if (horizon !== undefined) return { ids: select(table, selection), hints: [] };

  const hints: string[] = [];
  if (!caller.rights.canSomewhere('read')) {
    hints.push(
      'You hold no read permission, so you see only runs that you reported without an entity. Ask an admin for the viewer role.',
    );
  }
  const teamless = teams && scopeMask(sight, [...scopeTests, (entity) => entity?.team === undefined]);
  const unowned = teamless?.includes(1) ? select(table, { ...selection, scopes: teamless }).length : 0;
  if (unowned > 0) {
    hints.push(
      `${counted(unowned, 'more run has', 'more runs have')} no team, so no team filter finds them. Leave team out to see them.`,
    );
  }
  const asksForFailures = body.status?.some((status) => FAILED_RUN_STATUSES.includes(status));
  return asksForFailures ? withNearFailures(table, selection, body, hints) : { ids: select(table, selection), hints };
}

function wordMasks(body: ListBody, references: References, { index }: RunServices): Mask[] {
  const filters: [WordColumn, Set<string> | undefined][] = [
    ['process', setOf(body.process, (reference) => references.processes(reference))],
    ['initiator', setOf(body.initiator, (reference) => references.initiators(reference))],
    ['source', setOf(body.source, (reference) => references.sources(reference))],
    ['failure', setOf(body.failure, (reference) => references.failures(reference))],
  ];
  const { columns, words } = index.table;
  const masks = filters.flatMap(([name, set]): Mask[] =>
    set ? [{ codes: columns[name], allowed: words[name].maskOf(set) }] : [],
  );
  for (const [name, values] of Object.entries(body.labels ?? {})) {
    const label = values.length > 0 && index.label(name);
    if (label) masks.push({ codes: label.codes, allowed: label.words.maskOf(values) });
  }
  return masks;
}

function rowTests(
  { condition = [], anyAttempt }: ListBody,
  horizon: number | undefined,
  table: RunTable,
  now: number,
): Selection['tests'] {
  const { conditions, leaseUntil, arrivedAt, supersededAt } = table.columns;
  const tests: Selection['tests'] = [];
  if (condition.length > 0) {
    const bits = condition.reduce((all, name) => all | (1 << CONDITIONS.indexOf(name)), 0);
    const lostBefore = condition.includes('lost') ? now : -Infinity;
    tests.push((id) => (conditions[id]! & bits) !== 0 || leaseUntil[id]! < lostBefore);
  }
  if (horizon !== undefined)
    tests.push((id) => arrivedAt[id]! <= horizon && (anyAttempt || supersededAt[id]! > horizon));
  return tests;
}

/** One scan takes in the other kinds of failure and the attempts that a rerun hides, which are then counted out. */
function withNearFailures(
  table: RunTable,
  selection: Selection,
  { status = [], anyAttempt }: ListBody,
  hints: string[],
): Matches {
  const failed = (state: number): boolean => FAILED_RUN_STATUSES.includes(statusOf(state)!);
  const hidden = (state: number): boolean => !anyAttempt && (state & SUPERSEDED) !== 0;
  const exact = selection.states;
  const near = stateMask(
    (state) => exact[state] === 1 || (failed(state) && (!hidden(state) || status.includes(statusOf(state)!))),
  );
  const { state: states, run } = table.columns;
  const others = new Uint32Array(STATE_VALUES);
  const [mended, rerun] = [new Set<number>(), new Set<number>()];
  const ids = keep(select(table, { ...selection, states: near }), (id) => {
    const state = states[id]!;
    if (exact[state]) return true;
    if (hidden(state)) (state & MENDED ? mended : rerun).add(run[id]!);
    else others[state & STATUS_BITS]!++;
    return false;
  });
  for (let i = 0; i < ids.length && rerun.size > 0; i++) rerun.delete(run[ids[i]!]!);

  for (const other of FAILED_RUN_STATUSES) {
    const count = others[RUN_STATUSES.indexOf(other)]!;
    if (count > 0)
      hints.push(
        `${counted(count, 'more run has', 'more runs have')} the status ${other}. Add it to status to see them.`,
      );
  }
  for (const [{ size }, how] of [
    [mended, 'rerun to success'],
    [rerun, 'rerun, with no success so far'],
  ] as const) {
    if (size > 0)
      hints.push(
        `${counted(size, 'more run failed and was', 'more runs failed and were')} ${how}. Set anyAttempt: true to see them.`,
      );
  }
  return { ids, hints };
}
