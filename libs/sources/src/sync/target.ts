import type { Source } from '#catalog/source-definition';
import type { Description, ReportedEvent } from '#runs/events';
import { repositoryEntity } from '../fields.js';
import { githubService } from '../github/service.js';
import { gitlabService } from '../gitlab/service.js';
import type { Service } from './service.js';

export const SERVICES: Record<Source['type'], Service> = { github: githubService, gitlab: gitlabService };
const PREFIX = repositoryEntity('').entity!;

/** What is synced, whether or not it is saved as a Source. */
export type Target = Pick<Source, 'type' | 'path' | 'apiUrl' | 'entities' | 'exclude'>;

/** Ends in a slash, so that one target lies within another just if it starts with it. */
export function addressOf({ type, apiUrl, path }: Target): string {
  return `${SERVICES[type].apiUrl(apiUrl)}/${path}/`.toLowerCase();
}

/** What the pattern's `*` stands for in the path, or undefined if they do not match. */
function matched(pattern: string, path: string): string | undefined {
  const [head = '', tail] = pattern.toLowerCase().split('*');
  const own = path.toLowerCase();
  if (tail === undefined) return own === head ? '' : undefined;
  const fits = own.length >= head.length + tail.length && own.startsWith(head) && own.endsWith(tail);
  return fits ? own.slice(head.length, own.length - tail.length) : undefined;
}

export function covers({ path, exclude = [] }: Target, repository: string): boolean {
  return (
    `${repository}/`.toLowerCase().startsWith(`${path}/`.toLowerCase()) &&
    exclude.every((pattern) => matched(pattern, repository) === undefined)
  );
}

/** An exact entry comes before a pattern, and a longer pattern before a shorter one. */
export function entityOf({ entities = {} }: Target, repository: string): Pick<Description, 'entity' | 'entityName'> {
  const [best] = Object.entries(entities)
    .flatMap(([pattern, entity]) => {
      const part = matched(pattern, repository);
      return part === undefined ? [] : [{ part, entity: entity.replace('*', () => part) }];
    })
    .toSorted((a, b) => a.part.length - b.part.length);
  return best ? { entity: best.entity, entityName: undefined } : repositoryEntity(repository);
}

/** The repository that a mapped event names, if it names one. */
export function repositoryOf(event: ReportedEvent): string | undefined {
  return 'entity' in event ? event.entity?.slice(PREFIX.length) : undefined;
}

/** The events of a repository's runs, filed under its entity. */
export function* filed(events: Iterable<ReportedEvent>, target: Target, repository: string): Generator<ReportedEvent> {
  const entity = entityOf(target, repository);
  for (const event of events) yield repositoryOf(event) === undefined ? event : { ...event, ...entity };
}
