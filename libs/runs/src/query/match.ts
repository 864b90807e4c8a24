import type { Defined } from '#catalog/definitions';
import type { Caller } from '#operations/caller';
import { Refusal } from '#operations/refusal';
import { flakyRows } from '../history/flakes.js';
import type { RowSet } from '../index/row-set.js';
import { MENDED, STATUS_BITS, SUPERSEDED } from '../index/run-table.js';
import type { RunTable, WordColumn } from '../index/run-table.js';
import { isSelected, select } from '../index/scan.js';
import type { Mask, Selection } from '../index/scan.js';
import { expiredWindowHint } from '../retention/notices.js';
import type { RunServices, Silence } from '../run-services.js';
import { CONDITIONS, ENDED_RUN_STATUSES, FAILED_RUN_STATUSES, RUN_STATUSES } from '../statuses.js';
import type { RunStatus } from '../statuses.js';
import { sees } from '../visibility.js';
import type { Sight } from '../visibility.js';
import type { DrillBody, ListBody } from './list-input.js';
import { References } from './references.js';
import { scopesOf } from './scope-teams.js';
import type { Window } from '#operations/window';

const NAMED_SILENCES = 3;

/** What may differ between two looks with the same filters. */
type Narrowing = Partial<Pick<ListBody, 'status' | 'condition' | 'timeField'>>;
type Span = Pick<Window, 'from' | 'to'>;

export interface Selector {
  rows(window: Span, narrowing?: Narrowing): RowSet;
  /** A test of single rows, whatever their time. */
  matcher(): (id: number) => boolean;
  /** They count what narrowly missed. `earliest` is how far back the answer looks, if that is before the window. */
  hints(window: Span, narrowing?: Narrowing, earliest?: number): string[];
}

const ENDED = new Set<RunStatus | undefined>(ENDED_RUN_STATUSES);
const statusOf = (state: number): RunStatus | undefined => RUN_STATUSES[state & STATUS_BITS];

function scopeMasks(
  table: RunTable,
  { entities }: Sight,
  tests: ((entity: Defined<'Entity'> | undefined) => boolean)[],
): Mask[] {
  return tests.map((test) => {
    const allowed = new Uint8Array(entities.length);
    for (let code = 1; code < allowed.length; code++) allowed[code] = Number(test(entities[code]));
    return { codes: table.columns.scope, allowed };
  });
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

/** Finds the rows that a query asks for. With a `horizon`, they are those that were there at that time. */
export function selectorFor(
  body: DrillBody,
  caller: Caller,
  sight: Sight,
  services: RunServices,
  horizon?: number,
): Selector {
  const { table } = services.index;
  const references = new References(caller, sight, table, services.catalog);
  const entities = setOf(body.entity, (reference) => [references.entity(reference)]);
  const resources = setOf(body.resource, (reference) => [references.resource(reference)]);
  const teams = setOf(body.team, (reference) => references.teams(reference));
  const scopeTests = [
    ...(body.without?.includes('entity') ? [(entity?: Defined<'Entity'>): boolean => !entity] : []),
    ...(body.without?.includes('team') ? [(entity?: Defined<'Entity'>): boolean => !entity?.team] : []),
    ...(entities ? [(entity?: Defined<'Entity'>): boolean => entities.has(entity?.uuid ?? '')] : []),
    ...(resources ? [(entity?: Defined<'Entity'>): boolean => resources.has(entity?.resource ?? '')] : []),
  ];
  const expiryHint = (window: Span): string | false => {
    const last = services.expired.latestIn(window, (scope) => {
      if (entities?.has(scope) === false) return false;
      const entity = services.catalog.of('Entity').withUuid(scope);
      const isWanted = scopeTests.every((test) => test(entity)) && (teams?.has(entity?.team ?? '') ?? true);
      return isWanted && sees(caller, scope, services.catalog);
    });
    return last !== undefined && expiredWindowHint(last);
  };
  const masks = [
    ...scopeMasks(table, sight, scopeTests),
    ...orExpired(() => wordMasks(body, references, services), expiryHint),
  ];
  const teamMasks = teams ? [{ codes: table.columns.scope, allowed: scopesOf(teams, sight) }] : [];
  const current = (state: number): boolean => body.anyAttempt || horizon !== undefined || !(state & SUPERSEDED);

  const ownRows = caller.task && services.index.rowsOf(caller.task.run);

  function selectionOf(
    { from, to }: Span,
    { status = body.status, condition = body.condition, timeField = body.timeField }: Narrowing = {},
  ): Selection {
    return {
      timeColumn: timeField === 'finished' ? 'finishedAt' : 'time',
      from,
      to,
      // Only an unfinished run has a condition, so the test of single rows never has to meet the others.
      state: (state) =>
        (!status?.length || status.includes(statusOf(state)!)) &&
        !(condition?.length && ENDED.has(statusOf(state))) &&
        current(state),
      visible: sight.visible,
      masks: [...teamMasks, ...masks],
      tests: [
        ...rowTests({ condition, anyAttempt: body.anyAttempt }, horizon, table, services.now()),
        ...(ownRows ? [(id: number) => ownRows.includes(id)] : []),
      ],
    };
  }

  const sources = setOf(body.source, (reference) => [reference.trim().toLowerCase()]);
  const isAskedFor = (entity: Defined<'Entity'>): boolean =>
    caller.rights.can('read', entity) &&
    scopeTests.every((test) => test(entity)) &&
    (teams?.has(entity.team ?? '') ?? true);
  /** A source that was never synced has no known entities, so any run may be its. */
  const mayHide = ({ source, since, entities: own }: Silence, { to }: Span): boolean =>
    to > since && (sources?.has(source) ?? true) && (own.length > 0 ? own.some(isAskedFor) : caller.rights.can('read'));

  function hints(window: Span, narrowing: Narrowing = {}, earliest: number = window.from): string[] {
    const selection = selectionOf(window, narrowing);
    const { status = body.status } = narrowing;
    const teamless = teams && { codes: table.columns.scope, allowed: scopesOf(null, sight) };
    // What is flaky is not known within the scan, which counts the near misses.
    const counts = !body.flakyStep?.length;
    const unowned =
      counts && teamless?.allowed.includes(1)
        ? select(table, { ...selection, masks: [teamless, ...masks] }).count()
        : 0;
    const silent = services.silences().flatMap((silence) => (mayHide(silence, window) ? silence.hint : []));
    return [
      !caller.rights.canSomewhere('read') &&
        'You hold no read permission, so you see only runs that you reported without an entity. Ask an admin for the viewer role.',
      expiryHint({ from: earliest, to: window.to }),
      ...silent.slice(0, NAMED_SILENCES),
      silent.length > NAMED_SILENCES &&
        `${counted(silent.length - NAMED_SILENCES, 'more source is', 'more sources are')} stale.`,
      unowned > 0 &&
        `${counted(unowned, 'more run has', 'more runs have')} no team, so no team filter finds them. Leave team out to see them.`,
      ...(counts && status?.some((one) => FAILED_RUN_STATUSES.includes(one))
        ? nearFailures(table, selection, status, body.anyAttempt)
        : []),
    ].filter((hint) => hint !== false);
  }

  function matcher(): (id: number) => boolean {
    const selection = selectionOf({ from: -Infinity, to: Infinity });
    return (id) => isSelected(table, selection, id);
  }

  function rows(window: Span, narrowing?: Narrowing): RowSet {
    const all = select(table, selectionOf(window, narrowing));
    return body.flakyStep?.length ? flakyRows(table, all, body.flakyStep) : all;
  }

  return { rows, matcher, hints };
}

/** A word that only expired runs had is no longer found, which must not read as if no run ever had it. */
function orExpired(find: () => Mask[], expiryHint: (window: Span) => string | false): Mask[] {
  try {
    return find();
  } catch (error) {
    if (!(error instanceof Refusal) || error.status !== 404) throw error;
    const hint = [error.hint, expiryHint({ from: -Infinity, to: Infinity })].filter(Boolean).join(' ');
    throw new Refusal(error.status, error.code, error.message, hint);
  }
}

function wordMasks(body: DrillBody, references: References, { index }: RunServices): Mask[] {
  const filters: [WordColumn, Set<string> | undefined][] = [
    ['process', setOf(body.process, (reference) => references.processes(reference))],
    ['initiator', setOf(body.initiator, (reference) => references.initiators(reference))],
    ['source', setOf(body.source, (reference) => references.sources(reference))],
    ['failure', setOf(body.failure, (reference) => references.failures(reference))],
    ['step', setOf(body.step, (name) => [name])],
  ];
  const { columns, words } = index.table;
  const masks = filters.flatMap(([name, set]): Mask[] =>
    set ? [{ codes: columns[name], allowed: words[name].maskOf(set) }] : [],
  );
  for (const [name, values] of Object.entries(body.labels ?? {})) {
    const label = values.length > 0 && index.label(name);
    if (label) masks.push({ codes: label.codes, allowed: label.words.maskOf(values) });
  }
  for (const name of body.without ?? []) {
    if (name === 'entity' || name === 'team') continue;
    const own = name.startsWith('labels.')
      ? index.label(name.slice('labels.'.length))
      : { codes: columns[name as WordColumn], words: words[name as WordColumn] };
    masks.push({ codes: own.codes, allowed: new Uint8Array(own.words.size).fill(1, 0, 1) });
  }
  return masks;
}

function rowTests(
  { condition = [], anyAttempt }: Pick<ListBody, 'condition' | 'anyAttempt'>,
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

/** Counts the other kinds of failure, and the failed attempts that a rerun hides. */
function nearFailures(table: RunTable, selection: Selection, status: RunStatus[], anyAttempt: boolean): string[] {
  const hidden = (state: number): boolean => !anyAttempt && (state & SUPERSEDED) !== 0;
  const hints: string[] = [];
  for (const other of FAILED_RUN_STATUSES.filter((failed) => !status.includes(failed))) {
    const count = select(table, {
      ...selection,
      state: (state) => statusOf(state) === other && !hidden(state),
    }).count();
    if (count > 0)
      hints.push(
        `${counted(count, 'more run has', 'more runs have')} the status ${other}. Add it to status to see them.`,
      );
  }

  const { state: states, run } = table.columns;
  const wanted = status.filter((own) => FAILED_RUN_STATUSES.includes(own));
  const earlier = select(table, { ...selection, state: (state) => hidden(state) && wanted.includes(statusOf(state)!) });
  const [mended, rerun] = [new Set<number>(), new Set<number>()];
  for (const id of earlier.ids()) (states[id]! & MENDED ? mended : rerun).add(run[id]!);
  if (rerun.size > 0) select(table, selection).forEachBlock((ids) => ids.forEach((id) => rerun.delete(run[id]!)));
  for (const [{ size }, how] of [
    [mended, 'rerun to success'],
    [rerun, 'rerun, with no success so far'],
  ] as const) {
    if (size > 0)
      hints.push(
        `${counted(size, 'more run failed and was', 'more runs failed and were')} ${how}. Set anyAttempt: true to see them.`,
      );
  }
  return hints;
}
