import './run.css';
import type { ReactNode } from 'react';
import type { FittedDiagnosis } from '#runs/diagnosis/fit-diagnosis';
import { at } from '../../api.js';
import { linkHere, linkTo, usePlace } from '../../place.js';
import { useAnswer } from '../../queries.js';
import { Page } from '../../ui/layout.js';
import { Loaded } from '../../ui/states.js';
import { Controls } from './acting.js';
import { Advice } from './advice.js';
import { Details } from './details.js';
import { EventSlider } from './event-slider.js';
import { Export } from './export.js';
import { Summary } from './summary.js';

/** Room for every call and side effect of a run with many branches. */
const ANSWER_BYTES = 100_000;

function titleOf({ process, entity }: FittedDiagnosis): string {
  return `${process ?? 'Unknown process'}${entity ? ` on ${entity}` : ''}`;
}

export function Run({ reference }: { reference: string }): ReactNode {
  const { params } = usePlace();
  const [attempt, asOf] = [params.get('attempt') || undefined, params.get('asOf') || undefined];
  const query = useAnswer<FittedDiagnosis>(
    { path: at`/process-runs/${reference}`, query: { attempt, asOf, maxBytes: ANSWER_BYTES } },
    { live: true, keep: true },
  );
  const { data, isPlaceholderData, error } = query;
  const tools = data && (
    <div className="row">
      {!isPlaceholderData && <Controls run={data} />}
      {asOf === undefined && (
        <a className="button" href={linkHere({ asOf: 1, attempt: null })}>
          Go through its events
        </a>
      )}
      <Export run={data} />
    </div>
  );
  return (
    <Page title={data ? titleOf(data) : 'Run'} tools={tools}>
      {asOf !== undefined && <EventSlider reference={reference} asOf={asOf} />}
      <Loaded query={query}>
        {(run) => (
          <>
            <Summary run={run} />
            <Advice run={run} />
            <Details run={run} asOf={asOf} />
          </>
        )}
      </Loaded>
      {error && !data && (
        <p>
          {attempt ? (
            <a href={linkHere({ attempt: null })}>Show its latest attempt.</a>
          ) : (
            <a href={linkTo(['runs'])}>Look for it among the runs.</a>
          )}
        </p>
      )}
    </Page>
  );
}
