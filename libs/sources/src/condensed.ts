import { canonicalJson } from '#operations/json';
import type { ReportedEvent } from '#runs/events';

/**
 * Where every part of a run describes the run and suggests its end, this keeps only the events that can win the fold:
 * the earliest of equal descriptions, and the latest of equal inferred ends.
 */
export function* condensed(events: Iterable<ReportedEvent>): Generator<ReportedEvent> {
  const described = new Map<string, ReportedEvent>();
  const ended = new Map<string, ReportedEvent>();
  const rest: ReportedEvent[] = [];
  for (const event of events) {
    const describes = event.type === 'RunDescribed';
    if (!describes && !(event.type === 'RunFinished' && event.inferred)) {
      rest.push(event);
      continue;
    }
    const kept = describes ? described : ended;
    const key = canonicalJson({ ...event, at: undefined });
    const at = kept.get(key)?.at;
    if (at === undefined || (describes ? event.at < at : event.at > at)) kept.set(key, event);
  }
  yield* described.values();
  yield* rest;
  yield* ended.values();
}
