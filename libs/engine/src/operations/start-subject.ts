import { keyOf } from '#catalog/definitions';
import type { Defined } from '#catalog/definitions';
import type { Caller } from '#operations/caller';
import { forbidden, invalid } from '#operations/refusal';
import { References } from '#runs/query/references';
import type { RunServices } from '#runs/run-services';
import { sightOf } from '#runs/visibility';

export const NO_WORKER = 'No worker is running, so its tasks and timers wait. Start runlens serve on this data folder.';

function referencesFor(caller: Caller, { index: { table }, catalog }: RunServices): References {
  return new References(caller, sightOf(caller, table, catalog), table, catalog);
}

export function checkControl(entity: Defined<'Entity'>, { rights }: Caller, what: string): void {
  if (!rights.can('control:processes', entity)) throw forbidden('control:processes', `${what} on ${keyOf(entity)}`);
}

/** What a start names, among what the caller may see. The usual case is settled without a look at any run. */
export function subjectOf(
  names: { resource?: string; entity: string; process: string },
  caller: Caller,
  services: RunServices,
): { process: Defined<'Process'>; entity: Defined<'Entity'> } {
  const { catalog } = services;
  const within =
    (resource: string | undefined) =>
    (item: Defined<'Entity'>): boolean =>
      (names.resource === undefined || item.resource === resource) && caller.rights.can('read', item);
  const entity =
    catalog
      .of('Entity')
      .find(names.entity, within(names.resource && catalog.of('Resource').withReference(names.resource)?.slug)) ??
    catalog
      .of('Entity')
      .resolve(names.entity, within(names.resource && referencesFor(caller, services).resource(names.resource)));
  checkControl(entity, caller, 'Starting a process');

  if (names.process.includes('*'))
    throw invalid('A start names one process, without *.', 'find_operations lists them.');
  const processes = catalog.of('Process');
  const bound = processes.find(names.process, ({ resources }) => resources?.includes(entity.resource) ?? false);
  return { entity, process: bound ?? processes.resolve(referencesFor(caller, services).processes(names.process)[0]!) };
}
