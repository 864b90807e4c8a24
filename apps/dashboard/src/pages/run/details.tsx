import { useEffect } from 'react';
import type { ReactNode } from 'react';
import { linkHere, usePlace } from '../../place.js';
import { Comparison } from './comparison.js';
import { Log } from './log/log.js';
import { DETAILS_ID, revealDetails } from './reveal.js';
import { Graph } from './steps/graph.js';
import { Timeline } from './steps/timeline.js';
import type { Subject } from './subject.js';
import { Inputs, Store } from './values.js';

const VIEWS = { steps: 'Steps', log: 'Log', store: 'Store', comparison: 'Comparison', inputs: 'Inputs' };

export function Details(subject: Subject): ReactNode {
  const { params } = usePlace();
  const { run, asOf } = subject;
  const executed = run.definitionVersion !== undefined;
  const views = Object.entries(VIEWS).filter(([name]) => executed || name !== 'store');
  const opensLog = params.get('step') || params.get('line');
  const view = views.find(([name]) => name === params.get('view'))?.[0] ?? (opensLog ? 'log' : 'steps');
  const atLine = view === 'log' && Boolean(params.get('line'));
  useEffect(() => {
    // The shell scrolls a new page to its top, and does so after this effect.
    if (atLine) requestAnimationFrame(revealDetails);
  }, [atLine]);
  return (
    <section className={`card run-details run-on-${view}`} id={DETAILS_ID} tabIndex={-1} aria-label="Details">
      <nav className="run-tabs" aria-label="Details">
        {views.map(([name, label]) => (
          <a key={name} href={linkHere({ view: name })} aria-current={name === view ? 'page' : undefined}>
            {label}
          </a>
        ))}
      </nav>
      {asOf !== undefined && (view === 'log' || view === 'comparison') && (
        <p className="notice">This part is as it stands now, not as it stood at that event.</p>
      )}
      {view === 'steps' && executed && <Graph {...subject} />}
      {view === 'steps' && <Timeline {...subject} />}
      {view === 'log' && <Log run={run} asOf={undefined} />}
      {view === 'store' && <Store {...subject} />}
      {view === 'comparison' && <Comparison {...subject} />}
      {view === 'inputs' && <Inputs {...subject} />}
    </section>
  );
}
