// All that reaches beneath the public interface of @eventstore/db-client 6.2.1 is in this file.
import { EventStoreDBClient } from '@eventstore/db-client';
import type { BaseOptions, Position } from '@eventstore/db-client';
import { ReadStream } from '@eventstore/db-client/dist/streams/utils/ReadStream.js';
import { convertGrpcEvent } from '@eventstore/db-client/dist/utils/index.js';
import shared from '@eventstore/db-client/generated/shared_pb.js';
import services from '@eventstore/db-client/generated/streams_grpc_pb.js';
import streams from '@eventstore/db-client/generated/streams_pb.js';
import type { Channel } from '@grpc/grpc-js';
import { badUrl } from './address.js';
import type { Address } from './address.js';

const KEEP_ALIVE_TIMEOUT_MS = 10_000;
/** How many events the server looks through in one step of a filtered read. It takes as many steps as it needs. */
const SEARCH_WINDOW = 4096;

export interface AllRange {
  from: Position;
  count: number;
  prefixes: string[];
}

let made = 0;

/** A client that keeps to one server. `leader` is the `host:port` to take in place of the address's. */
export function createClient({ scheme, hosts, options }: Address, leader?: string): EventStoreDBClient {
  // gRPC lets channels with equal options share a socket, and with it a dead one's wait before the next try.
  const unlikeTheLast = `keepAliveTimeout=${KEEP_ALIVE_TIMEOUT_MS + (made++ % 1000)}`;
  const fixed = ['maxDiscoverAttempts=1', 'nodePreference=leader', 'throwOnAppendFailure=true'];
  const query = ['gossipTimeout=1', unlikeTheLast, ...options, ...fixed].join('&');
  let client: EventStoreDBClient;
  try {
    client = EventStoreDBClient.connectionString(`${leader ? `esdb://${leader}` : `${scheme}://${hosts}`}?${query}`);
  } catch (error) {
    throw badUrl((error as Error).message);
  }
  // Plain appends only. Batched ones have no deadline, and wait in one table for the whole process: a broken stream
  // empties it, and the next answer on any other stream then throws where nothing can catch it.
  client['supports'] = async () => false;
  // Its own reconnection can reject with nobody listening, so a client that fails is replaced instead.
  client['handleError'] = async () => undefined;
  return client;
}

export function channelOf(client: EventStoreDBClient): Promise<Channel> {
  return client['getChannel']();
}

/** The server filters reads of $all as it does subscriptions, but the client has no option for it. */
export function readFiltered(
  client: EventStoreDBClient,
  { from, count, prefixes }: AllRange,
  base: BaseOptions,
): ReadStream<unknown> {
  const { Options } = streams.ReadReq;
  const position = new Options.Position().setCommitPosition(`${from.commit}`).setPreparePosition(`${from.prepare}`);
  const names = new Options.FilterOptions.Expression().setPrefixList(prefixes);
  const options = new Options()
    .setAll(new Options.AllOptions().setPosition(position))
    .setReadDirection(Options.ReadDirection.FORWARDS)
    .setCount(`${count}`)
    .setUuidOption(new Options.UUIDOption().setString(new shared.Empty()))
    .setFilter(new Options.FilterOptions().setStreamIdentifier(names).setMax(SEARCH_WINDOW));
  const request = new streams.ReadReq().setOptions(options);
  const open = client['GRPCStreamCreator'](services.StreamsClient, 'readAll', (stub) =>
    stub.read(request, ...client['callArguments'](base, { deadline: Infinity })),
  );
  return new ReadStream(open, convertGrpcEvent, {});
}
