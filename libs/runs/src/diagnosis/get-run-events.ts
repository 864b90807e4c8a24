import { keyOf } from '#catalog/definitions';
import type { StoredEvent } from '#event-log/event-log';
import { shorten } from '#evidence/clean';
import { isoTime } from '#operations/duration';
import { Required, text } from '#operations/fields';
import type { JsonObject } from '#operations/json';
import type { Operation } from '#operations/operation';
import { DEFAULT_LIMIT, OffsetPaged, pageOf } from '#operations/paging';
import { RUN_STREAM } from '../events.js';
import type { Description, RunEvent } from '../events.js';
import type { RunServices } from '../run-services.js';
import { findRun } from '../visibility.js';
import { RUN_REFERENCE } from './run-input.js';

class EventsInput extends OffsetPaged {
  @Required(text(), RUN_REFERENCE) run_uuid!: string;
}

export const getRunEvents: Operation<EventsInput, RunServices> = {
  name: 'get_run_events',
  description: "A run's events, of every attempt, in the order they were recorded. Log text is in get_run_log.",
  kind: 'read',
  collection: 'diagnose',
  route: { method: 'GET', path: '/process-runs/:run_uuid/events' },
  input: EventsInput,
  async handle({ run_uuid: reference, offset, cursor, limit = DEFAULT_LIMIT, maxBytes }, caller, services) {
    const run = await findRun(reference, caller, services);
    const first = cursor ?? offset;
    const stored = await services.log.read(RUN_STREAM + run.uuid, { from: first + 1, limit });
    let shortened = 0;
    // An event has few fields that can be large, so this leaves room for at least one.
    const fieldLength = Math.max(100, Math.floor(maxBytes / 16));

    const items = (stored as StoredEvent<RunEvent & Description>[]).map(
      ({ revision, type, recordedAt, data }): JsonObject => {
        const { identity: _identity, origin: _origin, sealed: _sealed, at, entity: uuid, ...fields } = data;
        const entity = services.catalog.of('Entity').withUuid(uuid ?? '');
        const shown = Object.entries<unknown>(fields).map(([name, value]) => {
          const json = typeof value === 'string' ? value : JSON.stringify(value);
          if (json.length <= fieldLength) return [name, value];
          shortened++;
          return [name, shorten(json, fieldLength)];
        });
        return {
          number: revision,
          type,
          at: isoTime(at),
          recordedAt: isoTime(recordedAt),
          ...(entity && caller.rights.can('read', entity) && { entity: keyOf(entity) }),
          ...Object.fromEntries(shown),
        };
      },
    );
    const hints =
      shortened > 0 ? [`Values over ${fieldLength} characters are shortened. Raise maxBytes for more of them.`] : [];
    return pageOf(items, Math.max(run.revision, stored.at(-1)?.revision ?? 0), first, maxBytes, hints);
  },
};
