import type { ReactNode } from 'react';
import type { RowsAnswer } from '#runs/query/list-process-runs';
import { linkHere, linkTo, usePlace } from '../../place.js';
import { useAnswer } from '../../queries.js';
import { Facts, Time } from '../../ui/facts.js';
import { Card } from '../../ui/layout.js';
import { Empty, Loaded } from '../../ui/states.js';
import { ALL_TIME, FIRST_PAGE, listRequest } from './address.js';

const WAYS_IN = {
  'Wrap a command': 'runlens exec --process backup -- ./backup.sh',
  'Import logs or run files': 'runlens import PATH',
  'Pull from GitHub or GitLab': 'runlens sync github OWNER/REPO --save',
  'Look at examples first': 'runlens serve --demo',
};

/** Tells a view that matches nothing from a store in which the reader sees no run at all. */
export function NoRuns({ usual }: { usual: string }): ReactNode {
  const { parts, params } = usePlace();
  const query = useAnswer<RowsAnswer>(listRequest({ limit: 1 }), { live: true });
  return (
    <Loaded query={query}>
      {({ items: [latest] }) =>
        latest ? (
          <div className="card">
            <Empty title="No runs match.">
              The <a href={linkTo(['runs', latest.uuid])}>latest of all</a> began at <Time at={latest.startedAt} />.{' '}
              {params.has('until') || (params.get('since') ?? usual) !== ALL_TIME ? (
                <a href={linkHere({ since: ALL_TIME, until: null, ...FIRST_PAGE })}>Look at all time.</a>
              ) : (
                <a href={linkTo(parts, { since: ALL_TIME })}>Clear the filters.</a>
              )}
            </Empty>
          </div>
        ) : (
          <Card title="No runs yet">
            <p>They show here as they arrive. If others see runs that you do not, ask an admin for the viewer role.</p>
            <Facts facts={Object.entries(WAYS_IN).map(([way, command]) => [way, <pre key={way}>{command}</pre>])} />
            <p className="dim">
              Give each command this server&apos;s <code>--data</code> folder, or its <code>--url</code> and a{' '}
              <a href={linkTo(['profile'])}>token</a>. Programs can post events to <code>/api/v2/run-events</code>.
            </p>
          </Card>
        )
      }
    </Loaded>
  );
}
