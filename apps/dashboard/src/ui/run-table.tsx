import type { ReactNode } from 'react';
import type { RunRow } from '#runs/run-row';
import { FAILED_RUN_STATUSES } from '#runs/statuses';
import { linkTo } from '../place.js';
import { Duration, Status, Time, Unknown } from './facts.js';

const FAILED = new Set<string>(FAILED_RUN_STATUSES);

export function RunTable({ runs }: { runs: readonly RunRow[] }): ReactNode {
  return (
    <table className="stacks">
      <thead>
        <tr>
          {['Status', 'Process', 'Entity', 'Started', 'Took', 'Reason'].map((name) => (
            <th key={name}>{name}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {runs.map(
          ({ uuid, attempt, status, process, resource, entity, startedAt, finishedAt, durationMs, failure }) => (
            <tr key={`${uuid} ${attempt}`}>
              <td>
                <Status status={status} />
              </td>
              <td>
                <a className="subject" href={linkTo(['runs', uuid], { attempt })}>
                  {process ?? <Unknown>unknown process</Unknown>}
                </a>{' '}
                {attempt > 1 && <span className="dim tight">attempt {attempt}</span>}
              </td>
              <td>{entity && <a href={linkTo(['entities', `${resource}/${entity}`])}>{entity}</a>}</td>
              <td className="tight">
                <Time at={startedAt} />
              </td>
              <td className="tight">{finishedAt && <Duration ms={durationMs} />}</td>
              <td className="reason">{failure ?? (FAILED.has(status) && <Unknown>cause unknown</Unknown>)}</td>
            </tr>
          ),
        )}
      </tbody>
    </table>
  );
}
