import { stringOf } from '#operations/json';
import { textAt } from '../fields.js';
import { chainOf, statusOf } from './failure.js';
import type { HistoryEvent } from './history.js';
import { countOf, fieldsOf, firstPayloadValue } from './proto-json.js';
import type { Step, Steps } from './steps.js';

/** Go and Java use the first name. The SDKs built on Core, such as TypeScript, Python and .NET, use the second. */
const MARKERS = ['LocalActivity', 'core_local_activity'];

/** Follows local activities, each of which leaves one marker when it ends, or when it waits for a timer to retry. */
export function localActivityFollower(steps: Steps): (event: HistoryEvent) => void {
  // A retry may come under a new activity id, so only its type and attempt lead back to the step.
  const retrying = new Map<string | undefined, Step[]>();
  return ({ id, type, at, attributes }) => {
    if (type !== 'MarkerRecorded' || !MARKERS.includes(textAt(attributes.markerName) ?? '')) return;
    const details = fieldsOf(attributes.details);
    // Java keeps the type and the attempt apart, and once kept the result under `data`.
    const facts = fieldsOf(firstPayloadValue(details.type ? details.meta : details.data));
    const title = textAt(firstPayloadValue(details.type) ?? facts.activityType);
    const attempt = countOf(facts.attempt ?? facts.atpt) ?? 1;
    const step = (attempt > 1 ? retrying.get(title)?.pop() : undefined) ?? steps.of('local', id, title);
    const chain = chainOf(attributes.failure);
    step.attempt = Math.max(step.attempt, attempt);
    steps.finish(step, at, { status: chain.length > 0 ? statusOf(chain) : 'Success', chain });
    // Go writes -1 for no backoff.
    if (chain.length === 0 || !facts.backoff || Number(stringOf(facts.backoff)) < 0) return;
    steps.retry(step, at);
    if (!retrying.get(title)?.push(step)) retrying.set(title, [step]);
  };
}
