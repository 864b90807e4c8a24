import type { Zone } from 'luxon';
import type { Catalog } from '#catalog/catalog';
import { keyOf } from '#catalog/definitions';
import type { Caller } from '#operations/caller';
import { Dictionary } from '../index/dictionary.js';
import type { RunIndex } from '../index/run-index.js';
import { STATUS_BITS } from '../index/run-table.js';
import type { TimeColumn } from '../index/run-table.js';
import { RUN_STATUSES } from '../statuses.js';
import type { Sight } from '../visibility.js';
import type { GroupName } from './list-input.js';
import { Calendar } from './periods.js';

export type GroupKey = string | null | (string | null)[];

/** The matching rows sorted into groups. */
export interface Dimension {
  /** The group of each match, in the order of the matches. */
  codes: Uint32Array;
  size: number;
  keyOf(this: void, code: number): GroupKey;
  /** For a group of time, when it starts. */
  startOf?(this: void, code: number): number;
}

export interface Grouping {
  ids: Uint32Array;
  timeColumn: TimeColumn;
  zone: Zone;
  caller: Caller;
  sight: Sight;
  index: RunIndex;
  catalog: Catalog;
}

const scratch = [new Uint32Array(0), new Uint32Array(0)];

function gather(ids: Uint32Array, column: Uint32Array, codes: Uint32Array): Uint32Array {
  for (let i = 0; i < ids.length; i++) codes[i] = column[ids[i]!]!;
  return codes;
}

function byWord(ids: Uint32Array, column: Uint32Array, { words }: Dictionary, codes: Uint32Array): Dimension {
  return { codes: gather(ids, column, codes), size: words.length, keyOf: (code) => words[code]! };
}

function byStatus({ ids, index }: Grouping, codes: Uint32Array): Dimension {
  const { state } = index.table.columns;
  for (let i = 0; i < ids.length; i++) codes[i] = state[ids[i]!]! & STATUS_BITS;
  return { codes, size: RUN_STATUSES.length, keyOf: (code) => RUN_STATUSES[code]! };
}

function byTeam({ ids, index, sight }: Grouping, codes: Uint32Array): Dimension {
  const teams = new Dictionary();
  const teamOfScope = Uint32Array.from(sight.entities, (entity) => teams.add(entity?.team));
  return byWord(gather(ids, index.table.columns.scope, codes), teamOfScope, teams, codes);
}

function byEntity({ ids, index, sight: { entities }, caller, catalog }: Grouping, codes: Uint32Array): Dimension {
  const entityOfScope = new Uint32Array(entities.length);
  for (let code = 0; code < entities.length; code++) if (entities[code]) entityOfScope[code] = code;
  return {
    codes: gather(gather(ids, index.table.columns.scope, codes), entityOfScope, codes),
    size: entities.length,
    keyOf(code) {
      const entity = entities[code];
      if (!entity) return null;
      const namesakes = catalog.of('Entity').called(entity.slug);
      const shared = namesakes.some(
        (other) => other !== entity && other.slug === entity.slug && caller.rights.can('read', other),
      );
      return shared ? keyOf(entity) : entity.slug;
    },
  };
}

function byPeriod({ ids, index, timeColumn }: Grouping, calendar: Calendar, codes: Uint32Array): Dimension {
  const times = index.table.columns[timeColumn];
  const { periods } = calendar;
  let [code, start, end] = [0, Infinity, -Infinity];
  for (let i = 0; i < ids.length; i++) {
    const time = times[ids[i]!]!;
    if (time < start || time >= end) {
      code = calendar.codeAt(time);
      ({ start, end } = periods[code]!);
    }
    codes[i] = code;
  }
  return { codes, size: periods.length, keyOf: (own) => periods[own]!.key, startOf: (own) => periods[own]!.start };
}

function byName(name: GroupName, grouping: Grouping, slot: number): Dimension {
  const { ids, index, zone } = grouping;
  if (scratch[slot]!.length < ids.length) scratch[slot] = new Uint32Array(index.table.capacity);
  const codes = scratch[slot]!.subarray(0, ids.length);
  switch (name) {
    case 'status':
      return byStatus(grouping, codes);
    case 'team':
      return byTeam(grouping, codes);
    case 'entity':
      return byEntity(grouping, codes);
    case 'hour':
    case 'day':
    case 'week':
    case 'month':
      return byPeriod(grouping, Calendar.of(name, zone), codes);
    case 'process':
    case 'initiator':
    case 'source':
    case 'failure':
    case 'step':
      return byWord(ids, index.table.columns[name], index.table.words[name], codes);
    default: {
      const label = index.label(name.slice('labels.'.length));
      return byWord(ids, label.codes, label.words, codes);
    }
  }
}

/** A group for each pair that occurs. */
function byPair(a: Dimension, b: Dimension): Dimension {
  const pairs: number[] = [];
  const codeOfPair = new Map<number, number>();
  const { codes } = a;
  for (let i = 0; i < codes.length; i++) {
    const pair = codes[i]! * b.size + b.codes[i]!;
    let code = codeOfPair.get(pair);
    if (code === undefined) codeOfPair.set(pair, (code = pairs.push(pair) - 1));
    codes[i] = code;
  }
  const first = (code: number): number => Math.floor(pairs[code]! / b.size);
  const second = (code: number): number => pairs[code]! % b.size;
  return {
    codes,
    size: pairs.length,
    keyOf: (code) => [a.keyOf(first(code)), b.keyOf(second(code))].flat(),
    startOf: (a.startOf ?? b.startOf) && ((code) => a.startOf?.(first(code)) ?? b.startOf!(second(code))),
  };
}

/** Valid until the next call. */
export function dimensionOf([first, second]: GroupName[], grouping: Grouping): Dimension {
  const dimension = byName(first!, grouping, 0);
  return second ? byPair(dimension, byName(second, grouping, 1)) : dimension;
}
