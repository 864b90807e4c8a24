import type { ReactNode } from 'react';
import type { FittedDiagnosis } from '#runs/diagnosis/fit-diagnosis';
import type { History } from '#runs/history/history';
import { linkHere, linkTo } from '../../place.js';
import { Facts, Time } from '../../ui/facts.js';
import { Card } from '../../ui/layout.js';
import { counted } from '../../ui/numbers.js';
import { Differences } from './comparison.js';
import { MarkLink, RerunAdvice } from './rerun-advice.js';
import { revealDetails } from './reveal.js';

const KINDS = { new: 'New', recurring: 'Recurring', flaky: 'Flaky' };
const SHOWN_DIFFERENCES = 4;

function Past({ history, failure }: { history: History; failure: string | undefined }): ReactNode {
  const { kind, occurrences, entities, firstSeenAt, lastSeenAt, passedIn, lastSuccess } = history;
  return (
    <Card title="Has it happened before?">
      <p>
        <strong>{KINDS[kind]}.</strong>{' '}
        <a href={linkTo(['runs'], { failure, anyAttempt: 'true' })}>{counted(occurrences, 'attempt')}</a> failed this
        way{entities > 0 && `, on ${counted(entities, 'entity', 'entities')}`}.
      </p>
      <Facts
        facts={[
          ['First seen', <Time at={firstSeenAt} />],
          ['Last seen', occurrences > 1 && <Time at={lastSeenAt} />],
          ['Passed with the same inputs', passedIn && <MarkLink mark={passedIn} />],
          ['Last success', lastSuccess ? <MarkLink mark={lastSuccess} /> : 'none recorded'],
        ]}
      />
      {lastSuccess && (
        <>
          <Differences differences={lastSuccess.differs.slice(0, SHOWN_DIFFERENCES)} />
          <p>
            <a href={linkHere({ view: 'comparison' })} onClick={revealDetails}>
              All that differs from the last success
            </a>
          </p>
        </>
      )}
    </Card>
  );
}

export function Advice({ run }: { run: FittedDiagnosis }): ReactNode {
  if (!run.history && !run.rerun) return null;
  return (
    <div className="columns run-advice">
      {run.history && <Past history={run.history} failure={run.failureReason?.fingerprint} />}
      {run.rerun && (
        <Card title="Run it again?">
          <RerunAdvice run={run} />
        </Card>
      )}
    </div>
  );
}
