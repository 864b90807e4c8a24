import { useState } from 'react';
import type { ReactNode } from 'react';
import type { FailureReason } from '#runs/diagnosis/diagnose';
import { linkTo } from '../../place.js';
import { Facts, Unknown } from '../../ui/facts.js';
import { LineLink } from './line-link.js';
import { logLink } from './subject.js';

/** The most lines shown on each side of the cause before the rest is asked for, so that the answer fits a screen. */
const NEAR = 8;

export function Evidence({ reason, attempt }: { reason: FailureReason; attempt: number }): ReactNode {
  const { element, logElement, evidence, message, finalMessage, firstError, exitCode, category, fingerprint } = reason;
  const [all, setAll] = useState(false);
  const step = logElement ?? element;
  const lines = evidence.flatMap(({ startLine, lines: own }) => own.map((text, i) => ({ line: startLine + i, text })));
  const cause = lines.find(({ line }) => line === reason.causeLine);
  const from = Math.max(0, Math.min(cause ? lines.indexOf(cause) - NEAR : Infinity, lines.length - 2 * NEAR - 1));
  const shown = all ? lines : lines.slice(from, from + 2 * NEAR + 1);
  return (
    <>
      {lines.length > 0 && (
        <div className="run-lines" role="group" aria-label="Evidence">
          {shown.map(({ line, text }, i) => (
            <LineLink
              key={line}
              href={logLink({ attempt, step, line })}
              line={line}
              text={text}
              isCause={line === cause?.line}
              afterGap={i > 0 && shown[i - 1]!.line < line - 1}
            />
          ))}
          {(all || shown.length < lines.length) && (
            <button className="plain" aria-expanded={all} onClick={() => setAll(!all)}>
              {all ? 'Show only the lines near the cause' : `Show all ${lines.length} lines of evidence`}
            </button>
          )}
        </div>
      )}
      {finalMessage && finalMessage !== message && (
        <details open={!cause}>
          <summary>What was reported</summary>
          <pre className="run-text" role="group" aria-label="What was reported" tabIndex={0}>
            {finalMessage}
          </pre>
        </details>
      )}
      <Facts
        facts={[
          ['Failed step', element ?? <Unknown />],
          ['Log of', logElement],
          ['Kind', category === 'unknown' ? <Unknown /> : category],
          ['Exit code', exitCode],
          ['First error', firstError],
          [
            'Fingerprint',
            <a href={linkTo(['runs'], { failure: fingerprint, anyAttempt: 'true' })}>
              <code>{fingerprint}</code>
            </a>,
          ],
        ]}
      />
    </>
  );
}
