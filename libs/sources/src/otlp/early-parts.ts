import { LRUCache } from 'lru-cache';
import type { StoredEvent } from '#event-log/event-log';
import { jsonBytes } from '#operations/json';
import { runUuidOf } from '#runs/state/run-store';
import type { Part } from './parts.js';

const MAX_BYTES = 32 * 1024 * 1024;
const PART_OVERHEAD_BYTES = 400;

/** Records what is held of one run, on behalf of whoever sent it. */
type RecordHeld = () => Promise<void>;

/**
 * Spans and log records of traces that nothing has shown to be runs so far. A span is sent when it ends, so its log and
 * its inner spans come before it. They wait in memory only, and the traces heard from least lately make way.
 */
export class EarlyParts {
  private readonly byRun: LRUCache<string, { parts: Part[]; bytes: number; record?: RecordHeld }>;

  constructor(maxBytes = MAX_BYTES) {
    this.byRun = new LRUCache({ maxSize: maxBytes, sizeCalculation: ({ bytes }) => bytes });
  }

  hold(runUuid: string, part: Part, record?: RecordHeld): void {
    const { parts = [], bytes = 0 } = this.byRun.get(runUuid) ?? {};
    parts.push(part);
    this.byRun.set(runUuid, { parts, bytes: bytes + jsonBytes(part) + PART_OVERHEAD_BYTES, record });
  }

  /** What is to be recorded now that these events, which another node may have stored, show its trace to be a run. */
  dueAfter(events: StoredEvent[]): Set<RecordHeld> {
    return new Set(events.flatMap(({ stream }) => this.byRun.peek(runUuidOf(stream))?.record ?? []));
  }

  take(runUuid: string): Part[] {
    const parts = this.byRun.get(runUuid)?.parts ?? [];
    this.byRun.delete(runUuid);
    return parts;
  }
}
