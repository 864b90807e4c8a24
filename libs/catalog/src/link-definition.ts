import { MASK, maskPatterns, maskTokens } from '#evidence/secret-patterns';
import { InputFault } from '#operations/parse-input';
import type { Path } from '#operations/parse-input';
import { Refusal, quote } from '#operations/refusal';
import { suggest } from '#operations/suggest';
import type { Definitions } from './catalog.js';
import { misfit } from './definition-parts.js';
import type { Property } from './definition-parts.js';
import { OWN_TEAM, isBuiltIn, keyOf } from './definitions.js';
import type { Defined, Definition, Entity, Kind, RoleBinding } from './definitions.js';
import { checkDestination } from './notification-definition.js';
import { slugOf } from './slug.js';
import type { Deciders, Element, Process } from './process-definitions.js';

type Sees = (item: Defined) => boolean;
type Link = (kind: Kind, reference: string, ...path: Path) => string;

function linkDeciders(deciders: Pick<Deciders, 'users' | 'teams'> | undefined, link: Link, ...path: Path): void {
  if (!deciders) return;
  deciders.users &&= deciders.users.map((user, i) => link('User', user, ...path, 'users', i));
  deciders.teams &&= deciders.teams.map((team, i) => link('Team', team, ...path, 'teams', i));
}

function linkParameters({ parameters = {} }: Pick<Process, 'parameters'>, link: Link, at = 'parameters'): void {
  for (const [name, parameter] of Object.entries(parameters)) {
    parameter.resource &&= link('Resource', parameter.resource, at, name, 'resource');
    if (parameter.type === 'entity' && typeof parameter.default === 'string') {
      parameter.default = link('Entity', parameter.default, at, name, 'default');
    }
  }
}

/** Spells each reference to an element as the element's own id is spelled. */
function linkElements(elements: Element[] = []): void {
  const ids = new Map(elements.map(({ id }) => [id.toLowerCase(), id]));
  const spelled = (id: string): string => ids.get(id.toLowerCase()) ?? id;
  for (const element of elements) {
    element.next &&= element.next.map(spelled);
    element.body &&= spelled(element.body);
    for (const branch of element.cases ?? []) branch.next = spelled(branch.next);
  }
}

/** Checks a definition against the others, and rewrites each of its references as a key. */
export function linkDefinition(definition: Definition, all: Definitions, sees: Sees = () => true): void {
  const link: Link = (kind, reference, ...path) => {
    try {
      return keyOf(all.of(kind).resolve(reference, sees));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const message =
        error.status === 404 ? `${kind} ${quote(reference)} is not defined, or no access.` : error.message;
      throw new InputFault(path, message, error.hint);
    }
  };
  // First, since a Slack address would be refused as a secret with no word of where it belongs.
  if (definition.kind === 'Notification') checkDestination(definition);
  refuseSecrets(definition, []);
  switch (definition.kind) {
    case 'User':
      definition.teams &&= definition.teams.map((team, i) => link('Team', team, 'teams', i));
      break;
    case 'Process':
      definition.resources &&= definition.resources.map((slug, i) => link('Resource', slug, 'resources', i));
      linkParameters(definition, link);
      linkElements(definition.elements);
      definition.elements?.forEach((element, i) => {
        element.action &&= link('Action', element.action, 'elements', i, 'action');
        linkDeciders(element.approval, link, 'elements', i, 'approval');
        linkDeciders(element.deciders, link, 'elements', i, 'deciders');
      });
      break;
    case 'Action':
      linkParameters(definition, link);
      linkDeciders(definition.approval, link, 'approval');
      if (definition.type === 'plan') definition.idempotent = true;
      definition.providers &&= definition.providers.map((slug, i) => link('AgentProvider', slug, 'providers', i));
      definition.collections &&= definition.collections.map((slug, i) => link('Collection', slug, 'collections', i));
      break;
    case 'Entity':
      if (link('Resource', definition.resource, 'resource') !== definition.resource) {
        throw new InputFault(['resource'], 'An entity names its resource by slug.', 'Use the slug.');
      }
      definition.team &&= link('Team', definition.team, 'team');
      definition.owner &&= link('User', definition.owner, 'owner');
      definition.relations?.forEach((relation, i) => {
        relation.to = comingKeyOf(relation.to, all, sees) ?? link('Entity', relation.to, 'relations', i, 'to');
      });
      checkProperties(definition, all.of('Resource').resolve(definition.resource).properties ?? {});
      break;
    case 'RoleBinding':
      if (!definition.user === !definition.team) {
        throw new InputFault([], 'A role binding has one subject.', 'Give either user or team.');
      }
      definition.role = link('Role', definition.role, 'role');
      definition.user &&= link('User', definition.user, 'user');
      definition.team &&= link('Team', definition.team, 'team');
      definition.scope &&= scopeOf(definition, all, sees) ?? link('Entity', definition.scope, 'scope');
      break;
    case 'Resource':
      if (definition.slug === OWN_TEAM) throw new InputFault(['slug'], 'ownTeam is a scope.', 'Choose another slug.');
      break;
    case 'Role':
      if (isBuiltIn(definition))
        throw new InputFault(['slug'], `The role ${definition.slug} is built in.`, 'Choose another slug.');
      break;
    case 'Collection':
      linkDeciders(definition, link);
      for (const field of ['custom', 'external'] as const)
        definition[field]?.forEach(
          (own, i) => (own.service = link('ExternalService', own.service, field, i, 'service')),
        );
      break;
    case 'ExternalService':
      linkDeciders(definition, link);
      definition.entities &&= definition.entities.map((entity, i) => link('Entity', entity, 'entities', i));
      break;
    case 'ServiceTemplate':
      linkParameters({ parameters: definition.values }, link, 'values');
      break;
    case 'WorkspaceTemplate':
      definition.resource = link('Resource', definition.resource, 'resource');
      definition.provision = link('Process', definition.provision, 'provision');
      definition.teardown = link('Process', definition.teardown, 'teardown');
      linkDeciders(definition, link);
      break;
    case 'Source':
      definition.user = link('User', definition.user, 'user');
      break;
    case 'Notification':
      definition.team &&= definition.team.map((team, i) => link('Team', team, 'team', i));
      definition.entity &&= definition.entity.map((entity, i) => link('Entity', entity, 'entity', i));
      definition.resource &&= definition.resource.map((slug, i) => link('Resource', slug, 'resource', i));
      break;
    case 'Team':
      definition.members &&= definition.members.map((user, i) => link('User', user, 'members', i));
  }
}

/** Teams define their entities apart, so a relation may name one that is still to come, if it names its resource too. */
function comingKeyOf(reference: string, all: Definitions, sees: Sees): string | undefined {
  const key = slugOf(reference);
  const [, resource = ''] = /^([^/]+)\/./.exec(key) ?? [];
  return all.of('Resource').withKey(resource) && !all.of('Entity').called(key).some(sees) ? key : undefined;
}

/** The scope, unless it is an entity. */
function scopeOf({ scope = '' }: RoleBinding, all: Definitions, sees: Sees): string | undefined {
  if (slugOf(scope) === OWN_TEAM) return OWN_TEAM;
  const resource = all.of('Resource').find(scope);
  const entities = all.of('Entity');
  if (resource || [...entities.called(slugOf(scope)), entities.withReference(scope)].some((item) => item && sees(item)))
    return resource?.slug;
  const scopes = ['ownTeam', ...[...all.of('Resource').all(), ...entities.all()].filter(sees).map(keyOf)];
  throw new InputFault(
    ['scope'],
    `${quote(scope)} is neither a resource, an entity nor ownTeam.`,
    suggest(scope, scopes),
  );
}

export function checkProperties({ resource, properties = {} }: Entity, declared: Record<string, Property>): void {
  for (const [name, value] of Object.entries(properties)) {
    const path = ['properties', name];
    const property = Object.hasOwn(declared, name) ? declared[name] : undefined;
    if (!property) {
      const hint = `${suggest(name, Object.keys(declared))} A new property is declared on the resource first.`;
      throw new InputFault(path, `The resource ${resource} has no property ${quote(name)}.`, hint);
    }
    if (value !== null && misfit(value, property)) {
      const hint = property.type === 'enum' ? suggest(quote(value), property.values ?? []) : 'Mend or quote the value.';
      throw new InputFault(path, `${name} has the type ${property.type}, which ${quote(value)} does not fit.`, hint);
    }
  }
}

const IN_THE_CLEAR = 'Definitions are stored in the clear: remove it. If it is no secret, reword it.';

function refuseSecrets(value: unknown, path: Path): void {
  const text = typeof value === 'string' ? value.replace(/\{\{[^{}]*\}\}/g, MASK) : '';
  const masked = maskPatterns(text);
  if (masked !== text) {
    const at = text.split('').findIndex((letter, i) => letter !== masked[i]);
    throw new InputFault(
      path,
      `${path.join('.')} seems to hold a secret${at > 0 ? ` after ${quote(masked.slice(Math.max(0, at - 30), at).toWellFormed())}` : ''}.`,
      IN_THE_CLEAR,
    );
  }
  if (typeof value !== 'object' || value === null) return;
  for (const [key, inner] of Object.entries(value)) {
    if (maskTokens(key) !== key)
      throw new InputFault(path, `A name in ${path.join('.')} seems to be a secret.`, IN_THE_CLEAR);
    refuseSecrets(inner, [...path, key]);
  }
}
