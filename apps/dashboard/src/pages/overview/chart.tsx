import { useQuery } from '@tanstack/react-query';
import type { UseQueryResult } from '@tanstack/react-query';
import { useState } from 'react';
import type { KeyboardEvent, ReactNode } from 'react';
import type { GroupsAnswer } from '#runs/query/list-process-runs';
import { FAILED_RUN_STATUSES, RUN_STATUSES } from '#runs/statuses';
import { rest } from '../../api.js';
import { timeText, toneOf } from '../../ui/facts.js';
import { Card } from '../../ui/layout.js';
import { Loaded } from '../../ui/states.js';
import { fixed, listRequest } from '../runs/address.js';
import { countText, counted } from '../runs/numbers.js';
import { shifted, spanOf } from '../runs/periods.js';
import { barsOf } from './bars.js';
import type { Scope } from './scope.js';
import './chart.css';

const LABELS = 5;
/** Failures stand on the axis, where their heights are easiest to compare. */
const STACK = [...new Set([...FAILED_RUN_STATUSES, ...RUN_STATUSES.toReversed()])];
const ARROWS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1, ArrowDown: -1, ArrowUp: 1 };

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

/** The bars are one stop for Tab, and the arrow keys move among them. */
function moveFocus(event: KeyboardEvent<HTMLElement>): void {
  if (!(event.key in ARROWS)) return;
  event.preventDefault();
  const links = [...event.currentTarget.querySelectorAll('a')];
  links[links.indexOf(event.target as HTMLAnchorElement) + ARROWS[event.key]!]?.focus();
}

function Plot({ answer, scope: { unit, runs } }: { answer: GroupsAnswer; scope: Scope }): ReactNode {
  const { window } = answer;
  const [told, tell] = useState<string>();
  const bars = barsOf(answer, unit);
  const most = Math.max(1, ...bars.map(({ total }) => total));
  const every = Math.ceil(bars.length / LABELS);
  const nameOf = (start: string): string =>
    unit === 'hour' ? timeText(start, window.timezone).slice(0, 16) : start.slice(0, unit === 'month' ? 7 : 10);
  const hasGaps = bars.slice(1).some(({ start }, i) => start > shifted(bars[i]!.start, unit, 1));
  const entry = bars.find(({ total }) => total > 0);
  const sumOf = (status: string): number => bars.reduce((sum, { counts }) => sum + (counts.get(status) ?? 0), 0);
  return (
    <>
      <div className="chart">
        <div className="chart-scale" aria-hidden>
          <span>{countText(most)}</span>
          <span>0</span>
        </div>
        <div
          className="chart-bars"
          role="group"
          aria-label="Bars; the arrow keys move among them"
          onKeyDown={moveFocus}
          onMouseLeave={() => tell(undefined)}
          onBlur={() => tell(undefined)}
        >
          {bars.map(({ start, counts }, i) => (
            <div key={start} className="chart-bar">
              {STACK.filter((status) => counts.has(status)).map((status, place) => {
                const text = `${nameOf(start)}: ${countText(counts.get(status)!)} ${status}`;
                return (
                  <a
                    key={status}
                    className={toneOf(status)}
                    data-status={status}
                    style={{ height: `${(100 * counts.get(status)!) / most}%` }}
                    href={runs({ ...spanOf(start, unit, window), status })}
                    aria-label={text}
                    tabIndex={start === entry?.start && place === 0 ? 0 : -1}
                    onMouseEnter={() => tell(text)}
                    onFocus={() => tell(text)}
                  />
                );
              })}
              {i % every === Math.floor(every / 2) && (
                <span aria-hidden>
                  {nameOf(start).slice(unit === 'month' ? 0 : bars.length > 26 && unit === 'hour' ? -8 : -5)}
                </span>
              )}
            </div>
          ))}
        </div>
        {told && (
          <p className="chart-told" aria-hidden>
            {told}
          </p>
        )}
      </div>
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
      <Loaded query={query}>{(answer) => <Plot answer={answer} scope={scope} />}</Loaded>
    </Card>
  );
}
