import { Optional, Required, integer, listOf, nested, oneOf, text } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { Budgeted, MAX_LIMIT, fitRows } from '#operations/paging';
import { CatalogSight } from '../catalog-sight.js';
import type { Catalog } from '../catalog.js';
import { keyOf } from '../definitions.js';
import { slugOf } from '../slug.js';
import type { Entity } from './entity-rows.js';
import { edgesOf } from './relations.js';
import type { Edge } from './relations.js';

const MAX_DEPTH = 5;

class GraphBody extends Budgeted {
  @Optional(integer(1, MAX_DEPTH), `1 to ${MAX_DEPTH}.`, 1) depth!: number;
  @Optional(oneOf(['outgoing', 'incoming', 'both']), 'incoming finds what depends on it.', 'both') direction!:
    Edge['direction'] | 'both';
  @Optional(listOf(text()), 'Follow only these.') relationType?: string[];
  @Optional(integer(1, MAX_LIMIT), '', 50) limit!: number;
}

class GraphInput {
  @Required(text()) entity_uuid!: string;
  @Optional(nested(GraphBody), '', {}) body!: GraphBody;
}

/** A shortest path to each entity within reach, nearest first. It stops at one more than the limit. */
function walk(
  root: Entity,
  sight: CatalogSight,
  { depth, direction, relationType = [], limit }: GraphBody,
): { paths: Edge[][]; deeper: boolean } {
  const types = new Set(relationType.map(slugOf));
  const seen = new Set([root]);
  const paths: Edge[][] = [[]];
  for (const path of paths) {
    for (const edge of edgesOf(path.at(-1)?.entity ?? root, sight)) {
      if (direction !== 'both' && edge.direction !== direction) continue;
      if (seen.has(edge.entity) || (types.size > 0 && !types.has(edge.type))) continue;
      if (path.length === depth) return { paths: paths.slice(1), deeper: true };
      seen.add(edge.entity);
      if (paths.push([...path, edge]) > limit + 1) return { paths: paths.slice(1), deeper: false };
    }
  }
  return { paths: paths.slice(1), deeper: false };
}

export const getEntityRelationGraph: Operation<GraphInput, { catalog: Catalog }> = {
  name: 'get_entity_relation_graph',
  description:
    'The entities related to one, with a shortest path to each. What depends on it: {"entity_uuid":"ledger","body":{"direction":"incoming","depth":3}}',
  kind: 'read',
  collection: 'explore',
  route: { method: 'POST', path: '/entities/:entity_uuid/relation-graph' },
  input: GraphInput,
  handle({ entity_uuid: reference, body }, caller, { catalog }) {
    const sight = CatalogSight.of(caller, catalog);
    const root = sight.entity(reference);
    const { paths, deeper } = walk(root, sight, body);
    const rows = paths.slice(0, body.limit).map((path) => {
      const { entity } = path.at(-1)!;
      const steps = path.map(({ type, direction, entity: own }) => ({ type, direction, entity: keyOf(own) }));
      return { entity: keyOf(entity), team: entity.team ?? null, status: entity.status, depth: path.length, steps };
    });
    const present =
      paths.length === 0 && body.relationType?.length
        ? [...new Set(Array.from(edgesOf(root, sight), ({ type }) => type))]
        : [];
    return fitRows(rows.length, body.maxBytes, (returned) => {
      const truncated = returned < paths.length;
      const hints = [
        truncated &&
          `There are more. Raise ${returned < rows.length ? 'maxBytes' : 'limit'}, or narrow it with direction, relationType or depth.`,
        deeper && `More lie beyond depth ${body.depth}.`,
        present.length > 0 && `Its relations have the types: ${present.slice(0, 10).join(', ')}.`,
      ];
      return {
        entity: keyOf(root),
        paths: rows.slice(0, returned),
        returned,
        truncated,
        hints: hints.filter((hint) => hint !== false),
      };
    });
  },
};
