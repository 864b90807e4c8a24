import type { ReactNode } from 'react';
import type { ConfirmationRow } from '#access/confirmation-operations';
import { linkTo } from '../../place.js';
import { ExactJson } from '../../ui/exact-json.js';
import { Hint } from '../../ui/hint.js';

const WITHOUT_ANSWER = {
  expired: 'It expired, and nothing was done. The caller can send it again.',
  rejected: 'Rejected. Nothing was done.',
  approved: 'Approved, but how it went is unknown: it is still under way, or was cut off.',
};

/** How a held call came out. An approved one can still be refused, as any call can. */
export function Outcome({ status, outcome }: ConfirmationRow): ReactNode {
  if (status === 'pending') return null;
  if (!outcome)
    return (
      <p className="notice" role="status">
        {WITHOUT_ANSWER[status]}
      </p>
    );
  if (outcome.error)
    return (
      <div className="notice bad" role="alert">
        <strong>Approved, but refused: {outcome.error.message}</strong>
        <p>
          <Hint text={outcome.error.hint} />
        </p>
      </div>
    );
  const { instanceUUID: run } = (outcome.response ?? {}) as { instanceUUID?: string };
  return (
    <div className="notice good stack">
      <p role="status">
        <strong>Carried out.</strong> {run && <a href={linkTo(['runs', run])}>Open the run</a>}
      </p>
      <details>
        <summary>Its answer</summary>
        <ExactJson value={outcome.response} />
      </details>
    </div>
  );
}
