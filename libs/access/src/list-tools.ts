import type { Catalog } from '#catalog/catalog';
import { schemaOf } from '#operations/fields';
import type { Schema } from '#operations/fields';
import { API_PREFIX } from '#operations/openapi';
import type { Operation } from '#operations/operation';
import { OffsetPaged, pageOfAll } from '#operations/paging';
import { argumentsOf } from '#operations/tool-reference';
import type { Argument } from '#operations/tool-reference';
import { operationsIn } from './collections.js';

export interface ToolRow extends Pick<Operation, 'name' | 'description' | 'kind'> {
  /** Those of the caller's that offer it. */
  collections: string[];
  /** Null for a curated tool. */
  route: string | null;
  /** Whether this caller's calls are held for a person. */
  confirm: boolean;
  arguments: Argument[];
  schema: Schema;
}

export const listTools: Operation<OffsetPaged, { catalog: Catalog; operations: readonly Operation[] }> = {
  name: 'list_tools',
  description: 'The tools that you may call, with their collections, REST routes and full schemas.',
  kind: 'read',
  collection: 'explore',
  route: { method: 'GET', path: '/tools' },
  input: OffsetPaged,
  handle(paging, { tools, collections }, { catalog, operations }) {
    const own = collections.map((slug) => catalog.of('Collection').resolve(slug));
    return pageOfAll(
      operations.filter(({ name }) => tools.has(name)),
      paging,
      (operation): ToolRow => {
        const { name, description, kind, route, input, collection: home, defined } = operation;
        const offering = own.filter((one) => operationsIn(one, [operation]).length > 0).map(({ slug }) => slug);
        const schema = defined?.advertised() ?? schemaOf(input);
        return {
          name,
          description,
          kind,
          // The tool that follows a held call up comes without any of its collections.
          collections: offering.length > 0 ? offering : [home],
          route: route ? `${route.method} ${API_PREFIX}${route.path}` : null,
          confirm: tools.get(name)!.confirm,
          arguments: argumentsOf(schema),
          schema: defined?.schema ?? schema,
        };
      },
    );
  },
};
