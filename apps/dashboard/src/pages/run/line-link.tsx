import type { ReactNode } from 'react';
import { revealDetails } from './reveal.js';

interface Props {
  href: string;
  line: number;
  text: string;
  isCause?: boolean;
  afterGap?: boolean;
}

/** A quoted log line, which opens the log there. */
export const LineLink = ({ href, line, text, isCause, afterGap }: Props): ReactNode => (
  <a
    href={href}
    title="Open the log at this line"
    className={`${isCause ? 'run-cause bad' : ''} ${afterGap ? 'run-gap' : ''}`}
    onClick={revealDetails}
  >
    <span className="run-number">{line}</span>
    <span>{text}</span>
    {isCause && <strong>cause</strong>}
  </a>
);
