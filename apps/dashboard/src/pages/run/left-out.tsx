import type { ReactNode } from 'react';

/** For one field of an answer's `omitted`. */
export const LeftOut = ({ count }: { count: number | string | undefined }): ReactNode =>
  count && <p className="dim">{count.toLocaleString('en')} more are not shown.</p>;
