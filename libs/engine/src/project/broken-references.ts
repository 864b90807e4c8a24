import type { CatalogSight } from '#catalog/catalog-sight';
import { OWN_TEAM, keyOf } from '#catalog/definitions';
import type { Defined, Kind } from '#catalog/definitions';
import { checkProperties } from '#catalog/link-definition';
import { shorten } from '#evidence/clean';
import type { Caller } from '#operations/caller';
import { InputFault } from '#operations/parse-input';
import { currentPlan } from '../plan/current-plan.js';
import type { Views } from '../start/readiness.js';
import { startablePlan } from './outdated.js';

export interface Broken {
  problem:
    | 'failingNotification'
    | 'invalidProcess'
    | 'missingSecret'
    | 'danglingScope'
    | 'invalidProperty'
    | 'dormantRelation';
  kind: Kind;
  key: string;
  message: string;
}

// A sight lasts until the catalog changes.
const ofEntities = new WeakMap<CatalogSight, Broken[]>();

export function broken(problem: Broken['problem'], item: Defined, message: string): Broken {
  return { problem, kind: item.kind, key: keyOf(item), message: shorten(message, 300) };
}

/** A caller who cannot read everything is told as much as readiness would tell them. */
function ofProcess(process: Defined<'Process'>, caller: Caller, sight: CatalogSight, views: Views): Broken[] {
  const { catalog, secrets } = views;
  const mayStart = (resource: string): boolean =>
    sight.seesAll || sight.entitiesOf(resource).some((entity) => caller.rights.can('control:processes', entity));
  const resources = process.elements ? (process.resources ?? []).filter(mayStart) : [];
  if (resources.length === 0) return [];
  const faults = resources
    .map((resource) => currentPlan(process, resource, catalog))
    .flatMap((plan) => (plan instanceof InputFault ? plan.message : []));
  const missing = (startablePlan(process, catalog)?.actions ?? [])
    .flatMap(({ credentials = [] }) => credentials)
    .flatMap(({ secret, personal }) => (personal || secrets.has(secret, null) ? [] : secret));
  return [
    ...[...new Set(faults)].map((message) => broken('invalidProcess', process, message)),
    ...[...new Set(missing)].map((name) =>
      broken(
        'missingSecret',
        process,
        `The secret ${name} is not shared, so only a user who has their own can start it.`,
      ),
    ),
  ];
}

function ofSource(source: Defined<'Source'>, { secrets }: Views): Broken[] {
  return [...new Set([source.tokenSecret, source.webhookSecret])].flatMap((name) =>
    name && !secrets.has(name, null) ? broken('missingSecret', source, `The shared secret ${name} is not set.`) : [],
  );
}

function ofBinding(binding: Defined<'RoleBinding'>, { catalog }: Views): Broken[] {
  const { scope = OWN_TEAM } = binding;
  if (scope === OWN_TEAM || (catalog.of('Resource').withKey(scope) ?? catalog.of('Entity').withKey(scope))) return [];
  return [broken('danglingScope', binding, `Its scope ${scope} is no longer defined.`)];
}

/** To a caller who cannot read everything, a relation to a hidden entity must look like no relation at all. */
function ofEntity(entity: Defined<'Entity'>, { catalog, seesAll }: CatalogSight): Broken[] {
  const dormant = (seesAll ? (entity.relations ?? []) : [])
    .filter(({ to }) => !catalog.of('Entity').withKey(to))
    .map(({ type, to }) =>
      broken('dormantRelation', entity, `Its relation ${type} names ${to}, which is not defined.`),
    );
  try {
    checkProperties(entity, catalog.of('Resource').withKey(entity.resource)?.properties ?? {});
    return dormant;
  } catch (error) {
    if (!(error instanceof InputFault)) throw error;
    return [broken('invalidProperty', entity, error.message), ...dormant];
  }
}

/** What no longer fits together: first what keeps work from being done, and then by key. */
export function brokenReferences(caller: Caller, sight: CatalogSight, views: Views): Broken[] {
  const { catalog } = views;
  const seen = <K extends Kind>(kind: K): Defined<K>[] =>
    catalog
      .of(kind)
      .sorted()
      .filter((item) => sight.sees(item as Defined));
  const entities = ofEntities.get(sight) ?? sight.entities.flatMap((entity) => ofEntity(entity, sight));
  ofEntities.set(sight, entities);
  return [
    seen('Process').flatMap((process) => ofProcess(process, caller, sight, views)),
    seen('Source').flatMap((source) => ofSource(source, views)),
    caller.rights.can('manage:access') ? seen('RoleBinding').flatMap((binding) => ofBinding(binding, views)) : [],
  ]
    .flat()
    .concat(entities);
}
