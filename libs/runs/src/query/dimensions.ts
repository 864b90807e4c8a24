import type { Zone } from 'luxon';
import type { Catalog } from '#catalog/catalog';
import { keyOf } from '#catalog/definitions';
import type { Caller } from '#operations/caller';
import type { Dictionary } from '../index/dictionary.js';
import { BLOCK_ROWS } from '../index/row-set.js';
import type { RowSet } from '../index/row-set.js';
import type { RunIndex } from '../index/run-index.js';
import { STATUS_BITS } from '../index/run-table.js';
import type { TimeColumn } from '../index/run-table.js';
import { RUN_STATUSES } from '../statuses.js';
import type { Sight } from '../visibility.js';
import type { GroupName } from './list-input.js';
import { Calendar } from '#operations/periods';
import { teamsIn } from './scope-teams.js';

export type GroupKey = string | null | (string | null)[];

/** A way to sort rows into groups, each with a small number. */
export interface Dimension {
  /** Writes the group of each row of one block. */
  encode(this: void, ids: Uint32Array, codes: Uint32Array): void;
  /** Where the codes are stored as they are, and can be counted in place. */
  column?: Uint32Array;
  /** Above every code given so far. */
  size(this: void): number;
  keyOf(this: void, code: number): GroupKey;
  /** For a group of time, when it starts. */
  startOf?(this: void, code: number): number;
}

export interface Grouping {
  rows: RowSet;
  timeColumn: TimeColumn;
  zone: Zone;
  caller: Caller;
  sight: Sight;
  index: RunIndex;
  catalog: Catalog;
}

function byWord(column: Uint32Array, { words }: Dictionary): Dimension {
  return {
    encode(ids, codes) {
      for (let i = 0; i < ids.length; i++) codes[i] = column[ids[i]!]!;
    },
    column,
    size: () => words.length,
    keyOf: (code) => words[code]!,
  };
}

function byStatus({ index }: Grouping): Dimension {
  const { state } = index.table.columns;
  return {
    encode(ids, codes) {
      for (let i = 0; i < ids.length; i++) codes[i] = state[ids[i]!]! & STATUS_BITS;
    },
    size: () => RUN_STATUSES.length,
    keyOf: (code) => RUN_STATUSES[code]!,
  };
}

function byScope({ index }: Grouping, codeOfScope: Uint32Array): Dimension['encode'] {
  const { scope } = index.table.columns;
  return (ids, codes) => {
    for (let i = 0; i < ids.length; i++) codes[i] = codeOfScope[scope[ids[i]!]!]!;
  };
}

function byTeam(grouping: Grouping): Dimension {
  const { teams, codes } = teamsIn(grouping.sight);
  const encode = byScope(grouping, codes);
  return { encode, size: () => teams.size, keyOf: (code) => teams.words[code]! };
}

function byEntity(grouping: Grouping): Dimension {
  const {
    sight: { entities },
    caller,
    catalog,
  } = grouping;
  const entityOfScope = new Uint32Array(entities.length);
  for (let code = 0; code < entities.length; code++) if (entities[code]) entityOfScope[code] = code;
  return {
    encode: byScope(grouping, entityOfScope),
    size: () => entities.length,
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

function byPeriod({ index, timeColumn }: Grouping, calendar: Calendar): Dimension {
  const times = index.table.columns[timeColumn];
  const { min, max } = index.table.spans[timeColumn];
  const { periods } = calendar;
  return {
    encode(ids, codes) {
      const block = Math.floor(ids[0]! / BLOCK_ROWS);
      let code = calendar.codeAt(times[ids[0]!]!);
      let { start, end } = periods[code]!;
      if (min[block]! >= start && max[block]! < end) return void codes.fill(code, 0, ids.length);
      for (let i = 0; i < ids.length; i++) {
        const time = times[ids[i]!]!;
        if (time < start || time >= end) {
          code = calendar.codeAt(time);
          ({ start, end } = periods[code]!);
        }
        codes[i] = code;
      }
    },
    size: () => periods.length,
    keyOf: (code) => periods[code]!.key,
    startOf: (code) => periods[code]!.start,
  };
}

function byName(name: GroupName, grouping: Grouping): Dimension {
  const { index, zone } = grouping;
  switch (name) {
    case 'status':
      return byStatus(grouping);
    case 'team':
      return byTeam(grouping);
    case 'entity':
      return byEntity(grouping);
    case 'hour':
    case 'day':
    case 'week':
    case 'month':
      return byPeriod(grouping, Calendar.of(name, zone));
    case 'process':
    case 'initiator':
    case 'source':
    case 'failure':
    case 'step':
      return byWord(index.table.columns[name], index.table.words[name]);
    default: {
      const label = index.label(name.slice('labels.'.length));
      return byWord(label.codes, label.words);
    }
  }
}

/** A group for each pair that occurs. */
function byPair(a: Dimension, b: Dimension): Dimension {
  const [first, second]: [number[], number[]] = [[], []];
  const codeOfPair: Map<number, number>[] = [];
  const others = new Uint32Array(BLOCK_ROWS);
  return {
    encode(ids, codes) {
      a.encode(ids, codes);
      b.encode(ids, others);
      for (let i = 0; i < ids.length; i++) {
        const known = (codeOfPair[codes[i]!] ??= new Map());
        let code = known.get(others[i]!);
        if (code === undefined) {
          first.push(codes[i]!);
          known.set(others[i]!, (code = second.push(others[i]!) - 1));
        }
        codes[i] = code;
      }
    },
    size: () => first.length,
    keyOf: (code) => [a.keyOf(first[code]!), b.keyOf(second[code]!)].flat(),
    startOf:
      (a.startOf ?? b.startOf) &&
      ((code) => Math.max(a.startOf?.(first[code]!) ?? -Infinity, b.startOf?.(second[code]!) ?? -Infinity)),
  };
}

export function dimensionOf([first, second]: GroupName[], grouping: Grouping): Dimension {
  const dimension = byName(first!, grouping);
  return second ? byPair(dimension, byName(second, grouping)) : dimension;
}
