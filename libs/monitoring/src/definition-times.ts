import { STREAM } from '#catalog/catalog';
import type { Defined } from '#catalog/definitions';
import type { StoredEvent } from '#event-log/event-log';
import { canonicalJson } from '#operations/json';
import type { RunServices } from '#runs/run-services';

const READ_EVENTS = 1000;

/** What decides which runs the definition is about. */
function reachOf(item: Defined): object | undefined {
  if (item.kind === 'Source') return [item.deleted, item.type, item.apiUrl, item.path, item.exclude ?? []];
  if (item.kind === 'Entity') return [item.deleted];
  if (item.kind !== 'Notification') return undefined;
  const { deleted, events, team, process, entity, resource, source, labels } = item;
  return { deleted, events, team, process, entity, resource, source, labels };
}

/** Since when each Source, Notification and entity has been about the runs that it is about now, by the log's clock. */
export class DefinitionTimes {
  private readonly known = new Map<string, { reach: string; since: number }>();
  private revision = 0;

  async catchUp({ log, catalog }: RunServices): Promise<void> {
    if (catalog.of('Source').sorted().length + catalog.of('Notification').sorted().length === 0) return;
    while (this.revision < catalog.revision) {
      const events = await log.read(STREAM, { from: this.revision + 1, limit: READ_EVENTS });
      for (const event of events as StoredEvent<Defined>[]) if (event.revision > this.revision) this.take(event);
    }
  }

  /** Infinity for one that was defined after the last catch-up. */
  since({ uuid }: Pick<Defined, 'uuid'>): number {
    return this.known.get(uuid)?.since ?? Infinity;
  }

  private take({ revision, data, recordedAt }: StoredEvent<Defined>): void {
    this.revision = revision;
    const fields = reachOf(data);
    const reach = fields && canonicalJson(fields);
    if (reach && this.known.get(data.uuid)?.reach !== reach) this.known.set(data.uuid, { reach, since: recordedAt });
  }
}
