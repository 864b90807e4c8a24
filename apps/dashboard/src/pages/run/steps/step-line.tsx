import type { CSSProperties, ReactNode } from 'react';
import type { TimedStep, TryRow } from '#runs/diagnosis/get-run-steps';
import { Duration, Status, timeText, toneOf } from '../../../ui/facts.js';
import { revealDetails } from '../reveal.js';
import { logLink } from '../subject.js';

/** Where a time lies along the track, in percent. */
export type Scale = (at: string) => number;

interface Props {
  step: TimedStep;
  scale: Scale;
  zone: string;
  /** The steps around it are listed too, so its name need not repeat theirs. */
  inTree: boolean;
}

const between = (from: number, to: number): CSSProperties => ({
  left: `${from}%`,
  width: `${Math.max(0, to - from)}%`,
});

/** A bar is drawn only between known times, or to the edge for what still goes on. Any other try is a mark. */
function Bar({ own, step, scale, zone }: Props & { own: TryRow }): ReactNode {
  const { attempt, status, firstAt, startedAt, finishedAt, logged } = own;
  const goesOn = !finishedAt && status !== 'Unknown';
  const end = finishedAt ? scale(finishedAt) : goesOn ? 100 : scale(startedAt ?? firstAt);
  const start = startedAt ? scale(startedAt) : end;
  const time = (at: string | null): string => (at ? timeText(at, zone) : 'unknown');
  const times = goesOn ? `since ${time(startedAt ?? firstAt)}` : `from ${time(startedAt)} to ${time(finishedAt)}`;
  const title = `Try ${attempt}: ${status}, ${times}`;
  const className = `run-bar ${toneOf(status)} ${goesOn ? 'run-open' : ''}`;
  const href = logLink({ step: step.element, try: attempt, ...(step.keptFrom && { attempt: step.keptFrom }) });
  return (
    <>
      <span className={`run-waited ${goesOn ? toneOf(status) : 'quiet'}`} style={between(scale(firstAt), start)} />
      {(startedAt ?? !goesOn) && (
        // The keyboard reaches each try through the step's name and the log's list of tries.
        <a className={className} style={between(start, end)} title={title} {...(logged && { href, tabIndex: -1 })} />
      )}
    </>
  );
}

export function StepLine(props: Props): ReactNode {
  const { element, parent, status, depth, attempts, tries, durationMs, finishedAt, error, keptFrom } = props.step;
  const href = logLink({ step: element, ...(keptFrom && { attempt: keptFrom }) });
  const name =
    props.inTree && parent && element.startsWith(`${parent} / `) ? element.slice(`${parent} / `.length) : element;
  return (
    <div className="run-step">
      <span title={element} style={{ paddingLeft: props.inTree ? Math.min(depth, 6) * 14 : 0 }}>
        {tries.some(({ logged }) => logged) ? (
          <a href={href} onClick={revealDetails}>
            {name}
          </a>
        ) : (
          name
        )}
      </span>
      <span>
        <Status status={status} /> {attempts > 1 && <span className="dim">{attempts} tries</span>}
      </span>
      <span>{finishedAt && status !== 'Skipped' && <Duration ms={durationMs} />}</span>
      <span className="run-track">
        {keptFrom ? (
          <span className="dim">kept from attempt {keptFrom}</span>
        ) : (
          tries.map((own) => <Bar key={own.attempt} own={own} {...props} />)
        )}
      </span>
      <span className="dim" title={error}>
        {error}
      </span>
    </div>
  );
}
