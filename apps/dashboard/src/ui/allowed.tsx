import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Refusal } from '#operations/refusal';
import { Loaded } from './states.js';

export const isForbidden = (error: Error | null): boolean => error instanceof Refusal && error.status === 403;

interface Props<Answer> {
  query: UseQueryResult<Answer>;
  /** Who can help one who lacks the right. */
  otherwise: ReactNode;
  children: (answer: Answer) => ReactNode;
}

/** As Loaded, for an answer that not everyone may have. To lack a right is no fault, so it is not shown as one. */
export function Allowed<Answer>({ query, otherwise, children }: Props<Answer>): ReactNode {
  if (!isForbidden(query.error)) return <Loaded query={query}>{children}</Loaded>;
  return (
    <div className="notice">
      <p>{otherwise}</p>
      <p className="dim">{query.error!.message}</p>
    </div>
  );
}
