import { LogWalk } from '#event-log/copy-events';
import type { EventLog, StoredEvent } from '#event-log/event-log';
import { openSharedLog } from '#event-log/open-shared-log';
import { Instance } from '#instance/instance';
import type { Place } from '#instance/place';
import { unwrap } from '#operations/toolbox';
import type { Lens } from '../support/open-instance.js';
import { newFolder } from '../support/runlens.js';

export const KEY = Buffer.alloc(32).toString('base64');

export const optionsFor = <Given extends Partial<Place>>(given: Given) => ({
  folder: newFolder(),
  encryptionKey: KEY,
  onFault: () => undefined,
  ...given,
});

/** Opens a store in this process for the work: an embedded one, or a node's. Nothing is dispatched. */
export async function inStore<Result>(place: Partial<Place>, work: (lens: Lens) => Promise<Result>): Promise<Result> {
  const instance = await Instance.open(optionsFor(place));
  const call = async (name: string, args: unknown = {}) => unwrap(await instance.toolbox({}).call(name, args));
  const lens = {
    instance,
    call,
    report: (body: unknown) => call('report_run_events', { body }),
    list: (body = {}) => call('list_process_runs', { body }),
    get: (run: string) => call('get_process_run', { run_uuid: run }),
    apply: (...definitions: object[]) => call('apply_definitions', { body: { definitions } }),
  };
  return work(lens as Lens).finally(() => instance.close());
}

export const verdictOn = (place: Partial<Place>) => inStore(place, (lens) => lens.call('verify_store'));

/** Whether the store opens, or the code with which it is refused. */
export const opening = (place: Partial<Place>): Promise<string> =>
  inStore(place, async () => 'opens').catch((error) => error.code ?? error.constructor.name);

/** All but those that each copy and each call add to. */
export async function eventsOf(log: EventLog): Promise<StoredEvent[]> {
  const events = [];
  for await (const event of new LogWalk(log, 'store').events())
    if (!event.stream.startsWith('audit-')) events.push({ ...event, bytes: event.bytes && Buffer.from(event.bytes) });
  return events;
}

export const eventsIn = (place: Partial<Place>) => inStore(place, (lens) => eventsOf(lens.instance.services.log));

/** What a test spies on to reach every log of this kind. */
export async function adapterOf(url: string): Promise<any> {
  const log = await openSharedLog(url);
  await log.close();
  return Object.getPrototypeOf(log);
}
