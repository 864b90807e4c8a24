import { Overseer } from '#engine/dispatch/overseer';
import type { WorkQueue } from '#engine/dispatch/work-queue';
import { Leadership } from './leadership.js';
import type { Duties } from './leadership.js';
import type { Services } from './operations.js';

export const NODE_ROLES = ['api', 'worker', 'all'] as const;
export type NodeRole = (typeof NODE_ROLES)[number];

/** What a server does unasked: it dispatches runs, and on one node at a time polls sources, expires runs and workspaces, and notifies. */
export class Background {
  private queue: WorkQueue | undefined;
  private leader: { stop(): Promise<unknown> } | undefined;

  constructor(private readonly services: Services) {}

  /** Comes before the first call is taken, so that no start has to wait for the leader to find it. */
  async connect(redis: string): Promise<void> {
    const { storeId, era = '', dispatcher, onFault } = this.services;
    const { WorkQueue: Queue } = await import('#engine/dispatch/work-queue');
    // A restored copy has the store's id, and would swallow the wake-ups of the original.
    dispatcher.queue = this.queue = await Queue.open(redis, storeId + era, onFault);
  }

  /** `baseUrl` is where people reach the page. */
  start(role: NodeRole, baseUrl: string, onLead?: (leads: boolean) => void): void {
    const { services, queue } = this;
    const { dispatcher, engine, poller, sweeper, notifier, keeper, isShared, onFault } = services;
    poller.listen();
    if (role === 'api') return;
    const leaseMs = engine.leaseSeconds * 1000;
    dispatcher.start().catch(onFault);
    queue?.work((uuid) => dispatcher.wake(uuid), leaseMs);
    const duties: Duties = () => {
      const overseer = isShared ? new Overseer(services, queue, onFault) : undefined;
      if (isShared) onLead?.(true);
      poller.start();
      keeper.start();
      // A workspace takes its outcome from a run, which must not expire first.
      sweeper.start(() => keeper.tend());
      notifier.start(baseUrl);
      return () => {
        if (isShared) onLead?.(false);
        poller.pause();
        return Promise.all([overseer?.stop(), sweeper.stop(), notifier.stop(), keeper.stop()]);
      };
    };
    this.leader = isShared ? new Leadership(services, leaseMs, duties) : { stop: duties() };
  }

  /** Takes no new work, and gives the effects under way this long to finish. */
  async stop(patienceMs: number): Promise<void> {
    const { dispatcher, poller } = this.services;
    const { leader } = this;
    this.leader = undefined;
    await Promise.all([this.queue?.stopWork(), dispatcher.stop(patienceMs), poller.stop(), leader?.stop()]);
  }

  async close(): Promise<void> {
    await this.queue?.close();
  }
}
