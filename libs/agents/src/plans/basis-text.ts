import type { Definitions } from '#catalog/catalog';
import { keyOf } from '#catalog/definitions';
import { Grounds, contentOf, digestFor } from '#catalog/plans/grounds';
import type { Hashes } from '#catalog/plans/plan-rules';
import { asText } from '#engine/templates';
import type { Rights } from '#operations/caller';
import type { JsonObject } from '#operations/json';
import { Refusal } from '#operations/refusal';
import type { Entity } from './staleness.js';

export function checkIsPlan(entity: Entity, grounds: Grounds): void {
  if (grounds.rulesOf(entity) && !entity.deleted) return;
  const hint = `Name a plan, or give the resource ${entity.resource} the field plan.`;
  throw new Refusal(400, 'NOT_A_PLAN', `${keyOf(entity)} is not a plan.`, hint);
}

/** All that the plan rests on. A plan that was made from a part of that would pass for one made from the whole. */
export function readableGrounds(plan: Entity, grounds: Grounds, rights: Rights): Hashes {
  checkIsPlan(plan, grounds);
  const hashes = grounds.of(plan, (entity) => rights.can('read', entity));
  if (digestFor(plan, hashes) === digestFor(plan, grounds.of(plan))) return hashes;
  const message = `What ${keyOf(plan)} rests on is not found, or no access.`;
  throw new Refusal(404, 'CONTEXT_MISSING', message, 'Have someone with more access start the run.');
}

/** What the plan rests on as Markdown, and the digest of just that. */
export function basisTextOf(plan: Entity, catalog: Definitions, rights: Rights): { text: string; basis: string } {
  const grounds = new Grounds(catalog);
  const hashes = readableGrounds(plan, grounds, rights);
  const parts = Object.keys(hashes).map((uuid) => {
    const entity = grounds.entity(uuid);
    const { name, description, properties } = contentOf(entity);
    const named = grounds.namedBy(entity, plan).filter((other) => other.uuid in hashes);
    return [
      `# ${keyOf(entity)}: ${asText(name)}`,
      asText(description),
      ...Object.entries(properties as JsonObject).map(([key, value]) => `${key}: ${asText(value)}`),
      named.length > 0 && `Rests on: ${named.map(keyOf).join(', ')}`,
    ];
  });
  return { text: parts.flat().filter(Boolean).join('\n\n'), basis: digestFor(plan, hashes) };
}
