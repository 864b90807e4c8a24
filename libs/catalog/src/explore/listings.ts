import { shorten } from '#evidence/clean';
import { Optional, Required, text } from '#operations/fields';
import type { JsonObject } from '#operations/json';
import type { Operation } from '#operations/operation';
import { Listing, OffsetPaged, fitRows, pageOfAll } from '#operations/paging';
import { CatalogSight } from '../catalog-sight.js';
import type { Catalog } from '../catalog.js';
import type { Defined } from '../definitions.js';
import { FIELD_NAMES } from './entity-fields.js';
import { entityRow } from './entity-rows.js';
import { relationTypesOf } from './relations.js';
import { operatorsFor } from './where.js';

const LISTED = 50;

type Services = { catalog: Catalog };

function resourceRow({ uuid, slug, name = slug, description }: Defined<'Resource'>, sight: CatalogSight): JsonObject {
  return {
    uuid,
    slug,
    name,
    description: description ? shorten(description, 300) : null,
    entities: sight.entitiesOf(slug).length,
  };
}

export const getResources: Operation<OffsetPaged, Services> = {
  name: 'get_resources',
  description: 'The kinds of entity, such as services, with how many each has.',
  kind: 'read',
  collection: 'explore',
  route: { method: 'GET', path: '/resources' },
  input: OffsetPaged,
  handle(paging, caller, { catalog }) {
    const sight = CatalogSight.of(caller, catalog);
    return new Listing(
      pageOfAll(catalog.of('Resource').sorted().filter(sight.sees), paging, (resource) => resourceRow(resource, sight)),
    );
  },
};

class EntitiesInput extends OffsetPaged {
  @Required(text()) resource_uuid!: string;
}

export const getResourceEntities: Operation<EntitiesInput, Services> = {
  name: 'get_resource_entities',
  description: "A resource's entities, by slug. query_catalog can filter them.",
  kind: 'read',
  collection: 'explore',
  route: { method: 'GET', path: '/resources/:resource_uuid/entities' },
  input: EntitiesInput,
  handle(input, caller, { catalog }) {
    const sight = CatalogSight.of(caller, catalog);
    return new Listing(
      pageOfAll(sight.entitiesOf(sight.resource(input.resource_uuid).slug), input, (entity) =>
        entityRow(entity, 12, 100),
      ),
    );
  },
};

class SchemaInput extends OffsetPaged {
  @Optional(text(), "Give this one in detail, with each property's operators.") resource?: string;
}

export const getCatalogSchema: Operation<SchemaInput, Services> = {
  name: 'get_catalog_schema',
  description: 'What query_catalog can ask about: the resources, their properties, and the relation types.',
  kind: 'read',
  collection: 'explore',
  route: { method: 'GET', path: '/catalog/schema' },
  input: SchemaInput,
  handle({ resource: reference, limit = 100, offset, cursor = offset, maxBytes }, caller, { catalog }) {
    const sight = CatalogSight.of(caller, catalog);
    const only = reference === undefined ? undefined : sight.resource(reference);
    const relationTypes = relationTypesOf(only ? sight.entitiesOf(only.slug) : sight.entities, sight).slice(0, LISTED);
    const all = only ? [only] : catalog.of('Resource').sorted().filter(sight.sees);
    const total = only ? Object.keys(only.properties ?? {}).length : all.length;
    const rowOf = (resource: Defined<'Resource'>, from: number, count: number): JsonObject => {
      const declared = Object.entries(resource.properties ?? {});
      const properties = declared.slice(from, from + count).map(([name, { type, values, description }]) =>
        only
          ? {
              name,
              type,
              values: values?.slice(0, LISTED),
              description: description && shorten(description, 300),
              operators: operatorsFor(type),
            }
          : { name, type },
      );
      return {
        ...resourceRow(resource, sight),
        properties,
        ...(!only && declared.length > count && { omittedProperties: declared.length - count }),
      };
    };
    // One resource in detail is paged by its properties.
    return fitRows(Math.max(0, Math.min(limit, total - cursor)), maxBytes, (returned) => {
      const hasMore = cursor + returned < total;
      return {
        resources: only
          ? [rowOf(only, cursor, returned)]
          : all.slice(cursor, cursor + returned).map((resource) => rowOf(resource, 0, LISTED)),
        relationTypes,
        fields: [...FIELD_NAMES, 'properties.NAME'],
        hasMore,
        hints: hasMore
          ? [`There are more ${only ? 'properties' : 'resources'}. Go on with offset ${cursor + returned}.`]
          : [],
      };
    });
  },
};
