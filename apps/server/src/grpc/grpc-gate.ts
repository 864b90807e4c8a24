import { ServerInterceptingCall } from '@grpc/grpc-js';
import type { Metadata, ServerInterceptor } from '@grpc/grpc-js';
import type { Instance } from '#instance/instance';
import { refusalFor } from '#instance/storage-refusal';
import type { Caller } from '#operations/caller';
import { admitBearer } from '../gate.js';
import { PACKAGE } from './proto.js';
import { statusOf } from './status.js';

/** Decides whether a call may come in, before its messages are read. Health and reflection need no token. */
export class GrpcGate {
  private readonly admitted = new WeakMap<Metadata, { caller: Caller; calls: number }>();

  constructor(private readonly instance: Instance) {}

  readonly interceptor: ServerInterceptor = ({ path }, call) =>
    new ServerInterceptingCall(call, {
      start: (start) =>
        start({
          onReceiveMetadata: (metadata, next) => {
            if (!path.startsWith(`/${PACKAGE}.`)) return next(metadata);
            return void this.admit(metadata).then(
              () => next(metadata),
              (error: unknown) => call.sendStatus(statusOf(refusalFor(error))),
            );
          },
        }),
    });

  /** The caller as things stand now. It throws if the token has ended. */
  callerOf(metadata: Metadata): Caller {
    return this.admitted.get(metadata)!.caller.again();
  }

  /** The same, for one more operation. Each counts against the rate limit; the first was counted on coming in. */
  async charged(metadata: Metadata, isStream: boolean): Promise<Caller> {
    if (isStream) await this.instance.level()?.catch((error: unknown) => Promise.reject(refusalFor(error)));
    const caller = this.callerOf(metadata);
    if (this.admitted.get(metadata)!.calls++ > 0) this.instance.access.charge(caller, 1);
    return caller;
  }

  private async admit(metadata: Metadata): Promise<void> {
    await this.instance.level();
    this.admitted.set(metadata, { caller: admitBearer(this.instance.access, metadata.getMap()), calls: 0 });
  }
}
