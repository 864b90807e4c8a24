import type { Definitions } from '../catalog.js';
import type { Defined } from '../definitions.js';
import { Grounds, contentHashOf, recordedOf } from './grounds.js';

type Entity = Defined<'Entity'>;

/** The plans among the definitions, each with the hash of what its file says. */
export function plansAmong(items: Defined[], all: Definitions): Map<Entity, string> {
  const grounds = new Grounds(all);
  const plans = items.filter((item): item is Entity => item.kind === 'Entity' && grounds.rulesOf(item) !== undefined);
  return new Map(plans.map((plan) => [plan, contentHashOf(plan)]));
}

/** Gives each applied plan its record. Only one that is new or says something new gets the hashes of now. */
export function recordWritten(
  plans: Map<Entity, string>,
  before: Definitions,
  after: Definitions,
  sees: (entity: Entity) => boolean,
): void {
  const oldOf = ({ uuid }: Entity): Entity | undefined => before.of('Entity').withReference(uuid);
  const rewritten: Entity[] = [];
  for (const [plan, written] of plans) {
    const old = oldOf(plan);
    if (old?.planRecord && contentHashOf(old) === contentHashOf(plan)) plan.planRecord = old.planRecord;
    // The same file takes back what a run wrote, and with it what that run recorded.
    else if (old?.planRecord?.written === written) plan.planRecord = { written, asWritten: old.planRecord.asWritten };
    else rewritten.push(plan);
  }
  // A plan's hash covers its record, so those that rest on one get theirs right in a second pass.
  for (let pass = 0; pass < 2; pass++) {
    const grounds = new Grounds(after);
    for (const plan of rewritten) {
      const [asWritten, old] = [grounds.of(plan), oldOf(plan)];
      // Nobody vouches for a change that they cannot read.
      for (const [uuid, own] of Object.entries((old && recordedOf(old)) ?? {})) {
        if (uuid in asWritten && !sees(grounds.entity(uuid))) asWritten[uuid] = own;
      }
      plan.planRecord = { written: plans.get(plan)!, asWritten };
    }
  }
}
