import type { EventLog, Position, StoredEvent } from './event-log.js';

const FEWEST_EVENTS = 16;
const MOST_EVENTS = 500;
const BATCH_BYTES = 4 * 1024 * 1024;

const NO_BYTES = new Uint8Array();

/** A walk through a whole log, which can be taken up again where it ended. */
export class LogWalk {
  private position: Position | null = null;
  private limit = FEWEST_EVENTS;

  constructor(
    private readonly log: EventLog,
    private readonly leftOut?: string,
  ) {}

  /** The events up to the log's end, in batches that stay small however much text they hold. */
  async *batches(): AsyncGenerator<StoredEvent[]> {
    for (let atEnd = false; !atEnd;) {
      const found = await this.log.follow([''], this.position, this.limit);
      let [batch, bytes]: [StoredEvent[], number] = [[], 0];
      // A batch's size is known only once it has been read, so the limit falls at once and rises step by step.
      this.limit = Math.min(2 * this.limit, MOST_EVENTS);
      for (const event of found.events) {
        if (event.stream !== this.leftOut) batch.push(event);
        bytes += event.bytes?.length ?? 0;
        if (bytes < BATCH_BYTES) continue;
        this.limit = Math.max(batch.length, FEWEST_EVENTS);
        yield batch;
        [batch, bytes] = [[], 0];
      }
      if (batch.length > 0) yield batch;
      ({ position: this.position, atEnd } = found);
    }
  }

  async *events(): AsyncGenerator<StoredEvent, undefined> {
    for await (const batch of this.batches()) yield* batch;
  }
}

/** The first field in which two events differ. */
export function differenceOf(one: StoredEvent, other: StoredEvent): string | undefined {
  const field = (['stream', 'revision', 'type', 'version', 'recordedAt'] as const).find(
    (own) => one[own] !== other[own],
  );
  if (field) return field;
  if (JSON.stringify(one.data) !== JSON.stringify(other.data)) return 'data';
  return Buffer.compare(one.bytes ?? NO_BYTES, other.bytes ?? NO_BYTES) === 0 ? undefined : 'bytes';
}

/** Says where a copy first departs from its original. `onEqual` hears of each event that does not. */
export async function firstDifference(
  original: Iterable<StoredEvent> | AsyncIterable<StoredEvent>,
  copy: Iterator<StoredEvent, undefined> | AsyncIterator<StoredEvent, undefined>,
  onEqual?: () => void,
): Promise<string | undefined> {
  const named = ({ stream, revision }: StoredEvent): string => `event ${revision} of ${stream}`;
  for await (const event of original) {
    const { value: found } = await copy.next();
    if (!found) return `${named(event)} is missing`;
    const field = differenceOf(event, found);
    if (field) return `${named(event)} came back with a difference in its ${field}`;
    onEqual?.();
  }
  const { value: extra } = await copy.next();
  return extra && `${named(extra)} is not in the original`;
}
