import type { ReactNode } from 'react';
import type { FittedDiagnosis } from '#runs/diagnosis/fit-diagnosis';
import type { RunMark } from '#runs/history/history';
import type { Repeat, Rerun } from '#runs/history/rerun';
import { linkTo } from '../../place.js';
import { Time, Unknown } from '../../ui/facts.js';
import { LeftOut } from './left-out.js';

export const MarkLink = ({ mark: { uuid, attempt, finishedAt } }: { mark: RunMark }): ReactNode => (
  <a href={linkTo(['runs', uuid], { attempt })}>
    <Time at={finishedAt} />
  </a>
);

function Verdict({ name, answer, reason }: { name: string; answer: Rerun['safe']; reason?: string }): ReactNode {
  return (
    <p>
      <strong>{name}</strong>{' '}
      {answer === 'unknown' ? (
        <Unknown />
      ) : (
        <span className={`status ${answer === 'yes' ? 'good' : 'bad'}`}>{answer}</span>
      )}{' '}
      {reason}
    </p>
  );
}

function effectOf({ tookPlace, partly, idempotent }: Repeat): string {
  const past = tookPlace ? 'took place' : partly ? 'may have been partly done' : 'may have taken place';
  return `${past}; ${idempotent ? 'idempotent' : 'not idempotent'}`;
}

interface Props {
  run: FittedDiagnosis;
  /** With one, only what bears on it. */
  action?: 'retry' | 'restart';
}

export function RerunAdvice({ run: { rerun, omitted }, action }: Props): ReactNode {
  if (!rerun) return <Verdict name="Safe:" answer="unknown" />;
  const { safe, safeFromStart, worthwhile, reasons, supersededBy } = rerun;
  const repeats = rerun.repeats?.filter(({ on }) => action !== 'retry' || on === 'retry');
  return (
    <>
      <Verdict name="Worthwhile:" answer={worthwhile} reason={reasons.worthwhile} />
      {action !== 'restart' && <Verdict name="Safe:" answer={safe} reason={reasons.safe} />}
      {action !== 'retry' && repeats && <Verdict name="Safe from the start:" answer={safeFromStart} />}
      {supersededBy && (
        <p>
          A later run succeeded at <MarkLink mark={supersededBy} />.
        </p>
      )}
      {repeats && repeats.length > 0 && (
        <div className={action && 'notice warn'}>
          <strong>Side effects that would be repeated</strong>
          <ul className="run-list">
            {repeats.map((repeat) => (
              <li key={repeat.element}>
                <code>{repeat.element}</code> {effectOf(repeat)}
                {!action && repeat.on === 'restart' && <span className="dim"> (only by a restart)</span>}
              </li>
            ))}
          </ul>
        </div>
      )}
      {action && repeats?.length === 0 && <p>No side effect would be repeated.</p>}
      <LeftOut count={omitted?.repeats} />
    </>
  );
}
