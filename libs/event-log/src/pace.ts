import { setImmediate as nextTurn } from 'node:timers/promises';
import { allOf } from './write-queue.js';

const SLICE_MS = 5;
const LONGEST_SLICE_MS = 15;

export type Pace = () => Promise<void>;

/** There is one event loop, so all long work stands in one line, and a turn holds one slice however much there is. */
let line: Promise<void> = Promise.resolve();
let lastLeft = 0;

/**
 * Gives what long work awaits between its steps, so that calls are answered meanwhile. Within a limit, the work gets as
 * much time as everything else last took, so a busy server cannot starve it. It throws once the signal is aborted.
 */
export function pacer(signal?: AbortSignal): Pace {
  let until = performance.now() + SLICE_MS;
  return async () => {
    signal?.throwIfAborted();
    const left = performance.now();
    if (left < until) return;
    lastLeft = left;
    await (line = line.then(() => nextTurn()));
    const back = performance.now();
    until = back + Math.min(LONGEST_SLICE_MS, Math.max(SLICE_MS, back - lastLeft));
  };
}

/** Items that take microseconds each do not pay for a look at the clock. */
const ITEMS_A_STEP = 16;

export async function eachPaced<Item>(items: Iterable<Item>, pace: Pace, visit: (item: Item) => void): Promise<void> {
  let count = 0;
  for (const item of items) {
    visit(item);
    if (++count % ITEMS_A_STEP === 0) await pace();
  }
}

/** Starts the work for each item without waiting for the one before. `begun` resolves once all have been started. */
export async function allPaced<Item, Value>(
  items: Iterable<Item>,
  pace: Pace,
  start: (item: Item, begun: Promise<void>) => Promise<Value>,
): Promise<Value[]> {
  let release!: () => void;
  const begun = new Promise<void>((resolve) => (release = resolve));
  const all: Promise<Value>[] = [];
  try {
    for (const item of items) {
      const work = start(item, begun);
      // A failure may come turns before it is awaited.
      work.catch(() => undefined);
      all.push(work);
      await pace();
    }
  } finally {
    release();
  }
  return allOf(all);
}
