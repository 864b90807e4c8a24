import type { ReactNode } from 'react';
import type { EntityRow } from '#catalog/explore/entity-rows';
import type { SearchRow } from '#catalog/explore/search-catalog';
import type { Page } from '#operations/paging';
import { ROOMY } from '../../every-item.js';
import { linkHere, usePlace } from '../../place.js';
import { useAnswer } from '../../queries.js';
import { countText } from '../../ui/numbers.js';
import { Empty, Loaded } from '../../ui/states.js';

const LIMIT = 50;
const FIELDS = ['name', 'resource', 'team', 'owner', 'status', 'failedChecks'] as const;

export type LinkOf = (key: string) => string;
type ListedRow = Omit<EntityRow, 'properties'> & { failedChecks: string[] | null };

function usePaging(): { limit: number; offset: number } {
  return { ...ROOMY, limit: LIMIT, offset: Math.max(0, Math.trunc(Number(usePlace().params.get('offset'))) || 0) };
}

function Table({ heads, page, children }: { heads: string[]; page: Page<unknown>; children: ReactNode }): ReactNode {
  const { offset } = usePaging();
  return (
    <>
      <table className="stacks entities-table">
        <thead>
          <tr>
            {heads.map((head) => (
              <th key={head}>{head}</th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
      <div className="row end">
        <span className="dim" role="status">
          {page.returned > 0 ? `${countText(offset + 1)}–${countText(offset + page.returned)}` : 'None'} of{' '}
          {countText(page.total)}
        </span>
        {offset > 0 && (
          <a className="button" href={linkHere({ offset: Math.max(0, Math.min(offset, page.total) - LIMIT) || null })}>
            Previous
          </a>
        )}
        {page.hasMore && (
          <a className="button" href={linkHere({ offset: offset + page.returned })}>
            Next
          </a>
        )}
      </div>
    </>
  );
}

const Name = ({ name, slug, href }: { name: string; slug: string; href: string }): ReactNode => (
  <td>
    <a className="subject" href={href}>
      {name}
    </a>{' '}
    {name !== slug && <span className="dim">{slug}</span>}
  </td>
);

export function Listed({ linkOf }: { linkOf: LinkOf }): ReactNode {
  const { params } = usePlace();
  const [resource, team] = [params.get('resource') ?? undefined, params.get('team')];
  const where = team ? { field: 'team', op: 'eq', value: team } : undefined;
  const body = { resource, where, fields: FIELDS, ...usePaging() };
  return (
    <Loaded query={useAnswer<Page<ListedRow>>({ path: '/catalog/query', body }, { keep: true })}>
      {(page) =>
        page.total > 0 ? (
          <Table heads={['Name', 'Resource', 'Team', 'Owner', 'Status', 'Failed checks']} page={page}>
            {page.items.map((row) => (
              <tr key={row.uuid}>
                <Name {...row} href={linkOf(`${row.resource}/${row.slug}`)} />
                <td>{row.resource}</td>
                <td data-label="team">{row.team}</td>
                <td data-label="owner">{row.owner}</td>
                <td data-label="status">{row.status}</td>
                <td className="bad entities-toned" data-label="failed">
                  {row.failedChecks?.join(', ')}
                </td>
              </tr>
            ))}
          </Table>
        ) : (resource ?? team) ? (
          <Empty title="No entity matches.">Choose another resource or team.</Empty>
        ) : (
          <Empty title="There is no entity that you may see.">
            An admin defines them with <code>runlens apply</code>, and can give you a role. Imported runs bring their
            own.
          </Empty>
        )
      }
    </Loaded>
  );
}

/** A resource or a team that is found leads to its entities. */
export function Found({ query, linkOf }: { query: string; linkOf: LinkOf }): ReactNode {
  const body = { query, ...usePaging() };
  const hrefOf = ({ kind, resource, slug }: SearchRow): string =>
    kind === 'entity' ? linkOf(`${resource}/${slug}`) : linkHere({ [kind]: slug, q: null, offset: null });
  return (
    <Loaded query={useAnswer<Page<SearchRow>>({ path: '/catalog/search', body }, { keep: true })}>
      {(page) =>
        page.total > 0 ? (
          <Table heads={['Name', 'Resource', 'Team', 'Description']} page={page}>
            {page.items.map((row) => (
              <tr key={row.uuid}>
                <Name {...row} href={hrefOf(row)} />
                <td>{row.resource ?? <span className="dim">(a {row.kind})</span>}</td>
                <td data-label="team">{row.team}</td>
                <td className="reason">{row.description}</td>
              </tr>
            ))}
          </Table>
        ) : (
          <Empty title="Nothing matches.">{page.hints.join(' ')}</Empty>
        )
      }
    </Loaded>
  );
}
