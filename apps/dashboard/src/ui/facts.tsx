import type { ReactNode } from 'react';
import { formatDuration } from '#operations/duration';
import { useZone } from '../place.js';

const TONES: [RegExp, string][] = [
  [/^(?:Failed|Timeout|failed)/, 'bad'],
  [/^(?:Partially|Wait|Paused|Unapproved|Retrying|warning)/, 'warn'],
  [/^(?:Completed|Success|passed)/, 'good'],
  [/^Running/, 'busy'],
];

/** The class that colours a run's, a step's or a check's status. It sets `--tone` and `--tone-soft`. */
export function toneOf(status: string): string {
  return TONES.find(([pattern]) => pattern.test(status))?.[1] ?? 'quiet';
}

export const Status = ({ status }: { status: string }): ReactNode => (
  <span className={`status ${toneOf(status)}`}>{status}</span>
);

export const Unknown = ({ children = 'unknown' }: { children?: ReactNode }): ReactNode => (
  <span className="unknown">{children}</span>
);

const formats = new Map<string, Intl.DateTimeFormat>();

/** A zone that the browser does not know is refused by the server too, with the nearest names. */
export function timeText(at: string | number, timeZone: string): string {
  try {
    if (!formats.has(timeZone))
      formats.set(timeZone, new Intl.DateTimeFormat('sv-SE', { timeZone, dateStyle: 'short', timeStyle: 'medium' }));
    return formats.get(timeZone)!.format(new Date(at));
  } catch {
    return new Date(at).toISOString();
  }
}

export function Time({ at }: { at: string | null | undefined }): ReactNode {
  const zone = useZone();
  return at ? (
    <time dateTime={at} title={zone}>
      {timeText(at, zone)}
    </time>
  ) : (
    <Unknown />
  );
}

export const Duration = ({ ms }: { ms: number | null | undefined }): ReactNode =>
  typeof ms === 'number' ? formatDuration(ms) : <Unknown />;

/** Names with their values. One whose value is false, null or undefined is left out. */
export function Facts({ facts }: { facts: [name: string, value: ReactNode][] }): ReactNode {
  return (
    <dl className="facts">
      {facts
        .filter(([, value]) => value !== false && value !== null && value !== undefined)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** A reported address is a link only if it leads to the web. */
export function OutsideLink({ url, children = url }: { url: string; children?: ReactNode }): ReactNode {
  return /^https?:\/\//i.test(url) ? (
    <a href={url} target="_blank" rel="noreferrer">
      {children}
    </a>
  ) : (
    url
  );
}
