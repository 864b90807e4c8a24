import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Refusal } from '#operations/refusal';
import { Hint } from './hint.js';

/** The same request would be refused again. */
const FINAL = [400, 404];

export function Problem({ error, retry }: { error: Error; retry?: () => void }): ReactNode {
  return (
    <div className="notice bad" role="alert">
      <strong>{error.message}</strong>
      {error instanceof Refusal && (
        <p>
          <Hint text={error.hint} />
        </p>
      )}
      {retry && !(error instanceof Refusal && FINAL.includes(error.status)) && (
        <button onClick={retry}>Try again</button>
      )}
    </div>
  );
}

/** `children` says what to do about it. */
export function Empty({ title, children }: { title: string; children?: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export const Loading = (): ReactNode => (
  <p className="loading" role="status">
    Loading…
  </p>
);

/** Shows an answer once it is there. If asking again fails, the last one stays under the problem. */
export function Loaded<Answer>({
  query,
  children,
}: {
  query: UseQueryResult<Answer>;
  children: (answer: Answer) => ReactNode;
}): ReactNode {
  const { data, error, refetch } = query;
  return (
    <>
      {error && <Problem error={error} retry={() => void refetch()} />}
      {data === undefined ? !error && <Loading /> : children(data)}
    </>
  );
}

/** An answer's `hints`. */
export function Hints({ hints }: { hints: readonly string[] | undefined }): ReactNode {
  return hints?.map((hint) => (
    <p className="notice" key={hint}>
      <Hint text={hint} />
    </p>
  ));
}
