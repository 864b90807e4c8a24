import { isObject, stringOf } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { quote } from '#operations/refusal';
import type { Definitions } from './catalog.js';
import { invalidDefinition } from './read-definitions.js';
import type { Written } from './read-definitions.js';
import { slugOf } from './slug.js';

const RESOURCES = new Map([
  ['component', 'components'],
  ['api', 'apis'],
  ['resource', 'resources'],
  ['system', 'systems'],
  ['domain', 'domains'],
]);

/** For each field of `spec`: the relation's type, and the kind that a reference means if it names none. */
const RELATIONS: Record<string, [type: string, kind?: string]> = {
  dependsOn: ['depends_on'],
  dependencyOf: ['dependency_of'],
  providesApis: ['provides_api', 'api'],
  consumesApis: ['consumes_api', 'api'],
  subcomponentOf: ['part_of', 'component'],
  system: ['part_of', 'system'],
  domain: ['part_of', 'domain'],
  subdomainOf: ['part_of', 'domain'],
};

const PROPERTIES = {
  type: { type: 'string' },
  lifecycle: { type: 'string' },
  tags: { type: 'list' },
  links: { type: 'list' },
  labels: { type: 'json' },
  annotations: { type: 'json' },
};

interface Reference {
  kind: string | undefined;
  slug: string;
}

interface Mapped extends Written {
  value: JsonObject;
}

const isBackstage = (value: unknown): value is JsonObject =>
  isObject(value) && /^(?:\w+\.)?backstage\.io\//.test(stringOf(value.apiVersion));
const objectIn = (value: unknown): JsonObject => (isObject(value) ? value : {});

/** Reads `kind:namespace/name`, where the first two may be left out. */
function referenceOf(text: string, kind: string | undefined, namespace: string): Reference {
  const [, ownKind = kind, own = namespace, name = ''] = /^(?:([^:/]+):)?(?:([^/]+)\/)?(.*)$/s.exec(slugOf(text)) ?? [];
  return { kind: ownKind, slug: own === 'default' ? name : `${own}/${name}` };
}

/** Turns Backstage entities into definitions. */
class Mapping {
  readonly mapped: Mapped[] = [];
  readonly skipped = new Set<string>();
  /** What the entities name, by kind and slug. It is defined if nothing else defines it. */
  readonly implied = new Map<string, Mapped>();

  add(document: JsonObject, source: Written): void {
    const placeOf = (): string => source.placeOf([]);
    const [metadata, spec] = [objectIn(document.metadata), objectIn(document.spec)];
    const kind = slugOf(stringOf(document.kind));
    const resource = RESOURCES.get(kind);
    if (!resource && kind !== 'group' && kind !== 'user') return void this.skipped.add(quote(document.kind));
    const textsIn = (value: unknown): string[] =>
      [value ?? []].flat().map((item: unknown) => {
        if (typeof item !== 'object' || item === null) return stringOf(item);
        throw invalidDefinition(placeOf(), `${quote(item)} is not a name.`, 'Write it as text, such as group:sales.');
      });
    const [name, [namespace = 'default']] = [textsIn(metadata.name)[0], textsIn(metadata.namespace).map(slugOf)];
    if (!name) throw invalidDefinition(source.placeOf(['metadata']), 'metadata.name is required.', 'Give it one.');
    const imply = (own: string, slug: string, rest = {}): string => {
      this.implied.set(`${own} ${slug}`, { value: { kind: own, slug, ...rest }, placeOf });
      return slug;
    };
    const { slug } = referenceOf(name, kind, namespace);
    const named = {
      slug,
      name: metadata.title ?? objectIn(spec.profile).displayName,
      description: metadata.description,
    };
    const slugsIn = (value: unknown): string[] =>
      textsIn(value).map((text) => referenceOf(text, undefined, namespace).slug);

    if (!resource) {
      const members = slugsIn(spec.members).map((user) => imply('User', user));
      const teams = slugsIn(spec.memberOf).map((team) => imply('Team', team));
      return void this.mapped.push({
        value: kind === 'user' ? { kind: 'User', ...named, teams } : { kind: 'Team', ...named, members },
        placeOf,
      });
    }
    const relations = Object.entries(RELATIONS).flatMap(([field, [type, usual]]) =>
      textsIn(spec[field]).map((text) => {
        const target = referenceOf(text, usual, namespace);
        const home = RESOURCES.get(target.kind ?? '');
        if (home) return { type, to: `${imply('Resource', home, { properties: PROPERTIES })}/${target.slug}` };
        throw invalidDefinition(
          source.placeOf(['spec', field]),
          `${quote(text)} does not say what kind it is of.`,
          'Write it as component:NAME or resource:NAME.',
        );
      }),
    );
    const [owner] = textsIn(spec.owner).map((text) => referenceOf(text, 'group', namespace));
    const values = Object.keys(PROPERTIES).map((field) => [field, metadata[field] ?? spec[field]] as const);
    const entity = {
      kind: 'Entity',
      resource: imply('Resource', resource, { properties: PROPERTIES }),
      ...named,
      ...(owner &&
        (owner.kind === 'user' ? { owner: imply('User', owner.slug) } : { team: imply('Team', owner.slug) })),
      properties: Object.fromEntries(values.filter(([, value]) => value !== undefined && value !== null)),
      relations,
    };
    return void this.mapped.push({ value: entity, placeOf });
  }
}

/** The definitions, with Backstage's entities among them mapped to those of Runlens. */
export function withoutBackstage(written: Written[], catalog: Definitions): { written: Written[]; hints: string[] } {
  const mapping = new Mapping();
  for (const source of written) if (isBackstage(source.value)) mapping.add(source.value, source);
  const { mapped, implied, skipped } = mapping;
  const native = written.filter(({ value }) => !isBackstage(value));
  for (const { value } of implied.size > 0 ? [...native, ...mapped] : []) {
    const { kind, slug } = objectIn(value);
    for (const own of ['Team', 'User', 'Resource'])
      if (slugOf(stringOf(kind)) === slugOf(own)) implied.delete(`${own} ${slugOf(stringOf(slug))}`);
  }
  for (const source of implied.values()) {
    const { kind, slug } = source.value as { kind: 'Team' | 'User' | 'Resource'; slug: string };
    const old = catalog.of(kind).withKey(slug);
    if (!old) mapped.push(source);
    else if (old.kind === 'Resource' && Object.keys(PROPERTIES).some((name) => !old.properties?.[name])) {
      const { name, description, properties } = old;
      mapped.push({
        ...source,
        value: { kind, slug, name, description, properties: { ...PROPERTIES, ...properties } },
      });
    }
  }
  const hints =
    skipped.size > 0
      ? [
          `Backstage entities of the kind ${[...skipped].slice(0, 5).join(', ')} have no counterpart, and were left out.`,
        ]
      : [];
  return { written: [...native, ...mapped], hints };
}
