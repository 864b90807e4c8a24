import type { Caller, Rights } from '#operations/caller';
import { invalid, notFound } from '#operations/refusal';
import type { Catalog } from './catalog.js';
import type { Defined } from './definitions.js';

// Rights are made anew whenever the catalog changes, which retires the entry.
const sights = new WeakMap<Rights, CatalogSight>();

/** The catalog as one user may see it. What is hidden answers exactly as what is absent. */
export class CatalogSight {
  readonly seesAll: boolean;
  private listed: readonly Defined<'Entity'>[] | undefined;
  private readonly byResource = new Map<string, readonly Defined<'Entity'>[]>();
  private named: Record<'resource' | 'team' | 'owner', Set<string | undefined>> | undefined;

  private constructor(
    private readonly caller: Pick<Caller, 'user' | 'teams' | 'rights'>,
    readonly catalog: Catalog,
  ) {
    this.seesAll = caller.rights.can('read');
  }

  static of(caller: Caller, catalog: Catalog): CatalogSight {
    const sight = sights.get(caller.rights) ?? new CatalogSight(caller, catalog);
    sights.set(caller.rights, sight);
    return sight;
  }

  /** In the order of their keys. */
  get entities(): readonly Defined<'Entity'>[] {
    const all = this.catalog.of('Entity').sorted();
    return this.seesAll ? all : (this.listed ??= all.filter(this.sees));
  }

  entitiesOf(resource: string): readonly Defined<'Entity'>[] {
    const own = this.byResource.get(resource) ?? this.entities.filter((entity) => entity.resource === resource);
    this.byResource.set(resource, own);
    return own;
  }

  readonly sees = (item: Defined): boolean => {
    if (this.seesAll) return true;
    const { user, teams, rights } = this.caller;
    switch (item.kind) {
      case 'Entity':
        return rights.can('read', item);
      case 'Resource':
        return this.seesResource(item.slug);
      case 'Team':
        return teams.includes(item.slug) || this.namedByEntities().team.has(item.slug);
      case 'User':
        return item.slug === user || this.isMate(item) || this.namedByEntities().owner.has(item.slug);
      case 'Process':
        return item.resources?.some((resource) => this.seesResource(resource)) ?? false;
      default:
        return false;
    }
  };

  /** One visible entity makes its resource visible. */
  seesResource(resource: string): boolean {
    return this.caller.rights.can('read', { uuid: '', resource }) || this.namedByEntities().resource.has(resource);
  }

  entity(reference: string): Defined<'Entity'> {
    return this.catalog.of('Entity').resolve(reference, this.sees);
  }

  resource(reference: string): Defined<'Resource'> {
    return this.catalog.of('Resource').resolve(reference, this.sees);
  }

  team(reference: string): Defined<'Team'> {
    const teams = this.catalog.of('Team');
    if (/^my.?teams?$/i.test(reference) && !teams.find(reference, this.sees)) {
      throw notFound('Team', reference, 'For your own teams, send {"context":"myTeams"}.');
    }
    return teams.resolve(reference, this.sees);
  }

  myTeams(): readonly string[] {
    const { user, teams } = this.caller;
    if (teams.length > 0) return teams;
    throw invalid(
      `myTeams means nothing for ${user}, who is in no team.`,
      `Leave the filter out, name a team, or have an admin apply {kind: User, slug: ${user}, teams: [TEAM]}.`,
    );
  }

  /** The users whom a context stands for. */
  people(context: 'me' | 'myTeams'): string[] {
    if (context === 'me') return [this.caller.user];
    this.myTeams();
    return this.catalog
      .of('User')
      .all()
      .flatMap((other) => (this.isMate(other) ? [other.slug] : []));
  }

  private isMate(other: Defined<'User'>): boolean {
    return this.caller.teams.some((team) => other.teams?.includes(team));
  }

  private namedByEntities(): NonNullable<CatalogSight['named']> {
    const valuesOf = (field: 'resource' | 'team' | 'owner'): Set<string | undefined> =>
      new Set(this.entities.map((entity) => entity[field]));
    return (this.named ??= { resource: valuesOf('resource'), team: valuesOf('team'), owner: valuesOf('owner') });
  }
}
