import type { ReactNode } from 'react';
import { formatDuration } from '#operations/duration';
import type { FailureReport } from '#runs/history/get-failure-report';
import { FAILED_RUN_STATUSES } from '#runs/statuses';
import { Unknown } from '../../ui/facts.js';
import { countText, rateText } from '../../ui/numbers.js';
import { fixed } from '../runs/address.js';
import type { Scope } from './scope.js';

const FINISHED = ['Completed', ...FAILED_RUN_STATUSES];
const FIGURES = [
  { name: 'Failure rate', field: 'failureRate', text: rateText, status: FAILED_RUN_STATUSES, judged: true },
  { name: 'Failed', field: 'failed', text: countText, status: FAILED_RUN_STATUSES, judged: false },
  { name: 'Finished', field: 'finished', text: countText, status: FINISHED, judged: false },
  { name: 'p95 duration', field: 'p95DurationMs', text: formatDuration, status: FINISHED, judged: true },
] as const;

export function Figures({ report, scope }: { report: FailureReport; scope: Scope }): ReactNode {
  const { previous } = report;
  return (
    <dl className="card overview-figures">
      {FIGURES.map(({ name, field, text, status, judged }) => {
        const [now, before] = [report[field], previous?.[field] ?? null];
        const moved = now !== null && before !== null && text(now) !== text(before);
        return (
          <div key={name}>
            <dt>{name}</dt>
            <dd className="overview-figure">
              {now === null ? <Unknown /> : <a href={scope.runs({ ...fixed(report.window), status })}>{text(now)}</a>}
            </dd>
            {previous && (
              <dd className="dim">
                {moved && (
                  <span className={`overview-trend ${judged ? (now > before ? 'bad' : 'good') : 'quiet'}`}>
                    {now > before ? '▲ up' : '▼ down'}
                  </span>
                )}
                {moved ? ' from ' : 'before: '}
                {before === null ? (
                  <Unknown />
                ) : (
                  <a href={scope.runs({ ...fixed(previous.window), status })} title="In the period before">
                    {text(before)}
                  </a>
                )}
              </dd>
            )}
          </div>
        );
      })}
    </dl>
  );
}
