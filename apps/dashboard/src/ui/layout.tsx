import { useEffect, useId } from 'react';
import type { ReactNode } from 'react';

interface Part {
  title: string;
  /** Stands at the end of the heading's line. */
  tools?: ReactNode;
  children: ReactNode;
}

export function Page({ title, tools, children }: Part): ReactNode {
  useEffect(() => void (document.title = `${title} · Runlens`), [title]);
  return (
    <>
      <header className="heading">
        <h1>{title}</h1>
        {tools}
      </header>
      {children}
    </>
  );
}

export function Card({ title, tools, children }: Part): ReactNode {
  const id = useId();
  return (
    <section className="card" aria-labelledby={id}>
      <header className="heading">
        <h2 id={id}>{title}</h2>
        {tools}
      </header>
      {children}
    </section>
  );
}
