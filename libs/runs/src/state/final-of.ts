import type { RunEvent } from '../events.js';

export function compareText(a = '', b = ''): number {
  return a < b ? -1 : Number(a > b);
}

/**
 * The latest finish wins; of two at one time, the worse status, and then the one that says more. Inferred finishes
 * yield to stated ones, and among themselves the worst wins.
 */
export function finalOf<Event extends RunEvent & { type: 'RunFinished' | 'StepFinished' }>(
  a: Event | undefined,
  b: Event,
  bySeverity: readonly string[],
): Event {
  if (!a) return b;
  const worse = bySeverity.indexOf(a.status) - bySeverity.indexOf(b.status);
  const order =
    Number(!a.inferred) - Number(!b.inferred) ||
    (a.inferred ? worse : 0) ||
    a.at - b.at ||
    worse ||
    (a.message?.length ?? 0) - (b.message?.length ?? 0) ||
    Number('exitCode' in a) - Number('exitCode' in b) ||
    Number('cause' in a) - Number('cause' in b) ||
    compareText(a.identity, b.identity);
  return order > 0 ? a : b;
}
