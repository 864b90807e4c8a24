import { useRef, useState } from 'react';
import type { ReactNode } from 'react';

/** A page without TLS has no clipboard, so the text is selected as well, for the person to copy. */
export function Copyable({ text, what }: { text: string; what: string }): ReactNode {
  const block = useRef<HTMLPreElement>(null);
  const [copied, setCopied] = useState<{ text: string; note: string }>();
  async function copy(): Promise<void> {
    getSelection()?.selectAllChildren(block.current!);
    try {
      await navigator.clipboard.writeText(text);
      setCopied({ text, note: 'Copied.' });
    } catch {
      setCopied({ text, note: 'The browser would not copy it. It is selected: copy it yourself.' });
    }
  }
  return (
    <>
      <pre ref={block}>{text}</pre>
      <div className="row">
        <button onClick={() => void copy()}>Copy the {what}</button>
        <span role="status">{copied?.text === text && copied.note}</span>
      </div>
    </>
  );
}
