import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { GroupsAnswer, RowsAnswer } from '#runs/query/list-process-runs';
import { download } from '../../api.js';
import { linkHere, usePlace, useZone } from '../../place.js';
import { useAnswer } from '../../queries.js';
import { Card, Page } from '../../ui/layout.js';
import { countText, counted } from '../../ui/numbers.js';
import { RunTable } from '../../ui/run-table.js';
import { Hints, Loaded, Problem } from '../../ui/states.js';
import { ALL_TIME, FIRST_PAGE, filtersOf, listRequest, valuesOf } from './address.js';
import { Filters } from './filters.js';
import { GroupTable } from './group-table.js';
import { NoRuns } from './no-runs.js';
import './runs.css';

const PAGE_ROWS = 50;
/** A cursor only leads on, so the way back is remembered: by cursor, the address of the page before. */
const pagesBefore = new Map<string, string>();

type Answer = RowsAnswer | GroupsAnswer;

function Pager({ answer: { total, returned, nextCursor } }: { answer: Answer }): ReactNode {
  const { params } = usePlace();
  const cursor = params.get('cursor');
  const skipped = (cursor && Number(params.get('skipped'))) || 0;
  const before = pagesBefore.get(cursor ?? '');
  if (!cursor && !nextCursor) return null;
  return (
    <nav
      className="row end"
      aria-label="Pages"
      onClick={({ target }) => target instanceof HTMLAnchorElement && scrollTo(0, 0)}
    >
      <span className="dim">
        {countText(skipped + 1)}–{countText(skipped + returned)} of {countText(total)}
        {cursor && ', as they stood at the first page'}
      </span>
      {cursor && (
        <a className="button" href={linkHere(FIRST_PAGE)}>
          First
        </a>
      )}
      {before && (
        <a className="button" href={before}>
          Previous
        </a>
      )}
      {nextCursor && (
        <a
          className="button"
          href={linkHere({ cursor: nextCursor, skipped: skipped + returned })}
          onClick={() => pagesBefore.set(nextCursor, location.hash)}
        >
          Next
        </a>
      )}
    </nav>
  );
}

function Results({ answer, groupBy, noun }: { answer: Answer; groupBy: string[]; noun: string }): ReactNode {
  const { total } = answer;
  if (total === 0) return <NoRuns usual={ALL_TIME} />;
  const title =
    'groups' in answer ? `${counted(answer.runs, noun)} in ${counted(total, 'group')}` : counted(total, noun);
  return (
    <Card title={title}>
      {'groups' in answer ? <GroupTable answer={answer} names={groupBy} /> : <RunTable runs={answer.items} />}
      <Pager answer={answer} />
    </Card>
  );
}

export function Runs(): ReactNode {
  const { params } = usePlace();
  const filters = filtersOf(params, useZone());
  const [groupBy, cursor] = [valuesOf(params, 'groupBy'), params.get('cursor') ?? undefined];
  const grouping = groupBy.length > 0 && { groupBy, metrics: true };
  // A cursor holds its rows still, so only the first page has anything to update.
  const query = useAnswer<Answer>(listRequest({ ...filters, ...grouping, limit: PAGE_ROWS, cursor }), {
    live: !cursor,
  });
  const exporting = useMutation({
    mutationFn: (body: object) => download({ path: '/process-runs/export', body }, 'runs.csv'),
  });
  const isOfThese = JSON.stringify(exporting.variables) === JSON.stringify(filters);
  return (
    <Page
      title="Runs"
      tools={
        <button disabled={exporting.isPending || !query.data?.total} onClick={() => exporting.mutate(filters)}>
          Export CSV
        </button>
      }
    >
      {isOfThese && exporting.error && <Problem error={exporting.error} />}
      <Filters />
      <Hints hints={query.data?.hints} />
      <Loaded query={query}>
        {(answer) => <Results answer={answer} groupBy={groupBy} noun={filters.anyAttempt ? 'attempt' : 'run'} />}
      </Loaded>
      {cursor && query.error && <a href={linkHere(FIRST_PAGE)}>Go to the first page</a>}
    </Page>
  );
}
