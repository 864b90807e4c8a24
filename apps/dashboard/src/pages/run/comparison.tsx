import type { ReactNode } from 'react';
import { Refusal } from '#operations/refusal';
import type { Comparison as Answer } from '#runs/history/compare-process-runs';
import type { Difference } from '#runs/history/differences';
import { linkTo } from '../../place.js';
import { useAnswer } from '../../queries.js';
import { Duration, Status, Unknown } from '../../ui/facts.js';
import { counted } from '../../ui/numbers.js';
import { Empty, Loaded } from '../../ui/states.js';
import { LeftOut } from './left-out.js';
import { LineLink } from './line-link.js';
import { logLink, partOf, textOf } from './subject.js';
import type { Subject } from './subject.js';

const ANSWER_BYTES = 96_000;
const ABSENT = <span className="dim">absent</span>;

function Changes({ of, rows }: { of: string; rows: [name: string, was: ReactNode, now: ReactNode][] }): ReactNode {
  if (rows.length === 0) return null;
  return (
    <table className="run-changes">
      <thead>
        <tr>
          <th>{of}</th>
          <th>Last success</th>
          <th>This run</th>
        </tr>
      </thead>
      <tbody>
        {rows.map(([name, was, now], i) => (
          <tr key={i}>
            <td>{name}</td>
            <td>{was}</td>
            <td>{now}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function Differences({ of = 'Input', differences }: { of?: string; differences: Difference[] }): ReactNode {
  const shown = (value: unknown): ReactNode => (value === null ? ABSENT : <code>{textOf(value)}</code>);
  return <Changes of={of} rows={differences.map(({ field, was, now }) => [field, shown(was), shown(now)])} />;
}

function stepFacts(step: Answer['steps'][number]['was']): ReactNode {
  if (!step) return ABSENT;
  return (
    <>
      <Status status={step.status} /> <Duration ms={step.durationMs} />
      {step.attempts > 1 && `, ${step.attempts} tries`}
    </>
  );
}

function Compared({ answer }: { answer: Answer }): ReactNode {
  const { run, baseline, inputs, definition, steps, unchangedSteps, logElement: step, newLogLines, omitted } = answer;
  return (
    <>
      <p>
        The <a href={linkTo(['runs', baseline.uuid], { attempt: baseline.attempt })}>last success</a> took{' '}
        <Duration ms={baseline.durationMs} />, and this run <Duration ms={run.durationMs} />.{' '}
        {inputs.length === 0 && 'No recorded input differs. '}
        {unchangedSteps > 0 && `${counted(unchangedSteps, 'step')} went as before.`}
      </p>
      <Differences differences={inputs} />
      <LeftOut count={omitted?.inputs} />
      <Differences of="Definition" differences={definition} />
      <LeftOut count={omitted?.definition} />
      <Changes of="Step" rows={steps.map(({ element, was, now }) => [element, stepFacts(was), stepFacts(now)])} />
      <LeftOut count={omitted?.steps} />
      <h2>New log lines{step && ` of ${step}`}</h2>
      {answer.unknown.map(({ reason }) => (
        <p key={reason}>
          <Unknown /> {reason}
        </p>
      ))}
      {newLogLines?.length === 0 && <p className="dim">Every line has its like in the last success.</p>}
      {newLogLines && newLogLines.length > 0 && (
        <div className="run-lines">
          {newLogLines.map(({ line, text }) => (
            <LineLink key={line} href={logLink({ attempt: run.attempt, step, line })} line={line} text={text} />
          ))}
        </div>
      )}
      <LeftOut count={omitted?.newLogLines} />
    </>
  );
}

export function Comparison({ run }: Subject): ReactNode {
  // It reads two whole logs, so it is not asked again at every change.
  const query = useAnswer<Answer>(partOf({ run, asOf: undefined }, 'comparison', { maxBytes: ANSWER_BYTES }));
  if (query.error instanceof Refusal && query.error.code === 'NO_BASELINE')
    return <Empty title="There is nothing to compare it with.">{query.error.message}</Empty>;
  return <Loaded query={query}>{(answer) => <Compared answer={answer} />}</Loaded>;
}
