import { localConnection } from '#instance/local-connection';
import { remoteConnection } from '#instance/remote-connection';
import type { Connection } from '#instance/remote-connection';
import { storageRefusal } from '#instance/storage-refusal';
import type { Within } from '#operations/caller';
import type { Page } from '#operations/paging';
import { unwrap } from '#operations/toolbox';
import type { Toolbox } from '#operations/toolbox';
import type { ReportedEvent } from '#runs/events';
import type { ReportAnswer } from '#runs/report/report-run-events';
import type { Settings } from './settings.js';
import { note } from './terminal.js';

export type Call = <Answer>(tool: string, args: object) => Promise<Answer>;

/** The largest answer that a tool gives. A terminal has no need of a small one. */
export const ROOMY = { maxBytes: 1_048_576 };

/** Trouble with the disk needs no stack trace. */
const onFault = (error: unknown): void => console.error(storageRefusal(error)?.message ?? error);

export function connect({ url, token, as, ...store }: Settings, collections?: Within, role?: 'worker'): Connection {
  if (url) return remoteConnection(url, { token, collections });
  return localConnection({ ...store, onFault, onNotice: note }, { token, as, collections }, role);
}

export function callsOver(connection: Toolbox): Call {
  return async <Answer>(tool: string, args: object) => unwrap(await connection.call(tool, args)) as Answer;
}

export function reporting(call: Call): (events: ReportedEvent[]) => Promise<ReportAnswer> {
  return (body) => call('report_run_events', { body });
}

export async function allPages<Item>(call: Call, tool: string, args: object): Promise<Item[]> {
  const items: Item[] = [];
  for (let more = true; more;) {
    const page = await call<Page<Item>>(tool, { ...args, offset: items.length, limit: 500, ...ROOMY });
    items.push(...page.items);
    more = page.hasMore;
  }
  return items;
}

/** Makes calls whose refusals are thrown, and then lets go of the data folder. */
export async function withCalls<Result>(settings: Settings, work: (call: Call) => Promise<Result>): Promise<Result> {
  const connection = connect(settings);
  return work(callsOver(connection)).finally(() => connection.close());
}
