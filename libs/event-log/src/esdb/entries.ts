import { randomUUID } from 'node:crypto';
import type { EventData, RecordedEvent } from '@eventstore/db-client';
import type { NewEvent, StoredEvent } from '../event-log.js';
import { LogDamaged } from '../storage-errors.js';

/** The server's limit on an append is 1 MiB. */
const MAX_APPEND_BYTES = 900_000;
const METADATA_BYTES = 200;

/** Where a stream's live events begin. What the server still has before that is deleted, or has been copied. */
export interface Start {
  /** The server's number of the entry that holds the first event. */
  start: number;
  /** That event's revision. */
  first: number;
}

/** The metadata of an entry. Each says where the stream began as it was written, so the last is the one to believe. */
export interface Label extends Start {
  /** Of its first event; if it has none, of the next to come. */
  revision: number;
  /** A bulk points to events in the side stream. A cut holds none, and only moves the start. Any other is one event. */
  kind?: 'bulk' | 'cut';
  count?: number;
  version?: number;
  recordedAt?: number;
  /** The data of an event whose bytes take the place of it. */
  data?: unknown;
}

/** A stream as of one entry. */
export interface Head extends Start {
  number: number;
  /** The last revision so far. */
  last: number;
}

/** One of the server's events, in a stream of Runlens. */
export interface Entry extends Label, Head {
  stream: string;
  type: string;
  body: unknown;
}

/** An event that is on its way to the server. Its caller can no longer change the data. */
export interface Draft {
  type: string;
  version: number;
  recordedAt: number;
  json: string;
  bytes?: Uint8Array;
}

export function jsonOf(data: unknown): string {
  const json = JSON.stringify(data) as string | undefined;
  if (json === undefined) throw new TypeError("An event's data must be JSON.");
  return json;
}

export function draftOf({ type, version, data, bytes }: NewEvent, recordedAt: number): Draft {
  return { type, version, recordedAt, json: jsonOf(data), bytes };
}

export function fitsOneAppend(drafts: readonly Draft[]): boolean {
  const size = ({ type, json, bytes }: Draft): number =>
    METADATA_BYTES + 2 * type.length + Buffer.byteLength(json) + (bytes?.length ?? 0);
  return drafts.reduce((sum, draft) => sum + size(draft), 0) <= MAX_APPEND_BYTES;
}

export function asJson(type: string, data: unknown, metadata?: object): EventData {
  return { id: randomUUID(), contentType: 'application/json', type, data, metadata } as EventData;
}

export function asBinary(type: string, data: Uint8Array, metadata: object): EventData {
  return { id: randomUUID(), contentType: 'application/octet-stream', type, data, metadata } as EventData;
}

export function toServer({ type, version, recordedAt, json, bytes }: Draft, label: Label): EventData {
  const metadata = { ...label, version, recordedAt };
  const data: unknown = JSON.parse(json);
  return bytes ? asBinary(type, bytes, { ...metadata, data }) : asJson(type, data, metadata);
}

export function entryOf(where: string, stream: string, { revision, type, data, metadata }: RecordedEvent): Entry {
  const label = metadata as Label | undefined;
  if (!label || ![label.revision, label.start, label.first].every(Number.isInteger))
    throw new LogDamaged(where, `event ${revision} of ${stream} was not written by Runlens`);
  const last = label.revision + (label.count ?? 1) - 1;
  return { ...label, stream, type, body: data, number: Number(revision), last };
}

/** The event of an entry that is neither a bulk nor a cut. */
export function eventOf({ stream, revision, type, version, recordedAt, data, body }: Entry): StoredEvent {
  const event = { stream, revision, type, version: version!, recordedAt: recordedAt! };
  return data === undefined ? { ...event, data: body } : { ...event, data, bytes: Buffer.from(body as Uint8Array) };
}
