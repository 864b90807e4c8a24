import type { ReactNode } from 'react';
import type { FailureReport } from '#runs/history/get-failure-report';
import { Unknown } from '../../ui/facts.js';
import { Card } from '../../ui/layout.js';
import { counted } from '../../ui/numbers.js';
import { fixed } from '../runs/address.js';
import type { Scope } from './scope.js';

export function FlakySteps({
  report: { flakySteps, window },
  scope,
}: {
  report: FailureReport;
  scope: Scope;
}): ReactNode {
  return (
    <Card title="Flaky steps">
      {flakySteps.length === 0 ? (
        <p className="dim">No step both failed and passed with nothing changed.</p>
      ) : (
        <ul className="overview-list">
          {flakySteps.map(({ process, element, count }) => (
            <li key={`${process} ${element}`} className="overview-pair">
              <span>
                {process || <Unknown>unknown process</Unknown>} › {element}
              </span>
              <a
                href={scope.runs({
                  ...fixed(window),
                  process,
                  without: process ? null : 'process',
                  flakyStep: element,
                })}
              >
                {counted(count, 'time')}
              </a>
            </li>
          ))}
        </ul>
      )}
    </Card>
  );
}
