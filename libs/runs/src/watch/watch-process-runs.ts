import type { Caller } from '#operations/caller';
import { Optional, integer, nested, text } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { Budgeted, DEFAULT_LIMIT, MAX_LIMIT } from '#operations/paging';
import { parseInput } from '#operations/parse-input';
import { ANY_RUN } from '../index/watchers.js';
import { AsInLists, ListBody } from '../query/list-input.js';
import { rowAt } from '../query/list-process-runs.js';
import { selectorFor } from '../query/match.js';
import type { RunRow } from '../run-row.js';
import type { RunServices } from '../run-services.js';
import { sightOf } from '../visibility.js';
import { changesAfter } from './changes.js';
import type { Changes, RowOf } from './changes.js';
import { openPosition, sealPosition } from './position.js';

/** The envelope, the position and the names around the rows. */
const FRAME_BYTES = 350;

class WatchBody extends Budgeted {
  @Optional(text(), 'From the answer before. Without it, the watch begins now.') position?: string;
  @Optional(integer(0, 45), 'How long to wait for the first change.', 30) timeoutSeconds!: number;
  @Optional(integer(1, MAX_LIMIT), '', DEFAULT_LIMIT) limit!: number;
  @AsInLists status?: ListBody['status'];
  @AsInLists process?: ListBody['process'];
  @AsInLists entity?: ListBody['entity'];
  @AsInLists resource?: ListBody['resource'];
  @AsInLists team?: ListBody['team'];
  @AsInLists initiator?: ListBody['initiator'];
  @AsInLists source?: ListBody['source'];
  @AsInLists labels?: ListBody['labels'];
}

class WatchInput {
  @Optional(nested(WatchBody), '', {}) body!: WatchBody;
}

export interface WatchAnswer {
  items: RunRow[];
  position: string;
  hasMore: boolean;
}

function viewOf(filter: ListBody, caller: Caller, services: RunServices): RowOf {
  const { index, catalog } = services;
  const sight = sightOf(caller, index.table, catalog);
  const matches = selectorFor(filter, caller, sight, services).matcher();
  return (uuid) => {
    const id = index.latestRowOf(uuid);
    if (id === undefined || !matches(id)) return undefined;
    return rowAt(index, id, sight.entities[index.table.columns.scope[id]!]);
  };
}

export const watchProcessRuns: Operation<WatchInput, RunServices> = {
  name: 'watch_process_runs',
  description:
    "The runs that changed after a position, as they stand now. It waits up to 45 s for the first. Call again with the answer's position, and no change is skipped.",
  kind: 'read',
  collection: 'explore',
  route: { method: 'POST', path: '/process-runs/changes' },
  input: WatchInput,
  async handle({ body }, caller, services): Promise<WatchAnswer> {
    const filter = Object.assign(parseInput(ListBody, {}), body);
    const room = { rows: body.limit, bytes: body.maxBytes - FRAME_BYTES };
    let position = body.position === undefined ? await services.follower.head() : openPosition(body.position, services);
    const look = async (): Promise<Changes> => {
      // A right that was taken away during the wait counts.
      const changes = await changesAfter(position, () => viewOf(filter, caller.again(), services), room, services);
      position = changes.position;
      return changes;
    };
    const { items, hasMore } = await services.index.watchers.until(
      ANY_RUN,
      body.timeoutSeconds,
      look,
      (changes) => changes.items.length > 0,
    );
    return { items, position: sealPosition(position, services), hasMore };
  },
};
