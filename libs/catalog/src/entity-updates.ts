import { canonicalJson } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { notFound } from '#operations/refusal';
import type { Catalog, Definitions } from './catalog.js';
import { keyOf } from './definitions.js';
import type { Entity } from './definitions.js';
import { linkDefinition } from './link-definition.js';

/** Sets what a run has found out. A value that the entity's resource does not allow is refused. */
export function updateEntity(
  catalog: Catalog,
  uuid: string,
  status: string | undefined,
  values: JsonObject,
  isStillDue: () => boolean,
): Promise<void> {
  return catalog.change((draft) => {
    if (!isStillDue()) return;
    const old = draft.of('Entity').withUuid(uuid)!;
    if (old.deleted) throw notFound('Entity', keyOf(old), 'It has been deleted.');
    const setByRuns = {
      ...old.setByRuns,
      ...(status !== undefined && { status: true as const }),
      properties: [...new Set([...(old.setByRuns?.properties ?? []), ...Object.keys(values)])],
    };
    const { resource, slug } = old;
    linkDefinition({ kind: 'Entity', resource, slug, status, properties: values }, draft);
    const properties = { ...old.properties, ...values };
    const updated = Object.assign({}, old, { status: status ?? old.status, properties, setByRuns });
    // Any change of the catalog makes every caller's rights be worked out again.
    if (canonicalJson(updated) !== canonicalJson(old)) draft.define<'Entity'>(updated);
  });
}

/** Applying a file again must not undo what runs have set since, where the file is silent about it. */
export function keepRunValues(entity: Entity, { setByRuns, status, properties = {} }: Entity, all: Definitions): void {
  if (!setByRuns) return;
  const declared = all.of('Resource').resolve(entity.resource).properties ?? {};
  const kept = setByRuns.properties.filter(
    (name) => Object.hasOwn(declared, name) && !Object.hasOwn(entity.properties ?? {}, name),
  );
  const keepsStatus = setByRuns.status && entity.status === undefined;
  if (keepsStatus) entity.status = status;
  entity.properties = { ...Object.fromEntries(kept.map((name) => [name, properties[name]])), ...entity.properties };
  entity.setByRuns = { ...(keepsStatus && { status: true }), properties: kept };
}
