import type { ReactNode } from 'react';
import type { FailureReport } from '#runs/history/get-failure-report';
import { ROOMY } from '../../every-item.js';
import { usePlace } from '../../place.js';
import { useAnswer } from '../../queries.js';
import { Page } from '../../ui/layout.js';
import { Hints, Loaded } from '../../ui/states.js';
import { NameField, WindowField, ZoneField } from '../runs/fields.js';
import { NoRuns } from '../runs/no-runs.js';
import { Chart, useBars } from './chart.js';
import { Figures } from './figures.js';
import { FlakySteps } from './flaky-steps.js';
import { INCIDENT_ROWS, Incidents } from './incidents.js';
import { USUAL_WINDOW, useScope } from './scope.js';
import { Sources } from './sources.js';
import { WaitingOnMe } from './waiting-on-me.js';
import './overview.css';

export function Overview(): ReactNode {
  const scope = useScope();
  const offset = Number(usePlace().params.get('skipped')) || 0;
  const body = { ...scope.body, ...ROOMY, limit: INCIDENT_ROWS, offset };
  const report = useAnswer<FailureReport>({ path: '/failure-report', body }, { live: true });
  const bars = useBars(scope);
  const isEmpty = bars.data?.runs === 0;
  return (
    <Page
      title="Overview"
      tools={
        <search className="filter-fields" aria-label="Filters">
          <WindowField usual={USUAL_WINDOW} />
          <NameField name="team" label="Team" />
          <NameField name="process" label="Process" />
          <ZoneField />
        </search>
      }
    >
      <div className="overview">
        <div className="stack">
          {isEmpty ? (
            <NoRuns usual={USUAL_WINDOW} />
          ) : (
            <Loaded query={report}>
              {(answer) => (
                <>
                  <Figures report={answer} scope={scope} />
                  <Incidents report={answer} scope={scope} offset={offset} />
                </>
              )}
            </Loaded>
          )}
          {/* Stale sources have a card of their own. */}
          <Hints hints={report.data?.hints.filter((hint) => !hint.includes('list_sources'))} />
        </div>
        <div className="stack">
          <WaitingOnMe waiting={report.data?.waiting.total} scope={scope} />
          {!isEmpty && !(report.error && bars.error) && <Chart query={bars} scope={scope} />}
          {!isEmpty && report.data && <FlakySteps report={report.data} scope={scope} />}
          <Sources />
        </div>
      </div>
    </Page>
  );
}
