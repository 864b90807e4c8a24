import type { ReactNode } from 'react';
import type { RunRow } from '#runs/run-row';
import { linkTo } from '../place.js';
import { Duration, Status, Time, Unknown } from './facts.js';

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
                <a href={linkTo(['runs', uuid], { attempt })}>
                  {process ?? <Unknown>unknown process</Unknown>}
                  {attempt > 1 && ` #${attempt}`}
                </a>
              </td>
              <td>{entity && <a href={linkTo(['entities', `${resource}/${entity}`])}>{entity}</a>}</td>
              <td className="tight">
                <Time at={startedAt} />
              </td>
              <td className="tight">{finishedAt && <Duration ms={durationMs} />}</td>
              <td className="reason">{failure}</td>
            </tr>
          ),
        )}
      </tbody>
    </table>
  );
}
