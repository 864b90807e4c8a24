import type { StoredEvent } from '#event-log/event-log';
import type { LogClock } from '#event-log/log-clock';
import type { Purges } from '#runs/retention/purges';
import type { Integrity } from './integrity.js';
import type { Services } from './operations.js';

const LOOK_MS = 1000;
const AFTER_FAILURE_MS = 60_000;

/** Takes what any node has purged out of this node's view file, now and from then on. */
async function keepScrubbed(
  purges: Purges,
  integrity: Integrity,
  onFault: (error: unknown) => void,
): Promise<() => void> {
  let timer: NodeJS.Timeout | undefined;
  let stopped = false;
  async function look(): Promise<void> {
    let delayMs = LOOK_MS;
    try {
      if (purges.owesScrub) await integrity.scrubViews();
    } catch (error) {
      delayMs = AFTER_FAILURE_MS;
      onFault(error);
    }
    if (!stopped) timer = setTimeout(() => void look(), delayMs).unref();
  }
  await look();
  return () => {
    stopped = true;
    clearTimeout(timer);
  };
}

/** Starts what every node does about the others' writes, whatever its role. It gives the way to stop that. */
export async function heedOthers(services: Services, purges: Purges, clock: LogClock): Promise<() => Promise<void>> {
  const { follower, index, earlyParts, integrity, onFault } = services;
  for (const time of index.table.changedAt) clock.saw(time);
  const recording = new Set<Promise<unknown>>();
  const hear = (events: StoredEvent[]): void => {
    clock.hear(events);
    for (const record of earlyParts.dueAfter(events)) {
      const work: Promise<unknown> = record()
        .catch(onFault)
        .then(() => recording.delete(work));
      recording.add(work);
    }
  };
  follower.listeners.add(hear);
  const stopScrubbing = await keepScrubbed(purges, integrity, onFault);
  return async () => {
    follower.listeners.delete(hear);
    stopScrubbing();
    await Promise.all(recording);
  };
}
