import type { Writable } from 'node:stream';
import type { Metadata, ServerDuplexStream, ServerWritableStream } from '@grpc/grpc-js';
import { Controller, Inject } from '@nestjs/common';
import { GrpcMethod, GrpcStreamCall } from '@nestjs/microservices';
import { EMPTY } from 'rxjs';
import type { Observable } from 'rxjs';
import { Instance } from '#instance/instance';
import type { JsonObject } from '#operations/json';
import { Refusal } from '#operations/refusal';
import type { WatchAnswer } from '#runs/watch/watch-process-runs';
import { GrpcGate } from './grpc-gate.js';
import { METHODS, argumentsOf } from './methods.js';
import type { Method } from './methods.js';
import { OpenCalls, unlessEnded } from './open-calls.js';
import type { Call } from './open-calls.js';
import { SERVICE } from './proto.js';

/** Resolves once the transport has taken the message, so that a client that does not read holds its stream up. */
function send(call: Writable, message: Buffer, ended: AbortSignal): Promise<unknown> {
  return unlessEnded(ended, new Promise((resolve) => call.write(message, resolve)));
}

@Controller()
export class RunController {
  constructor(
    @Inject(Instance) private readonly instance: Instance,
    @Inject(GrpcGate) private readonly gate: GrpcGate,
    @Inject(OpenCalls) private readonly calls: OpenCalls,
  ) {}

  @GrpcMethod(SERVICE)
  listProcessRuns(request: Buffer, _metadata: Metadata, call: Call): Promise<Buffer> {
    return this.unary('ListProcessRuns', request, call);
  }

  @GrpcMethod(SERVICE)
  getProcessRun(request: Buffer, _metadata: Metadata, call: Call): Promise<Buffer> {
    return this.unary('GetProcessRun', request, call);
  }

  @GrpcMethod(SERVICE)
  checkProcessReadiness(request: Buffer, _metadata: Metadata, call: Call): Promise<Buffer> {
    return this.unary('CheckProcessReadiness', request, call);
  }

  @GrpcMethod(SERVICE)
  runProcess(request: Buffer, _metadata: Metadata, call: Call): Promise<Buffer> {
    return this.unary('RunProcess', request, call);
  }

  /** A batch is taken only when the one before it is answered, so HTTP/2's flow control holds a fast sender back. */
  @GrpcStreamCall(SERVICE)
  reportRunEvents(call: ServerDuplexStream<Buffer, Buffer>): Promise<void> {
    const method = METHODS.get('ReportRunEvents')!;
    return this.calls.serve(call, async (ended) => {
      // The stream must outlive the loop, to carry the status.
      const batches = call.iterator({ destroyOnReturn: false }) as AsyncIterator<Buffer>;
      for (;;) {
        const batch = await unlessEnded(ended, batches.next());
        if (batch.done) return void call.end();
        await send(call, method.write(await this.invoke(method, method.read(batch.value), call)), ended);
      }
    });
  }

  @GrpcMethod(SERVICE)
  watchProcessRuns(
    bytes: Buffer,
    _metadata: Metadata,
    call: ServerWritableStream<Buffer, Buffer>,
  ): Promise<Observable<never>> {
    const method = METHODS.get('WatchProcessRuns')!;
    // It writes to the call itself: Nest would queue an observable's messages for a client that does not read.
    return this.calls.serve(call, async (ended) => {
      const request = method.read(bytes);
      // The first answer does not wait, so that the client has a position from the start.
      for (let next: JsonObject = { timeoutSeconds: 0 }; !call.cancelled;) {
        const answer = (await unlessEnded(ended, this.invoke(method, { ...request, ...next }, call))) as WatchAnswer;
        await send(call, method.write(answer), ended);
        next = { position: answer.position };
      }
      return EMPTY;
    });
  }

  private unary(name: string, request: Buffer, call: Call): Promise<Buffer> {
    const method = METHODS.get(name)!;
    return this.calls.serve(call, async () => method.write(await this.invoke(method, method.read(request), call)));
  }

  private async invoke({ operation: name }: Method, request: JsonObject, call: Call): Promise<unknown> {
    const { registry } = this.instance;
    const args = argumentsOf(
      registry.operations.find((operation) => operation.name === name)!,
      request,
    );
    const { status, body } = await registry.invoke(
      await this.gate.charged(call.metadata, 'write' in call),
      name,
      args,
      'grpc',
    );
    if (body.error) throw Refusal.from({ status, ...body.error });
    return body.response;
  }
}
