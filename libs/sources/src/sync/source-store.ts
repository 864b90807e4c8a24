import type { Caller } from '#operations/caller';
import { forbidden } from '#operations/refusal';
import type { ReportedEvent } from '#runs/events';
import { runUuidFor } from '#runs/report/recorder';
import { reportEvents } from '#runs/report/report-run-events';
import type { RunServices } from '#runs/run-services';
import { sendEvents } from '../send-events.js';
import type { SourceDefinition } from './source-states.js';
import { hasEvents, register } from './store-operations.js';
import type { Store } from './sync.js';
import { addressOf } from './target.js';

/** The store, as a source writes to it from inside the server. */
export function storeOf(source: SourceDefinition, callerNamed: (user: string) => Caller, services: RunServices): Store {
  const via = addressOf(source);

  function caller(): Caller {
    const own = callerNamed(source.user);
    if (own.rights.canSomewhere('report:runs')) return own;
    throw forbidden('report:runs', `The source's user ${source.user}`);
  }

  /**
   * A source shares its runs with its user's imports, and with sources of the same repositories. Whoever holds a
   * webhook's secret chooses the ids in it, so a run that a source of other repositories began is out of reach.
   */
  async function keyed<Item extends { run: string }>(items: Item[]): Promise<Item[]> {
    const keyFor = async (key: string): Promise<[string, string]> => {
      const { via: other = via } = await services.runs.load(runUuidFor(source.user, key));
      return [key, other.startsWith(via) || via.startsWith(other) ? key : `${source.slug}/${key}`];
    };
    const keys = new Map(await Promise.all([...new Set(items.map(({ run }) => run))].map(keyFor)));
    return items.map((item) => ({ ...item, run: keys.get(item.run)! }));
  }

  const send = async (events: ReportedEvent[]): ReturnType<typeof reportEvents> =>
    reportEvents(await keyed(events), caller(), services, via);
  return {
    report: async (events) => (await sendEvents(send, events)).runs,
    has: async (events) => hasEvents(await keyed(events), caller(), services),
    register: (entities) => services.catalog.change((draft) => register(entities, draft, caller())),
  };
}
