import type { ReactNode } from 'react';
import type { FittedDiagnosis } from '#runs/diagnosis/fit-diagnosis';
import { linkTo } from '../../place.js';
import { Duration, Facts, OutsideLink, Status, Time, Unknown, toneOf } from '../../ui/facts.js';
import { Evidence } from './evidence.js';
import { LeftOut } from './left-out.js';
import { Waits } from './waits.js';

interface Props {
  run: FittedDiagnosis;
}

function RunFacts({ run }: Props): ReactNode {
  const { process, resource, entity, team, finishedAt, labels, url } = run;
  return (
    <Facts
      facts={[
        ['Process', process ? <a href={linkTo(['runs'], { process })}>{process}</a> : <Unknown />],
        ['Entity', entity ? <a href={linkTo(['entities', `${resource}/${entity}`])}>{entity}</a> : 'none'],
        ['Team', team && <a href={linkTo(['runs'], { team })}>{team}</a>],
        ['Started', <Time at={run.startedAt} />],
        ['Finished', finishedAt && <Time at={finishedAt} />],
        ['Took', finishedAt && <Duration ms={run.durationMs} />],
        ['Last heartbeat', run.lastHeartbeatAt && <Time at={run.lastHeartbeatAt} />],
        ['Started by', run.initiator ?? <Unknown />],
        ['Branch', typeof labels.branch === 'string' && <span className="run-clip">{labels.branch}</span>],
        [
          'Source',
          <>
            {run.source ?? <Unknown />} {url && <OutsideLink url={url}>Open the original</OutsideLink>}
          </>,
        ],
      ]}
    />
  );
}

function Attempts({ run: { uuid, attempt, status, failure, otherAttempts, omitted } }: Props): ReactNode {
  if (!otherAttempts) return null;
  const all = [{ attempt, status, failure }, ...otherAttempts].toSorted((a, b) => a.attempt - b.attempt);
  return (
    <nav className="row run-attempts" aria-label="Attempts">
      {all.map((one) => (
        <a
          key={one.attempt}
          href={linkTo(['runs', uuid], { attempt: one.attempt })}
          title={one.failure ?? undefined}
          aria-current={one.attempt === attempt ? 'page' : undefined}
        >
          Attempt {one.attempt} <Status status={one.status} />
        </a>
      ))}
      <LeftOut count={omitted?.otherAttempts} />
    </nav>
  );
}

/** `stepOutcome` reads "step outcome". */
const wordsOf = (name: string): string => name.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);

function Unknowns({ run: { unknown, omitted } }: Props): ReactNode {
  if (unknown.length === 0) return null;
  const alike = Map.groupBy(unknown, ({ fact, reason }) => `${fact} ${reason}`);
  return (
    <ul className="run-list" aria-label="What is not known">
      {[...alike].map(([key, facts]) => {
        const elements = facts.flatMap(({ element }) => element ?? []);
        return (
          <li key={key}>
            <Unknown>{wordsOf(facts[0]!.fact)} unknown</Unknown> {facts[0]!.reason}{' '}
            <span className="dim">
              {elements.length > 0 && (elements.length > 1 ? 'Steps: ' : 'Step: ')}
              {elements.slice(0, 3).join(', ')}
              {elements.length > 3 && ' and more'}
            </span>
          </li>
        );
      })}
      {omitted?.unknown && (
        <li>
          <LeftOut count={omitted.unknown} />
        </li>
      )}
    </ul>
  );
}

export function Summary({ run }: Props): ReactNode {
  return (
    <section className={`card run-summary ${toneOf(run.status)}`} aria-label="Summary">
      <p className="run-lead">
        <Status status={run.status} /> {run.conditions?.includes('lost') && <span className="status warn">Lost</span>}{' '}
        {run.summary}
      </p>
      <Waits run={run} />
      {run.failureReason && <Evidence reason={run.failureReason} attempt={run.attempt} />}
      <Unknowns run={run} />
      <RunFacts run={run} />
      <Attempts run={run} />
    </section>
  );
}
