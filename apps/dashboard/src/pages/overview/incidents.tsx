import type { ReactNode } from 'react';
import type { FailureReport, IncidentRow } from '#runs/history/get-failure-report';
import { linkHere, linkTo } from '../../place.js';
import { Time, Unknown } from '../../ui/facts.js';
import { Card } from '../../ui/layout.js';
import { countText, counted } from '../../ui/numbers.js';
import { Empty } from '../../ui/states.js';
import { fixed } from '../runs/address.js';
import type { Scope } from './scope.js';

export const INCIDENT_ROWS = 8;
const NAMED = 3;
const MEANINGS = {
  open: 'No success has followed one of its failures on the same process, entity and branch.',
  mended: 'A success has followed each of its failures.',
};

interface Props {
  report: FailureReport;
  scope: Scope;
}

function Incident({ incident, report: { window, previous }, scope }: Props & { incident: IncidentRow }): ReactNode {
  const {
    fingerprint: failure,
    message,
    element,
    count,
    previousCount,
    mended,
    flaky,
    entities,
    entityCount,
  } = incident;
  const { run_uuid: uuid, attempt } = incident.example;
  const own = { ...fixed(window), failure };
  const isNew = window.from !== null && incident.firstSeenAt >= window.from;
  return (
    <li className={`overview-incident ${mended ? 'quiet' : 'bad'}`}>
      <a className="overview-cause" href={linkTo(['runs', uuid], { attempt })}>
        {message ?? (
          <>
            {element ?? incident.processes[0] ?? 'A run'} failed <Unknown>cause unknown</Unknown>
          </>
        )}
      </a>
      <p className="overview-count">
        <a href={scope.runs(own)}>{counted(count, 'failure')}</a>
        {previous && previousCount ? (
          <a className="dim" href={scope.runs({ ...fixed(previous.window), failure })}>
            {countText(previousCount)} before
          </a>
        ) : null}
      </p>
      <p className="dim overview-about">
        <span className="status" title={mended ? MEANINGS.mended : MEANINGS.open}>
          {mended ? 'Mended' : 'Open'}
        </span>{' '}
        {isNew && <span className="status busy">New</span>} {flaky && <span className="status warn">Flaky</span>}{' '}
        {incident.processes.slice(0, NAMED).join(', ')}
        {incident.processes.length > NAMED && ' and others'}
        {element && ` › ${element}`}
        {entityCount > 0 && ' on '}
        {entityCount > NAMED ? (
          <a href={scope.runs({ ...own, groupBy: 'entity' })}>{counted(entityCount, 'entity', 'entities')}</a>
        ) : (
          entities.map((key) => key.slice(key.indexOf('/') + 1)).join(', ')
        )}
        {' · '}
        <span className="tight">
          last <Time at={incident.lastSeenAt} />
        </span>
      </p>
    </li>
  );
}

export function Incidents({ report, scope, offset }: Props & { offset: number }): ReactNode {
  const { incidents, total, returned, hasMore } = report;
  const pages = (
    <nav className="row" aria-label="Pages of incidents">
      {returned > 0 && (
        <span className="dim">
          {returned < total ? `${offset + 1}–${offset + returned} of ${countText(total)}, ` : ''}open ones first
        </span>
      )}
      {offset > 0 && (
        <a href={linkHere({ skipped: (returned > 0 && Math.max(0, offset - INCIDENT_ROWS)) || null })}>Previous</a>
      )}
      {hasMore && <a href={linkHere({ skipped: offset + returned })}>Next</a>}
    </nav>
  );
  return (
    <Card title="Incidents" tools={pages}>
      {returned === 0 ? (
        <Empty title={total === 0 ? 'Nothing failed in this window.' : 'There are no more incidents.'} />
      ) : (
        <ol className="overview-list">
          {incidents.map((incident) => (
            <Incident key={incident.fingerprint} incident={incident} report={report} scope={scope} />
          ))}
        </ol>
      )}
    </Card>
  );
}
