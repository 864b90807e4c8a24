import { randomUUID } from 'node:crypto';
import streams from '@eventstore/db-client/generated/streams_pb.js';
import type { ReadReq } from '@eventstore/db-client/generated/streams_pb.js';
import { status } from '@grpc/grpc-js';
import { InvalidPosition } from './store.js';
import type { Store, Stored } from './store.js';
import { Refusal, answerWith, bytesOf, identifierOf, nameOf } from './wire.js';

const DEFAULT_WINDOW = 32;
const { ReadResp } = streams;
const invalid = (why: string) => new Refusal(status.INVALID_ARGUMENT, why);
const isBackward = (options: ReadReq.Options) =>
  options.getReadDirection() === streams.ReadReq.Options.ReadDirection.BACKWARDS;

function filterIn(options: ReadReq.Options): (event: Stored) => boolean {
  if (!options.hasUuidOption()) throw invalid('A read must say how it wants ids.');
  if (options.hasNoFilter()) return () => true;
  const filter = options.getFilter();
  const expression = filter?.getStreamIdentifier() ?? filter?.getEventType();
  if (!filter || !expression || !options.hasAll() || !(filter.hasMax() || filter.hasCount()))
    throw invalid('A filter is for $all, and has an expression and a window.');
  const key = filter.hasStreamIdentifier() ? 'stream' : 'type';
  const [pattern, prefixes] = [expression.getRegex() && new RegExp(expression.getRegex()), expression.getPrefixList()];
  return (event) => (pattern ? pattern.test(event[key]) : prefixes.some((prefix) => event[key].startsWith(prefix)));
}

function positionIn(all: ReadReq.Options.AllOptions): number {
  return all.hasStart() ? 0 : all.hasEnd() ? Infinity : Number(all.getPosition()!.getCommitPosition());
}

function* allFrom(store: Store, from: number, backward: boolean): Generator<Stored> {
  try {
    yield* store.readAll(from, backward);
  } catch (error) {
    throw error instanceof InvalidPosition ? invalid('Trying to read from an invalid position.') : error;
  }
}

/**
 * The answers to a read. The window does not end a filtered one: the server goes on to the count or to the end, and
 * gives no checkpoint. `onScan` is called for each event of $all that it looks at.
 */
export function read(store: Store, options: ReadReq.Options, onScan: () => void): Buffer[] {
  const matches = filterIn(options);
  const count = Number(options.getCount());
  if (count < 1) throw new Refusal(status.UNKNOWN, 'A read must ask for an event.');
  const stream = options.getStream();
  if (stream) {
    const name = nameOf(stream.getStreamIdentifier());
    const from = stream.hasStart() ? 0 : stream.hasEnd() ? Infinity : Number(stream.getRevision());
    const events = store.readStream(name, from, isBackward(options), count);
    if (events) return events.map(answerWith);
    const notFound = new ReadResp.StreamNotFound().setStreamIdentifier(identifierOf(name));
    return [bytesOf(new ReadResp().setStreamNotFound(notFound))];
  }
  const answers: Buffer[] = [];
  for (const event of allFrom(store, positionIn(options.getAll()!), isBackward(options))) {
    onScan();
    if (matches(event) && answers.push(answerWith(event)) === count) break;
  }
  return answers;
}

/** Sends what a subscription to $all has missed, which begins after its position. Gives what takes each later event. */
export function subscribe(store: Store, options: ReadReq.Options, send: (answer: Buffer) => void) {
  const matches = filterIn(options);
  const all = options.getAll();
  if (!all) throw new Refusal(status.UNIMPLEMENTED, 'The double has subscriptions to $all only.');
  const filter = options.getFilter();
  const interval = filter ? (filter.getMax() || DEFAULT_WINDOW) * filter.getCheckpointintervalmultiplier() : Infinity;
  let seen = 0;
  const take = (event: Stored) => {
    if (matches(event)) send(answerWith(event));
    if (++seen % interval !== 0) return;
    const at = `${event.position}`;
    send(bytesOf(new ReadResp().setCheckpoint(new ReadResp.Checkpoint().setCommitPosition(at).setPreparePosition(at))));
  };
  const confirmation = new ReadResp.SubscriptionConfirmation().setSubscriptionId(randomUUID());
  send(bytesOf(new ReadResp().setConfirmation(confirmation)));
  const from = positionIn(all);
  for (const event of allFrom(store, from, false)) if (all.hasStart() || event.position > from) take(event);
  send(bytesOf(new ReadResp().setCaughtUp(new ReadResp.CaughtUp())));
  return take;
}
