import type { ReactNode } from 'react';
import type { FittedDiagnosis } from '#runs/diagnosis/fit-diagnosis';
import type { Waiting } from '#runs/diagnosis/steps';
import type { Approvers } from '#runs/engine-events';
import { Facts, Time, Unknown } from '../../ui/facts.js';
import { Answers } from './acting.js';
import { LeftOut } from './left-out.js';
import { textOf } from './subject.js';

const KINDS: Record<Waiting['kind'], string> = {
  approval: 'Needs approval',
  decision: 'Needs a decision',
  settlement: 'In doubt: find out whether its effect took place',
  timer: 'Waits for a timer',
  retry: 'Waits to try again',
  resume: 'Paused',
  worker: 'Waits for a worker',
};

/** Another system's approvers are whatever it reported. */
function askedOf({ from }: Waiting, executed: boolean): ReactNode {
  if (from === undefined) return null;
  if (from === null) return <Unknown />;
  if (!executed || typeof from === 'string') return [from].flat().map(textOf).join(', ');
  const { users = [], teams = [], except = [], required = 1 } = from as Approvers;
  const named = [...users, ...teams.map((team) => `team ${team}`)].join(', ') || 'anyone who may control the run';
  return `${required > 1 ? `${required} of ` : ''}${named}${except.length > 0 ? `, but not ${except.join(', ')}` : ''}`;
}

export function Waits({ run }: { run: FittedDiagnosis }): ReactNode {
  return (
    <>
      {run.waitingOn.map((wait) => (
        <div className="notice warn run-wait" key={`${wait.kind} ${wait.element}`}>
          <p>
            <strong>{KINDS[wait.kind]}</strong>
            {wait.element && `: ${wait.element}`}
          </p>
          {wait.question && <p>{wait.question}</p>}
          <Facts
            facts={[
              ['Asked of', askedOf(wait, run.definitionVersion !== undefined)],
              ['Approved by', wait.approvedBy?.join(', ') || null],
              ['Next try', wait.attempt],
              ['Since', <Time at={wait.since} />],
              ['Until', (wait.until !== null || ['timer', 'retry'].includes(wait.kind)) && <Time at={wait.until} />],
            ]}
          />
          <Answers run={run} wait={wait} />
        </div>
      ))}
      <LeftOut count={run.omitted?.waitingOn} />
    </>
  );
}
