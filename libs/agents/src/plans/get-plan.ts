import { CatalogSight } from '#catalog/catalog-sight';
import { keyOf } from '#catalog/definitions';
import { contentHashOf, recordedOf } from '#catalog/plans/grounds';
import { Required, text } from '#operations/fields';
import { jsonBytes } from '#operations/json';
import type { Operation } from '#operations/operation';
import { OffsetPaged, pageOfAll } from '#operations/paging';
import type { AgentServices } from '../agent-services.js';
import { checkIsPlan } from './basis-text.js';
import { gapsOf } from './gaps.js';
import { stalenessOf } from './stale-plans.js';
import { Staleness } from './staleness.js';

class PlanInput extends OffsetPaged {
  @Required(text()) entity_uuid!: string;
}

export const getPlan: Operation<PlanInput, AgentServices> = {
  name: 'get_plan',
  description:
    'Whether a plan is stale and why, and what it rests on: each with its hash, whether it is as recorded, and any gap that keeps the plan from being complete. Gaps come first.',
  kind: 'read',
  collection: 'portal',
  route: { method: 'GET', path: '/plans/:entity_uuid' },
  input: PlanInput,
  handle(input, caller, { catalog }) {
    const sight = CatalogSight.of(caller, catalog);
    const [plan, { grounds }] = [sight.entity(input.entity_uuid), Staleness.of(catalog)];
    checkIsPlan(plan, grounds);
    const gaps = new Map(gapsOf(plan, grounds).map(({ entity, problem }) => [entity.uuid, problem]));
    const rows = Object.entries(grounds.of(plan, sight.sees))
      .map(([uuid, { hash }]) => ({
        entity: keyOf(grounds.entity(uuid)),
        // The recorded hash of another plan also covers what the caller may not see.
        hash: contentHashOf(grounds.entity(uuid)),
        asRecorded: recordedOf(plan)?.[uuid]?.hash === hash,
        gap: gaps.get(uuid) ?? null,
      }))
      .toSorted((a, b) => Number(!a.gap) - Number(!b.gap));
    const head = { plan: keyOf(plan), stale: stalenessOf(plan, caller, catalog) ?? null };
    return {
      ...head,
      ...pageOfAll(rows, Object.assign({}, input, { maxBytes: input.maxBytes - jsonBytes(head) }), (row) => row),
    };
  },
};
