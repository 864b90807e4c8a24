import type { Occasion } from '#catalog/notification-definition';
import { broken } from '#engine/project/broken-references';
import type { Broken } from '#engine/project/broken-references';
import { isoTime } from '#operations/duration';
import type { RunTable } from '#runs/index/run-table';
import { DefinitionTimes } from '../definition-times.js';
import { DAY_MS } from '../live-runs.js';
import { deliverNext } from './deliver.js';
import type { NotifierServices } from './deliver.js';
import { destinationOf } from './destination.js';
import type { NotificationDefinition } from './filter.js';
import { findApprovals } from './find-approvals.js';
import { findIncidents } from './find-incidents.js';
import { LedgerStream } from './ledger-stream.js';
import { LOOK_BACK_MS } from './ledger.js';
import type { Ledger } from './ledger.js';
import type { Marks } from './subjects.js';

const TICK_MS = 1000;
/** What does not fit stays in the index, and is raised when there is room. */
const MAX_PENDING = 500;
const SENDS_PER_TURN = 20;
const FINDERS = [
  ['approval', findApprovals],
  ['incident', findIncidents],
] as const;

export interface Health {
  definition: NotificationDefinition;
  problem: string | undefined;
  pending: number;
  /** In the last day. */
  abandoned: number;
}

interface Progress {
  marks: Marks;
  /** No look is needed before `until`, while the table has this version. */
  idle?: { version: number; until: number };
}

/** The work on one Notification. */
interface Channel {
  stream: LedgerStream;
  /** Marks name rows of one table, and hold for one version of the definition. */
  seen?: { table: RunTable; definition: NotificationDefinition; progress: Record<Occasion, Progress> };
  turn?: Promise<void>;
}

/** A failure that left nothing to try again stops counting after a day, since no success may come to clear it. */
function problemOf({ failure, pending }: Ledger, now: number): string | undefined {
  if (failure && now - failure.at < DAY_MS)
    return `It has been failing since ${isoTime(failure.since)}. ${failure.error}`;
  return Object.values(pending).find(({ error }) => error)?.error;
}

/** Finds what each Notification has to announce, and sends it. All that it keeps in memory can be lost. */
export class Notifier {
  private readonly channels = new Map<string, Channel>();
  private readonly times = new DefinitionTimes();
  private timer: NodeJS.Timeout | undefined;
  private stopped = false;

  constructor(private readonly services: NotifierServices) {}

  /** `baseUrl` is where people reach the page. */
  start(baseUrl: string): void {
    this.stopped = false;
    this.timer ??= setInterval(() => void this.tick(baseUrl), TICK_MS).unref();
  }

  /** A request under way is let finish, since one that was cut off would have to be sent twice. */
  async stop(): Promise<void> {
    this.stopped = true;
    clearInterval(this.timer);
    this.timer = undefined;
    await Promise.all([...this.channels.values()].flatMap(({ turn }) => turn ?? []));
  }

  /** Gives a turn to each Notification that is not still in one, so that a slow destination holds up no other. */
  async tick(baseUrl: string): Promise<void> {
    const { catalog, onFault } = this.services;
    const turns = catalog
      .of('Notification')
      .sorted()
      .flatMap((definition) => {
        const channel = this.channelOf(definition);
        if (channel.turn) return [];
        return (channel.turn = this.takeTurn(definition, channel, baseUrl)
          .catch(onFault)
          .finally(() => (channel.turn = undefined)));
      });
    await Promise.all(turns);
  }

  health(): Promise<Health[]> {
    const { catalog, secrets, now } = this.services;
    const healthOf = async (definition: NotificationDefinition): Promise<Health> => {
      const ledger = await this.channelOf(definition).stream.load();
      const destination = destinationOf(definition, secrets);
      return {
        definition,
        problem: 'error' in destination ? destination.error : problemOf(ledger, now()),
        pending: Object.keys(ledger.pending).length,
        abandoned: ledger.abandonedAt.filter((at) => now() - at < DAY_MS).length,
      };
    };
    return Promise.all(catalog.of('Notification').sorted().map(healthOf));
  }

  async problems(): Promise<Broken[]> {
    return (await this.health()).flatMap(({ definition, problem, pending, abandoned }) => {
      const facts = [
        problem,
        pending > 0 && `Messages waiting: ${pending}.`,
        abandoned > 0 && `Given up in the last day: ${abandoned}.`,
      ];
      return problem || abandoned > 0 ? broken('failingNotification', definition, facts.filter(Boolean).join(' ')) : [];
    });
  }

  /** For a store that was just restored. Gives the number of waiting messages that it dropped. */
  async startAfresh(): Promise<number> {
    let dropped = 0;
    for (const definition of this.services.catalog.of('Notification').sorted()) {
      const { waiting } = await this.channelOf(definition).stream.change(({ pending }) => ({
        events: [{ type: 'LedgerRestored', data: {} }],
        waiting: Object.keys(pending).length,
      }));
      dropped += waiting;
    }
    return dropped;
  }

  private channelOf({ uuid }: NotificationDefinition): Channel {
    if (!this.channels.has(uuid)) this.channels.set(uuid, { stream: new LedgerStream(this.services.log, uuid) });
    return this.channels.get(uuid)!;
  }

  private async takeTurn(definition: NotificationDefinition, channel: Channel, baseUrl: string): Promise<void> {
    const { services, times } = this;
    const { stream } = channel;
    await times.catchUp(services);
    const since = times.since(definition);
    const holds = (): boolean =>
      !this.stopped && services.catalog.of('Notification').withUuid(definition.uuid) === definition;
    for (const [occasion, find] of FINDERS) {
      if (!holds() || definition.events?.includes(occasion) === false) continue;
      const { table } = services.index;
      if (channel.seen?.table !== table || channel.seen.definition !== definition)
        channel.seen = {
          table,
          definition,
          progress: { approval: { marks: new Map() }, incident: { marks: new Map() } },
        };
      const progress = channel.seen.progress[occasion];
      const [{ marks, idle }, { version }] = [progress, table];
      if (idle?.version === version && services.now() < idle.until) continue;
      const found = await stream.change((ledger) => {
        const from = Math.max(since, ledger.restoredAt ?? 0, services.now() - LOOK_BACK_MS);
        const room = MAX_PENDING - Object.keys(ledger.pending).length;
        return find({ definition, ledger, from, room, times, services }, marks);
      });
      for (const [id, mark] of found.marks) marks.set(id, mark);
      progress.idle = { version, until: found.idleUntil ?? 0 };
    }
    for (let sent = 0; sent < SENDS_PER_TURN && holds(); sent++)
      if (!(await deliverNext({ definition, since, stream, baseUrl, services }))) break;
    await stream.compact(services.now());
  }
}
