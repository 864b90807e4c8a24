import { useEffect, useState } from 'react';
import type { ReactNode } from 'react';
import type { Page } from '#operations/paging';
import { at } from '../../api.js';
import { go, linkHere } from '../../place.js';
import { useAnswer } from '../../queries.js';
import { Time } from '../../ui/facts.js';
import { Problem } from '../../ui/states.js';
import { textOf } from './subject.js';

/** Browsers ignore a page that changes its address too often. */
const SETTLE_MS = 120;

interface Event {
  number: number;
  type: string;
  at: string;
  step?: string;
  title?: string;
  status?: string;
  message?: string;
  facts?: unknown;
}

export function EventSlider({ reference, asOf }: { reference: string; asOf: string }): ReactNode {
  const path = at`/process-runs/${reference}/events`;
  const [dragged, setDragged] = useState<number>();
  const first = useAnswer<Page<Event>>({ path, query: { limit: 1 } }, { live: true });
  const total = first.data?.total ?? 0;
  const options = { keep: true, enabled: total > 0 };
  const last = useAnswer<Page<Event>>({ path, query: { limit: 1, offset: total - 1 } }, options).data?.items[0];
  const max = last?.number ?? 1;
  const number = /^\d+$/.test(asOf) ? Number(asOf) : undefined;
  // Numbers skip what is no event of the run, so the event lies up to that many places earlier in the list.
  const gaps = Math.max(0, max - total);
  const near = { limit: Math.min(gaps + 1, 500), offset: Math.max(0, (number ?? 1) - 1 - gaps) };
  const event = useAnswer<Page<Event>>({ path, query: near }, options).data?.items.find((one) => one.number === number);
  useEffect(() => setDragged(undefined), [asOf]);
  useEffect(() => {
    if (dragged === undefined) return undefined;
    const timer = setTimeout(() => go(linkHere({ asOf: dragged, attempt: null }), true), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [dragged]);
  const [min, value] = [first.data?.items[0]?.number ?? 1, dragged ?? number ?? max];
  const said = event && [event.title ?? event.step, event.status, event.message, event.facts].filter(Boolean);
  return (
    <section className="card run-slider" aria-label="Events">
      <div className="row">
        <button disabled={value <= min} onClick={() => setDragged(value - 1)}>
          Earlier
        </button>
        <input
          type="range"
          aria-label="Event"
          min={min}
          max={max}
          value={value}
          disabled={!last}
          onChange={({ target }) => setDragged(target.valueAsNumber)}
        />
        <button disabled={value >= max} onClick={() => setDragged(value + 1)}>
          Later
        </button>
        <a href={linkHere({ asOf: null })}>Back to now</a>
      </div>
      <p role="status">
        <strong>{number === undefined ? `As it stood at ${asOf}` : `After event ${value} of ${max}`}</strong>{' '}
        {event && (
          <>
            <Time at={event.at} /> <code>{[event.type, ...said!.map(textOf)].join(' · ')}</code>
          </>
        )}
      </p>
      {first.error && <Problem error={first.error} />}
    </section>
  );
}
