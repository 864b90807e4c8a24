import { useQuery } from '@tanstack/react-query';
import type { UseQueryResult } from '@tanstack/react-query';
import { Suspense, lazy } from 'react';
import type { ReactNode } from 'react';
import type { GroupsAnswer } from '#runs/query/list-process-runs';
import { rest } from '../../api.js';
import { toneOf } from '../../ui/facts.js';
import { Card } from '../../ui/layout.js';
import { countText, counted } from '../../ui/numbers.js';
import { Loaded } from '../../ui/states.js';
import { fixed, listRequest } from '../runs/address.js';
import { shifted, spanOf } from '../runs/periods.js';
import { STACK, barsOf } from './bars.js';
import type { Scope } from './scope.js';
import './chart.css';

/** The chart's library loads apart, so that the incidents do not wait for it. */
const Plot = lazy(async () => ({ default: (await import('./plot.js')).Plot }));

export function useBars({ body, unit }: Scope): UseQueryResult<GroupsAnswer> {
  const first = listRequest({ ...body, anyAttempt: true, groupBy: [unit, 'status'] });
  return useQuery({
    queryKey: ['live', 'every page', first],
    async queryFn({ signal }) {
      let answer = await rest<GroupsAnswer>({ ...first, signal });
      while (answer.nextCursor) {
        const next = await rest<GroupsAnswer>({ ...listRequest({ cursor: answer.nextCursor }), signal });
        answer = { ...next, groups: [...answer.groups, ...next.groups] };
      }
      return answer;
    },
  });
}

function Bars({ answer, scope: { unit, runs } }: { answer: GroupsAnswer; scope: Scope }): ReactNode {
  const { window } = answer;
  const bars = barsOf(answer, unit);
  const hasGaps = bars.slice(1).some(({ start }, i) => start > shifted(bars[i]!.start, unit, 1));
  const sumOf = (status: string): number => bars.reduce((sum, { counts }) => sum + (counts.get(status) ?? 0), 0);
  const linkOf = (start: string, status: string): string => runs({ ...spanOf(start, unit, window), status });
  return (
    <>
      <Suspense fallback={<div className="chart" />}>
        <Plot bars={bars} unit={unit} timezone={window.timezone} linkOf={linkOf} />
      </Suspense>
      <p className="row chart-legend">
        {STACK.filter(sumOf).map((status) => (
          <a key={status} href={runs({ ...fixed(window), status })}>
            <i className={toneOf(status)} data-status={status} />
            {countText(sumOf(status))} {status}
          </a>
        ))}
        {hasGaps && <span className="dim">Only {unit}s with runs are shown.</span>}
      </p>
    </>
  );
}

export function Chart({ query, scope }: { query: UseQueryResult<GroupsAnswer>; scope: Scope }): ReactNode {
  const all = query.data && <a href={scope.runs(fixed(query.data.window))}>{counted(query.data.runs, 'attempt')}</a>;
  return (
    <Card title={`Runs by ${scope.unit}`} tools={all}>
      <Loaded query={query}>{(answer) => <Bars answer={answer} scope={scope} />}</Loaded>
    </Card>
  );
}
