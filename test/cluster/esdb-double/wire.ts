import shared from '@eventstore/db-client/generated/shared_pb.js';
import type { StreamIdentifier, UUID } from '@eventstore/db-client/generated/shared_pb.js';
import streams from '@eventstore/db-client/generated/streams_pb.js';
import { Metadata } from '@grpc/grpc-js';
import type { StatusObject, status } from '@grpc/grpc-js';
import type { Stored } from './store.js';

const TICKS_PER_MS = 10_000n;

/** An answer that is an error. The client tells most kinds apart by the trailer `exception`. */
export class Refusal extends Error implements StatusObject {
  readonly metadata = new Metadata();

  constructor(
    readonly code: status,
    readonly details: string,
    trailers: Record<string, string> = {},
  ) {
    super(details);
    for (const [name, value] of Object.entries(trailers)) this.metadata.set(name, value);
  }
}

export const nameOf = (identifier?: StreamIdentifier) => Buffer.from(identifier?.getStreamName_asU8() ?? []).toString();
export const identifierOf = (name: string) => new shared.StreamIdentifier().setStreamName(Buffer.from(name));
export const bytesOf = (message: { serializeBinary(): Uint8Array }) => Buffer.from(message.serializeBinary());

export function idOf(id: UUID): string {
  const halves = id.getStructured();
  if (!halves) return id.getString();
  const hex = [halves.getMostSignificantBits(), halves.getLeastSignificantBits()]
    .map((half) => BigInt.asUintN(64, BigInt(half)).toString(16).padStart(16, '0'))
    .join('');
  return hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

export function answerWith(event: Stored): Buffer {
  if (event.wire) return event.wire;
  const recorded = new streams.ReadResp.ReadEvent.RecordedEvent()
    .setId(new shared.UUID().setString(event.id))
    .setStreamIdentifier(identifierOf(event.stream))
    .setStreamRevision(`${event.number}`)
    .setCommitPosition(`${event.position}`)
    .setPreparePosition(`${event.position}`)
    .setData(event.data)
    .setCustomMetadata(event.metadata);
  recorded
    .getMetadataMap()
    .set('type', event.type)
    .set('content-type', event.contentType)
    .set('created', `${BigInt(event.created) * TICKS_PER_MS}`);
  const read = new streams.ReadResp.ReadEvent().setEvent(recorded).setCommitPosition(`${event.position}`);
  return (event.wire = bytesOf(new streams.ReadResp().setEvent(read)));
}
