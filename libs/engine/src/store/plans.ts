import { LRUCache } from 'lru-cache';
import type { EventLog } from '#event-log/event-log';
import { WriteQueue } from '#event-log/write-queue';
import { PLAN_STREAM } from '#runs/engine-events';
import { planOf } from '../plan/plan.js';
import type { Pinned, Plan } from '../plan/plan.js';

/** The definitions that runs have pinned, each stored once under its version. */
export class Plans {
  private readonly stored = new LRUCache<string, Plan>({ max: 500 });
  private readonly queue = new WriteQueue(() => undefined);

  constructor(private readonly log: EventLog) {}

  async save(plan: Plan): Promise<void> {
    const { version, process, actions } = plan;
    if (this.stored.has(version)) return;
    await this.queue.run(version, async () => {
      if (await this.find(version)) return;
      await this.log.append(PLAN_STREAM + version, 0, [{ type: 'PlanPinned', version: 1, data: { process, actions } }]);
    });
    this.stored.set(version, plan);
  }

  async load(version: string): Promise<Plan> {
    const plan = await this.find(version);
    if (!plan) throw new Error(`The pinned definitions ${version} are not in the log.`);
    return plan;
  }

  private async find(version: string): Promise<Plan | undefined> {
    if (!this.stored.has(version)) {
      const [event] = await this.log.read(PLAN_STREAM + version);
      if (event) this.stored.set(version, planOf(event.data as Pinned));
    }
    return this.stored.get(version);
  }
}
