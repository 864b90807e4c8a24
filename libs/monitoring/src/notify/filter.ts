import { DISCOVERED, keyOf } from '#catalog/definitions';
import type { Defined } from '#catalog/definitions';
import { slugOf } from '#catalog/slug';
import { fitsPattern } from '#runs/query/references';
import type { RunServices } from '#runs/run-services';

export type NotificationDefinition = Defined<'Notification'>;

function isNamed(reference: string, name: string): boolean {
  const pattern = reference.split('*').map(slugOf).join('*');
  return pattern.includes('*') ? fitsPattern(pattern, slugOf(name)) : pattern === slugOf(name);
}

/** Whether the row passes the filters. Unlike a query's, they may name a process that has not run yet. */
export function isWanted(filter: NotificationDefinition, id: number, { index, catalog }: RunServices): boolean {
  const { columns, words } = index.table;
  const wordIn = (name: 'scope' | 'process' | 'source'): string => words[name].words[columns[name][id]!] ?? '';
  const entity = catalog.of('Entity').withUuid(wordIn('scope'));
  const process = wordIn('process');
  const allows = (wanted: string[] | undefined, ...own: (string | null | undefined)[]): boolean =>
    wanted?.some((one) => own.includes(one)) ?? true;
  const names = (wanted: string[] | undefined, ...own: (string | undefined)[]): boolean =>
    wanted?.some((one) => own.some((name) => name && isNamed(one, name))) ?? true;
  return (
    allows(filter.team, entity?.team) &&
    allows(filter.resource, entity?.resource) &&
    // An entity that reports had only named gets another key once it is defined.
    allows(filter.entity, entity && keyOf(entity), entity && `${DISCOVERED}/${entity.slug}`) &&
    names(filter.process, process, filter.process && catalog.of('Process').withKey(process)?.name) &&
    names(filter.source, wordIn('source')) &&
    Object.entries(filter.labels ?? {}).every(([name, values]) => {
      const label = index.label(name);
      return allows(values, label.words.words[label.codes[id]!]);
    })
  );
}
