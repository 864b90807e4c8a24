import { keyOf } from '#catalog/definitions';
import type { StoredEvent } from '#event-log/event-log';
import { shorten } from '#evidence/clean';
import { Redactor } from '#evidence/redactor';
import { isoTime } from '#operations/duration';
import { Required, text } from '#operations/fields';
import type { JsonObject } from '#operations/json';
import type { Operation } from '#operations/operation';
import { DEFAULT_LIMIT, OffsetPaged, fits, pageOf } from '#operations/paging';
import { START_ABANDONED } from '../engine-events.js';
import { RUN_STREAM } from '../events.js';
import type { Description, RunEvent } from '../events.js';
import type { RunServices } from '../run-services.js';
import type { RunState } from '../state/run-state.js';
import { findRun } from '../visibility.js';
import { RUN_REFERENCE } from './run-input.js';

const MIN_FIELD_LENGTH = 20;

class EventsInput extends OffsetPaged {
  @Required(text(), RUN_REFERENCE) run_uuid!: string;
}

interface Item {
  head: JsonObject;
  fields: JsonObject;
}

function shortenFields(items: Item[], length: number): { shown: JsonObject[]; hints: string[] } {
  let shortened = 0;
  const brief = ([name, value]: [string, unknown]): [string, unknown] => {
    const json = typeof value === 'string' ? value : JSON.stringify(value);
    if (json.length <= length) return [name, value];
    shortened++;
    return [name, shorten(json, length)];
  };
  const shown = items.map(({ head, fields }) => ({
    ...head,
    ...Object.fromEntries(Object.entries(fields).map(brief)),
  }));
  const hint = `Values over ${length} characters are shortened. Raise maxBytes for more of them.`;
  return { shown, hints: shortened > 0 ? [hint] : [] };
}

/** Offsets and the total count only the run's own events, and no abandoned start. */
async function eventsFrom(
  { uuid, revision, abandoned }: RunState,
  offset: number,
  limit: number,
  { log }: RunServices,
): Promise<{ stored: StoredEvent[]; total: number }> {
  const from = abandoned.reduce((place, gap) => (gap <= place ? place + 1 : place), offset + 1);
  const known = revision - abandoned.length;
  const read = await log.read(RUN_STREAM + uuid, { from, limit: limit + abandoned.length });
  const stored = read.filter(({ type }) => type !== START_ABANDONED).slice(0, limit);
  // The stream may have grown since the run was loaded.
  return { stored, total: Math.max(known, stored.length > 0 ? offset + stored.length : 0) };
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
    const { stored, total } = await eventsFrom(run, first, limit, services);
    const redactor = new Redactor(services.runs.secretsOf(run));
    const items = (stored as StoredEvent<RunEvent & Description>[]).map(
      ({ revision, type, recordedAt, data }): Item => {
        const {
          identity: _identity,
          origin: _origin,
          sealed: _sealed,
          hidden: _hidden,
          at,
          entity: uuid,
          ...fields
        } = data;
        const entity = services.catalog.of('Entity').withUuid(uuid ?? '');
        return {
          head: {
            number: revision,
            type,
            at: isoTime(at),
            recordedAt: isoTime(recordedAt),
            ...(entity && caller.rights.can('read', entity) && { entity: keyOf(entity) }),
          },
          // An event may have been stored before the parameter that names a secret in it.
          fields: redactor.knownCount > 0 ? (redactor.value(fields) as JsonObject) : fields,
        };
      },
    );
    // A page holds at least one event, so values are shortened until that one fits.
    for (let length = Math.max(100, Math.floor(maxBytes / 16)); ; length = Math.floor(length / 2)) {
      const { shown, hints } = shortenFields(items, length);
      const page = pageOf(shown, total, first, maxBytes, hints);
      if (length < 2 * MIN_FIELD_LENGTH || fits(page, maxBytes)) return page;
    }
  },
};
