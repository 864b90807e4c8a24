import shared from '@eventstore/db-client/generated/shared_pb.js';
import streams from '@eventstore/db-client/generated/streams_pb.js';
import type { AppendReq, AppendResp } from '@eventstore/db-client/generated/streams_pb.js';
import { status } from '@grpc/grpc-js';
import { sizeOf } from './store.js';
import type { Expected, Proposed, Store } from './store.js';
import { Refusal, idOf, nameOf } from './wire.js';

const MAX_APPEND_BYTES = 1024 * 1024;

function proposedIn(request: AppendReq): Proposed {
  const message = request.getProposedMessage()!;
  const [type, contentType] = ['type', 'content-type'].map((name) => message.getMetadataMap().get(name));
  if (!type || !contentType)
    throw new Refusal(status.INVALID_ARGUMENT, 'An event lacks its type or content type.', {
      exception: 'missing-required-metadata-property',
      'required-metadata-properties': 'type,content-type',
    });
  const [data, metadata] = [Buffer.from(message.getData_asU8()), Buffer.from(message.getCustomMetadata_asU8())];
  return { id: idOf(message.getId()!), type, contentType, data, metadata };
}

function expectedIn(options: AppendReq.Options): Expected {
  if (options.hasRevision()) return Number(options.getRevision());
  return options.hasNoStream() ? -1 : options.hasAny() ? 'any' : 'exists';
}

/** Takes the messages of one Append call: the options, and then the events. */
export function append(store: Store, [header, ...rest]: AppendReq[]): AppendResp {
  const options = header?.getOptions();
  if (!options) throw new Refusal(status.UNKNOWN, 'An append begins with its options.');
  const events = rest.map(proposedIn);
  if (events.reduce((sum, event) => sum + sizeOf(event), 0) > MAX_APPEND_BYTES)
    throw new Refusal(status.INVALID_ARGUMENT, 'The append is too large.', {
      exception: 'maximum-append-size-exceeded',
      'maximum-append-size': `${MAX_APPEND_BYTES}`,
    });
  const expected = expectedIn(options);
  const outcome = store.append(nameOf(options.getStreamIdentifier()), expected, events);
  const { AppendResp: Answer } = streams;
  if ('last' in outcome) {
    const at = `${outcome.position}`;
    const success = new Answer.Success().setPosition(
      new Answer.Position().setCommitPosition(at).setPreparePosition(at),
    );
    if (outcome.last < 0) success.setNoStream(new shared.Empty());
    else success.setCurrentRevision(`${outcome.last}`);
    return new Answer().setSuccess(success);
  }
  const wrong = new Answer.WrongExpectedVersion();
  if (outcome.current < 0) wrong.setCurrentNoStream(new shared.Empty());
  else wrong.setCurrentRevision(`${outcome.current}`);
  if (expected === 'any') wrong.setExpectedAny(new shared.Empty());
  else if (expected === 'exists') wrong.setExpectedStreamExists(new shared.Empty());
  else if (expected < 0) wrong.setExpectedNoStream(new shared.Empty());
  else wrong.setExpectedRevision(`${expected}`);
  return new Answer().setWrongExpectedVersion(wrong);
}
