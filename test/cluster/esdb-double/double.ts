import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import gossipServices from '@eventstore/db-client/generated/gossip_grpc_pb.js';
import gossip from '@eventstore/db-client/generated/gossip_pb.js';
import featureServices from '@eventstore/db-client/generated/serverfeatures_grpc_pb.js';
import features from '@eventstore/db-client/generated/serverfeatures_pb.js';
import shared from '@eventstore/db-client/generated/shared_pb.js';
import streamServices from '@eventstore/db-client/generated/streams_grpc_pb.js';
import streams from '@eventstore/db-client/generated/streams_pb.js';
import type { AppendReq, DeleteReq, ReadReq } from '@eventstore/db-client/generated/streams_pb.js';
import { Server, ServerCredentials, status } from '@grpc/grpc-js';
import type {
  Metadata,
  ServerReadableStream,
  ServerUnaryCall,
  ServerWritableStream,
  sendUnaryData,
} from '@grpc/grpc-js';
import { append } from './appends.js';
import { read, subscribe } from './reads.js';
import { Store } from './store.js';
import type { Stored } from './store.js';
import { Refusal, nameOf } from './wire.js';

const HOST = '127.0.0.1';
const MAX_CALLS_PER_CONNECTION = 100;

type Reading = ServerWritableStream<ReadReq, Buffer>;
type Answer = sendUnaryData<unknown>;

/** `refuse` stores nothing, and for good. The others store the append, and then fail the call or never answer it. */
export type AppendFault = 'refuse' | 'lose answer' | 'keep silent';

export interface Security {
  key: Buffer;
  certificate: Buffer;
  /** As `user:password`. */
  login: string;
}

/** One EventStoreDB node as its gRPC client meets it, in memory and on a loopback port. */
export class EsdbDouble {
  readonly store = new Store();
  /** Calls taken, and events of $all that reads looked at. */
  readonly counts = { calls: 0, scanned: 0 };
  port = 0;
  /** While set, calls are taken and never answered. */
  hangs = false;
  /** How long a filtered read is silent before its first event. */
  searchMs = 0;
  /** Makes this node a follower, which lags: it has only its own events. */
  leader: EsdbDouble | undefined;
  /** Is asked before each append. */
  onAppend: ((stream: string) => AppendFault | undefined | Promise<AppendFault | undefined>) | undefined;
  /** Is awaited before each read, with the stream's name or `$all`. */
  onRead: ((stream: string) => unknown) | undefined;
  readonly subscriptions = new Map<Reading, (event: Stored) => void>();
  private server: Server | undefined;

  constructor(private readonly security?: Security) {
    this.store.onWrite = (event) => this.subscriptions.forEach((take) => this.hangs || take(event));
  }

  get url(): string {
    return `esdb://${HOST}:${this.port}?tls=${Boolean(this.security)}`;
  }

  /** After `stop`, it comes back on the same port with the same events. */
  async start(): Promise<void> {
    const server = (this.server = new Server({ 'grpc.max_concurrent_streams': MAX_CALLS_PER_CONNECTION }));
    const { StreamsService } = streamServices;
    server.addService(
      { ...StreamsService, read: { ...StreamsService.read, responseSerialize: (answer: Buffer) => answer } },
      {
        read: (call: Reading) => void this.read(call).catch((error) => call.emit('error', error)),
        append: (call: ServerReadableStream<AppendReq, unknown>, answer: Answer) => {
          const requests: AppendReq[] = [];
          call.on('data', (request: AppendReq) => requests.push(request));
          call.on('end', () => void this.append(call, requests, answer).catch(answer));
        },
        delete: (call: ServerUnaryCall<DeleteReq, unknown>, answer: Answer) => {
          this.store.softDelete(nameOf(call.request.getOptions()!.getStreamIdentifier()));
          answer(null, new streams.DeleteResp().setNoPosition(new shared.Empty()));
        },
      },
    );
    server.addService(featureServices.ServerFeaturesService, {
      getSupportedMethods: (_: unknown, answer: Answer) => answer(null, supportedMethods()),
    });
    server.addService(gossipServices.GossipService, {
      read: (_: unknown, answer: Answer) => this.hangs || answer(null, this.members()),
    });
    const credentials = this.security
      ? ServerCredentials.createSsl(null, [{ private_key: this.security.key, cert_chain: this.security.certificate }])
      : ServerCredentials.createInsecure();
    this.port = await promisify(server.bindAsync.bind(server))(`${HOST}:${this.port}`, credentials);
  }

  async stop(): Promise<void> {
    this.server?.forceShutdown();
    this.server = undefined;
    this.subscriptions.clear();
    this.store.recentIds.clear();
  }

  scavenge(): void {
    this.store.scavenge();
  }

  /** Whether the text is in any event, be it one that only $all shows. */
  holds(text: string): boolean {
    return this.store.all.some(({ data, metadata }) => data.includes(text) || metadata.includes(text));
  }

  dropSubscriptions(how: 'with an error' | 'silently'): void {
    for (const call of this.subscriptions.keys()) {
      if (how === 'silently') call.end();
      else call.emit('error', new Refusal(status.ABORTED, 'The subscriber was too slow.'));
    }
    this.subscriptions.clear();
  }

  /** Whether to answer. */
  private admit(headers: Metadata): boolean {
    this.counts.calls++;
    if (this.hangs) return false;
    const login = this.security && `Basic ${Buffer.from(this.security.login).toString('base64')}`;
    if (login && headers.get('authorization')[0] !== login) throw new Refusal(status.UNAUTHENTICATED, 'Unknown user.');
    if (!this.leader || headers.get('requires-leader')[0] !== 'true') return true;
    throw new Refusal(status.NOT_FOUND, 'Another node leads.', {
      exception: 'not-leader',
      'leader-endpoint-host': HOST,
      'leader-endpoint-port': `${this.leader.port}`,
    });
  }

  private async read(call: Reading): Promise<void> {
    if (!this.admit(call.metadata)) return;
    const options = call.request.getOptions()!;
    if (options.hasSubscription()) {
      const take = subscribe(this.store, options, (answer) => call.write(answer));
      this.subscriptions.set(call, take);
      call.on('cancelled', () => this.subscriptions.delete(call));
      return;
    }
    await this.onRead?.(options.hasAll() ? '$all' : nameOf(options.getStream()!.getStreamIdentifier()));
    if (options.hasFilter() && this.searchMs > 0) await sleep(this.searchMs);
    for (const answer of read(this.store, options, () => this.counts.scanned++)) call.write(answer);
    call.end();
  }

  private async append(call: ServerReadableStream<AppendReq, unknown>, requests: AppendReq[], answer: Answer) {
    if (call.cancelled || !this.admit(call.metadata)) return;
    const fault = await this.onAppend?.(nameOf(requests[0]?.getOptions()?.getStreamIdentifier()));
    if (fault === 'refuse') throw new Refusal(status.UNKNOWN, 'The append was refused.');
    const outcome = append(this.store, requests);
    if (fault === 'lose answer') throw new Refusal(status.UNAVAILABLE, 'The connection broke.');
    if (!fault) answer(null, outcome);
  }

  private members() {
    const { LEADER, FOLLOWER } = gossip.MemberInfo.VNodeState;
    const members = (this.leader ? [this, this.leader] : [this]).map(({ port, leader }) =>
      new gossip.MemberInfo()
        .setInstanceId(new shared.UUID().setString(randomUUID()))
        .setState(leader ? FOLLOWER : LEADER)
        .setIsAlive(true)
        .setHttpEndPoint(new gossip.EndPoint().setAddress(HOST).setPort(port)),
    );
    return new gossip.ClusterInfo().setMembersList(members);
  }
}

function supportedMethods() {
  const methods = ['read', 'append', 'delete'].map((name) =>
    new features.SupportedMethod().setServiceName('event_store.client.streams.streams').setMethodName(name),
  );
  return new features.SupportedMethods().setEventStoreServerVersion('24.10.0').setMethodsList(methods);
}

export async function startEsdbDouble(security?: Security): Promise<EsdbDouble> {
  const double = new EsdbDouble(security);
  await double.start();
  return double;
}
