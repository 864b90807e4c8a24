import { setTimeout as sleep } from 'node:timers/promises';
import type { Metadata } from '@grpc/grpc-js';
import { RpcException } from '@nestjs/microservices';
import type { Logger } from 'pino';
import { Refusal } from '#operations/refusal';
import type { GrpcGate } from './grpc-gate.js';
import { statusOf } from './status.js';

const STOPPING = new Refusal(503, 'STOPPING', 'The server is stopping.', 'Call again once it is back.');
/** Nobody is left to read it. */
const CANCELLED = new Refusal(499, 'CANCELLED', 'The client ended the call.', 'Call again.');
const FAULT = new Refusal(500, 'INTERNAL', 'Runlens failed.', 'Its log has the cause.');

export interface Call {
  metadata: Metadata;
  once(event: 'cancelled', listener: () => void): unknown;
}

/** Settles as the promise does, unless the call is ended first. Promise.race would keep every result until then. */
export function unlessEnded<Value>(ended: AbortSignal, promise: Promise<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    const end = (): void => reject(ended.reason);
    promise.then(resolve, reject).finally(() => ended.removeEventListener('abort', end));
    if (ended.aborted) end();
    else ended.addEventListener('abort', end);
  });
}

/** The calls under way. It tells each when to end, and turns what they throw into a status. */
export class OpenCalls {
  private readonly open = new Map<Call, { ending: AbortController; done: Promise<unknown> }>();
  private stopping = false;

  constructor(
    private readonly gate: GrpcGate,
    private readonly logger: Logger,
  ) {}

  async serve<Result>(call: Call, work: (ended: AbortSignal) => Promise<Result>): Promise<Result> {
    const ending = new AbortController();
    call.once('cancelled', () => ending.abort(CANCELLED));
    try {
      if (this.stopping) throw STOPPING;
      const done = work(ending.signal);
      this.open.set(call, { ending, done });
      return await done;
    } catch (error) {
      if (!(error instanceof Refusal)) this.logger.error({ err: error }, 'gRPC call failed');
      throw new RpcException(statusOf(error instanceof Refusal ? error : FAULT));
    } finally {
      this.open.delete(call);
    }
  }

  /** Ends the streams whose token has been revoked or has expired, which an idle one would never find out. */
  checkTokens(): void {
    for (const [{ metadata }, { ending }] of this.open) {
      try {
        this.gate.callerOf(metadata);
      } catch (error) {
        ending.abort(error);
      }
    }
  }

  /** Ends the streams, and waits a while for the operations under way. */
  async stop(patienceMs: number): Promise<void> {
    this.stopping = true;
    const calls = [...this.open.values()];
    for (const { ending } of calls) ending.abort(STOPPING);
    await Promise.race([Promise.allSettled(calls.map(({ done }) => done)), sleep(patienceMs, null, { ref: false })]);
  }
}
