import type { Draft } from '#catalog/catalog';
import { DISCOVERED, OWN_TEAM } from '#catalog/definitions';
import type { Defined } from '#catalog/definitions';
import { slugOf } from '#catalog/slug';
import { Redactor } from '#evidence/redactor';
import type { Caller } from '#operations/caller';
import { forbidden, notFound, quote } from '#operations/refusal';
import type { Description } from '../events.js';

/** The process's slug and the entity's UUID. */
export interface Subject {
  process?: string;
  entity?: string;
}

const redactor = new Redactor();

/** Finds what a run is of, checks that the caller may report it, and lets a global reporter register it. */
export function subjectOf(description: Description, draft: Draft, caller: Caller): Subject {
  const { process, entity } = description;
  return {
    entity: entity && entityOf(redactor.text(entity), description, draft, caller).uuid,
    process: process && processOf(redactor.text(process), description, draft, caller).slug,
  };
}

function named(reference: string, name: string | undefined): { slug: string; name?: string } {
  const slug = slugOf(reference);
  const shown = name === undefined ? reference.trim() : redactor.text(name);
  return shown === slug ? { slug } : { slug, name: shown };
}

function processOf(reference: string, { processName }: Description, draft: Draft, caller: Caller): Defined<'Process'> {
  const processes = draft.of('Process');
  const known = processName ? processes.withKey(slugOf(reference)) : processes.find(reference);
  if (known) return known;
  if (caller.rights.can('report:runs'))
    return draft.define<'Process'>({ kind: 'Process', ...named(reference, processName) });
  throw notFound(
    'Process',
    reference,
    'Only a global reporter registers processes. An admin can apply it as kind: Process.',
  );
}

export function teamNamed(reference: string, draft: Draft): Defined<'Team'> {
  const name = redactor.text(reference);
  return draft.of('Team').find(name) ?? draft.define<'Team'>({ kind: 'Team', ...named(name, undefined) });
}

function entityOf(
  reference: string,
  { team, entityName }: Description,
  draft: Draft,
  { rights }: Caller,
): Defined<'Entity'> {
  const entities = draft.of('Entity');
  if (!rights.can('report:runs')) {
    const entity = entities.resolve(reference, (item) => rights.can('report:runs', item) || rights.can('read', item));
    if (!rights.can('report:runs', entity)) throw forbidden('report:runs', `Reporting on ${quote(reference)}`);
    return entity;
  }
  const known = entities.find(reference);
  if (known) return known;

  const [, head, rest] = /^([^/]+)\/(.+)$/s.exec(reference.trim()) ?? [];
  const [resource, slug] = head && rest && slugOf(head) !== OWN_TEAM ? [slugOf(head), rest] : [DISCOVERED, reference];
  const sameKey = entities.withKey(`${resource}/${slugOf(slug)}`);
  if (sameKey) return sameKey;
  if (!draft.of('Resource').withKey(resource)) draft.define({ kind: 'Resource', slug: resource });
  // A deleted entity comes back with its runs, so a reporter must not choose who sees them.
  const returns = entities.deleted(`${resource}/${slugOf(slug)}`).length > 0;
  const teamName = returns ? undefined : team;
  const owner = teamName ? teamNamed(teamName, draft) : undefined;
  return draft.define<'Entity'>({ kind: 'Entity', resource, ...named(slug, entityName), team: owner?.slug });
}
