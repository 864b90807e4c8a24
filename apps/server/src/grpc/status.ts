import { Metadata, status as Status } from '@grpc/grpc-js';
import type { StatusObject } from '@grpc/grpc-js';
import protobuf from 'protobufjs';
import { shorten } from '#evidence/clean';
import type { Refusal } from '#operations/refusal';
import { inFlatWords } from './flat-words.js';
import { PACKAGE, messageType } from './proto.js';
import { writerOf } from './write-message.js';

/** A status travels in trailers, and many clients drop those above 8 KB. */
const TEXT_LENGTH = 1000;

const CODES: Record<number, Status> = {
  400: Status.INVALID_ARGUMENT,
  401: Status.UNAUTHENTICATED,
  403: Status.PERMISSION_DENIED,
  404: Status.NOT_FOUND,
  409: Status.FAILED_PRECONDITION,
  410: Status.NOT_FOUND,
  413: Status.RESOURCE_EXHAUSTED,
  428: Status.FAILED_PRECONDITION,
  429: Status.RESOURCE_EXHAUSTED,
  503: Status.UNAVAILABLE,
  507: Status.RESOURCE_EXHAUSTED,
};

/** The wire form of google.rpc.Status, which clients' status libraries read from the trailer. */
const RICH_STATUS = protobuf
  .parse(
    `syntax = "proto3";
    message Status { int32 code = 1; string message = 2; repeated Detail details = 3; }
    message Detail { string url = 1; bytes value = 2; }`,
  )
  .root.lookupType('Status');

const writeRefusal = writerOf(messageType('Refusal'));

export function statusOf({ status, problem: given }: Refusal): StatusObject {
  const problem = { ...given, message: inFlatWords(given.message), hint: inFlatWords(given.hint) };
  const code = CODES[status] ?? Status.INTERNAL;
  const hint = shorten(problem.hint, TEXT_LENGTH);
  const message = `${shorten(problem.message, TEXT_LENGTH)} ${hint}`.toWellFormed();
  const detail = { url: `type.googleapis.com/${PACKAGE}.Refusal`, value: writeRefusal({ ...problem, hint }) };
  const metadata = new Metadata();
  metadata.set('runlens-code', problem.code);
  metadata.set(
    'grpc-status-details-bin',
    Buffer.from(RICH_STATUS.encode({ code, message, details: [detail] }).finish()),
  );
  return { code, details: message, metadata };
}
