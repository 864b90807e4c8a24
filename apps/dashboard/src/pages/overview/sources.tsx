import type { ReactNode } from 'react';
import type { Page } from '#operations/paging';
import type { SourceRow } from '#sources/sync/source-operations';
import { ROOMY } from '../../every-item.js';
import { linkTo } from '../../place.js';
import { useAnswer } from '../../queries.js';
import { Time } from '../../ui/facts.js';
import { Card } from '../../ui/layout.js';
import { counted } from '../../ui/numbers.js';
import { Loaded } from '../../ui/states.js';

function Source({
  source: { slug, type, stale, lastSyncAt, lastWebhookAt, error, unreadable },
}: {
  source: SourceRow;
}): ReactNode {
  return (
    <li>
      <span className="status warn">{stale ? 'Stale' : 'Incomplete'}</span> <strong>{slug}</strong>{' '}
      <a href={linkTo(['runs'], { source: type })}>{type} runs</a>
      <p className="dim">
        {lastSyncAt ? (
          <>
            Last synced <Time at={lastSyncAt} />
          </>
        ) : (
          'Never synced'
        )}
        {lastWebhookAt && (
          <>
            , last webhook <Time at={lastWebhookAt} />
          </>
        )}
        .{stale && ' Later runs may be missing.'}
        {unreadable?.total ? ` Its token cannot read ${counted(unreadable.total, 'repository', 'repositories')}.` : ''}
      </p>
      {error && <p>{error}</p>}
    </li>
  );
}

/** Where no source is connected there is nothing to say. */
export function Sources(): ReactNode {
  const query = useAnswer<Page<SourceRow>>({ path: '/sources', query: { limit: 500, ...ROOMY } }, { live: true });
  if (query.isPending || query.data?.total === 0) return null;
  return (
    <Card title="Stale sources">
      <Loaded query={query}>
        {({ items, total }) => {
          const ailing = items.filter(({ stale, unreadable }) => stale || unreadable?.total);
          return ailing.length === 0 ? (
            <p className="dim">None, of {counted(total, 'source')}.</p>
          ) : (
            <ul className="overview-list">
              {ailing.map((source) => (
                <Source key={source.slug} source={source} />
              ))}
            </ul>
          );
        }}
      </Loaded>
    </Card>
  );
}
