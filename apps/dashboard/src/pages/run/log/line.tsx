import { memo } from 'react';
import type { ReactNode } from 'react';
import { clipped } from '../subject.js';

/** A row shows this much. The chosen line is shown whole under the log. */
const ROW_LENGTH = 1000;

interface Props {
  line: number;
  href: string;
  /** Undefined until it has been read. */
  text: string | undefined;
  isChosen: boolean;
  /** Text to mark, in any letter case. */
  marked: string | undefined;
}

function withMarks(text: string, marked: string | undefined): ReactNode {
  if (!marked) return text;
  const parts = text.split(new RegExp(`(${marked.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')})`, 'i'));
  return parts.map((part, i) => (i % 2 ? <mark key={i}>{part}</mark> : part));
}

export const Line = memo(({ line, href, text, isChosen, marked }: Props): ReactNode => (
  <div className="run-line" aria-current={isChosen || undefined}>
    <a className="run-number" href={href} aria-label={`Line ${line}`} tabIndex={-1}>
      {line}
    </a>
    {text === undefined ? <span className="dim">…</span> : <span>{withMarks(clipped(text, ROW_LENGTH), marked)}</span>}
  </div>
));
