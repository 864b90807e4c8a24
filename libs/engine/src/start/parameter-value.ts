import type { Definitions } from '#catalog/catalog';
import { expectedOf, misfit } from '#catalog/definition-parts';
import { keyOf } from '#catalog/definitions';
import type { Defined } from '#catalog/definitions';
import type { Parameter } from '#catalog/process-definitions';
import { Redactor } from '#evidence/redactor';
import type { Rights } from '#operations/caller';
import { Refusal, quote } from '#operations/refusal';
import { MIN_SECRET_LENGTH } from '../store/secrets.js';
import { PLACEHOLDERS, REPLACE_IT, holdsPlaceholder } from './placeholders.js';

const LISTED_ENTITIES = 10;

/** The catalog, as far as the caller may see it. */
export interface Viewpoint {
  catalog: Definitions;
  rights: Rights;
}

function candidateFor({ resource }: Parameter, rights: Rights): (entity: Defined<'Entity'>) => boolean {
  return (entity) => (!resource || entity.resource === resource) && rights.can('read', entity);
}

/** The value in its one spelling, or what completes "The parameter NAME …". A fault never quotes a secret. */
export function readValue(
  name: string,
  given: unknown,
  parameter: Parameter,
  { catalog, rights }: Viewpoint,
): { value: unknown } | { fault: string; hint?: string } {
  const { type, values = [], resource } = parameter;
  const fault = (expected: string): { fault: string } => {
    const quotable = type !== 'secret' && typeof given !== 'object' && new Redactor().value(given, name) === given;
    return { fault: `must be ${expected}${quotable ? `, not ${quote(given)}` : ''}` };
  };
  if (holdsPlaceholder(given, PLACEHOLDERS[type])) return { fault: 'still holds the placeholder from a hint' };
  if (type === 'enum') {
    const word = typeof given === 'string' ? given : JSON.stringify(given);
    const value = values.includes(word) ? word : values.find((one) => one.toLowerCase() === word.toLowerCase());
    return value === undefined ? fault(expectedOf(parameter)) : { value };
  }
  const expected = misfit(given, parameter);
  if (expected) return fault(expected);
  if (type === 'secret' && (given as string).trim().length < MIN_SECRET_LENGTH)
    return fault(`${MIN_SECRET_LENGTH} characters or more, so that it can be masked`);
  if (type !== 'entity') return { value: given };
  try {
    return { value: keyOf(catalog.of('Entity').resolve(given as string, candidateFor(parameter, rights))) };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { ...fault(`one entity${resource ? ` of ${resource}` : ''} that you may see`), hint: error.hint };
  }
}

/** A default may name an entity that is hidden from this caller. */
export function usableDefault(parameter: Parameter, viewpoint: Viewpoint): unknown {
  const { default: fallback } = parameter;
  return fallback !== undefined && 'value' in readValue('', fallback, parameter, viewpoint) ? fallback : undefined;
}

/** What the parameter takes, and a value that this caller could give or a placeholder for one, if there is any. */
export function howToGive(parameter: Parameter, viewpoint: Viewpoint): { advice: string; example: unknown } {
  const { type, values = [], default: fallback, description, readOnly } = parameter;
  const { catalog, rights } = viewpoint;
  const usable = usableDefault(parameter, viewpoint) !== undefined;
  const entities =
    type === 'entity' && !readOnly ? catalog.of('Entity').all().filter(candidateFor(parameter, rights)).map(keyOf) : [];
  const example = usable ? fallback : (PLACEHOLDERS[type] ?? values[0] ?? entities[0]);
  if (example === undefined)
    return { advice: 'You may see no entity that it takes. Ask an admin for access to one.', example };
  const advice = [
    readOnly ? 'Leave it out, or give its default.' : `It takes ${expectedOf(parameter)}.`,
    description,
    entities.length > 0 && `Such as: ${entities.slice(0, LISTED_ENTITIES).join(', ')}.`,
    !usable && type in PLACEHOLDERS && REPLACE_IT,
    usable && `Its default is ${quote(fallback)}.`,
  ];
  return { advice: advice.filter(Boolean).join(' '), example };
}
