import { ServerInterceptingCall } from '@grpc/grpc-js';
import type { Metadata, ServerInterceptor } from '@grpc/grpc-js';
import type { Access } from '#access/access';
import type { Caller } from '#operations/caller';
import { Refusal } from '#operations/refusal';
import { admitBearer } from '../gate.js';
import { PACKAGE } from './proto.js';
import { statusOf } from './status.js';

/** Decides whether a call may come in, before its messages are read. Health and reflection need no token. */
export class GrpcGate {
  private readonly admitted = new WeakMap<Metadata, { caller: Caller; calls: number }>();

  constructor(private readonly access: Access) {}

  readonly interceptor: ServerInterceptor = ({ path }, call) =>
    new ServerInterceptingCall(call, {
      start: (start) =>
        start({
          onReceiveMetadata: (metadata, next) => {
            try {
              if (path.startsWith(`/${PACKAGE}.`))
                this.admitted.set(metadata, { caller: admitBearer(this.access, metadata.getMap()), calls: 0 });
            } catch (error) {
              if (error instanceof Refusal) return call.sendStatus(statusOf(error));
              throw error;
            }
            return next(metadata);
          },
        }),
    });

  /** The caller as things stand now. It throws if the token has ended. */
  callerOf(metadata: Metadata): Caller {
    return this.admitted.get(metadata)!.caller.again();
  }

  /** The same, for one more operation. Each counts against the rate limit; the first was counted on coming in. */
  charged(metadata: Metadata): Caller {
    const caller = this.callerOf(metadata);
    if (this.admitted.get(metadata)!.calls++ > 0) this.access.charge(caller, 1);
    return caller;
  }
}
