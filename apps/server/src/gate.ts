import { isIP } from 'node:net';
import { hostname } from 'node:os';
import type { FastifyRequest } from 'fastify';
import type { Access } from '#access/access';
import type { Instance } from '#instance/instance';
import type { Caller } from '#operations/caller';
import { API_PREFIX } from '#operations/openapi';
import { Refusal, quote } from '#operations/refusal';
import { COLLECTIONS_HEADER } from '#operations/toolbox';
import { CSRF_HEADER } from './sessions.js';
import type { Sessions } from './sessions.js';

const HEALTH_ROUTES = new Set(['/healthz', '/readyz']);
const PAGE_ROUTES = ['/', '/assets/*'];
export const WEBHOOK_ROUTE = `${API_PREFIX}/sources/:source/webhook`;
export const SESSION_ROUTE = `${API_PREFIX}/session`;
/** They take another proof than a token in a header. */
const PROVING_ROUTES = new Set([WEBHOOK_ROUTE, SESSION_ROUTE]);
const OPEN_ROUTES = new Set([...PAGE_ROUTES, `${API_PREFIX}/openapi.json`, `${API_PREFIX}/definitions.schema.json`]);
const METRICS_ROUTE = '/metrics';
export const LOOPBACK = /^(?:localhost|127(?:\.\d+){3}|\[?::1\]?)$/;

/** The caller that HTTP headers, or gRPC metadata, stand for. */
export function admitBearer(access: Access, headers: Record<string, string | string[] | Buffer | undefined>): Caller {
  const { authorization = '', [COLLECTIONS_HEADER]: within } = headers;
  const token = /^Bearer +(\S+)$/i.exec(authorization.toString())?.[1];
  return access.admit(token, within?.toString().split(/\s*,\s*/));
}

/** Decides whether a request may come in, before its body is read. */
export class Gate {
  private readonly publicUrl: URL | undefined;
  private readonly exposed: boolean;
  private readonly admitted = new WeakMap<FastifyRequest, Caller>();

  constructor(
    private readonly instance: Instance,
    readonly sessions: Sessions,
    private readonly host: string,
    publicUrl: string | undefined,
    private readonly worksOnly = false,
  ) {
    this.publicUrl = publicUrl === undefined ? undefined : new URL(publicUrl);
    this.exposed = !LOOPBACK.test(host);
  }

  /** It waits only in a cluster. */
  admit(request: FastifyRequest): Promise<void> | void {
    const route = request.routeOptions.url ?? '';
    if (HEALTH_ROUTES.has(route)) return undefined;
    this.checkOrigin(request);
    if (this.worksOnly && route !== METRICS_ROUTE) {
      const message = 'This node is a worker, and serves only /healthz, /readyz and /metrics.';
      throw new Refusal(421, 'WORKER_NODE', message, 'Send the call to a node with the role api or all.');
    }
    if (OPEN_ROUTES.has(route)) return undefined;
    const identify = (): void => {
      if (PROVING_ROUTES.has(route)) return;
      const { headers } = request;
      const bySession = headers.authorization === undefined && CSRF_HEADER in headers;
      this.admitted.set(
        request,
        bySession ? this.sessions.callerOf(headers) : admitBearer(this.instance.access, headers),
      );
    };
    return this.instance.level()?.then(identify) ?? identify();
  }

  /** Asked again once the body is in, so that a slow upload cannot outlast a revocation. */
  callerOf(request: FastifyRequest, calls = 1): Caller {
    const caller = this.admitted.get(request)!.again();
    this.instance.access.charge(caller, calls - 1);
    return caller;
  }

  /** A page can point a name of its own at this address, but cannot choose the Host and Origin that browsers send. */
  private checkOrigin({ headers: { host = '', origin }, hostname: given }: FastifyRequest): void {
    const name = given.toLowerCase();
    const own =
      this.exposed &&
      (isIP(name.replace(/^\[|\]$/g, '')) > 0 || name === this.host || name === hostname().toLowerCase());
    const hint = 'Start the server with --public-url set to the address that clients use.';
    if (!own && !LOOPBACK.test(name) && name !== this.publicUrl?.hostname) {
      throw new Refusal(403, 'FOREIGN_HOST', `This server does not answer to the host ${quote(host)}.`, hint);
    }
    const direct = name !== this.publicUrl?.hostname && origin === `http://${host}`;
    if (origin !== undefined && !direct && origin !== this.publicUrl?.origin) {
      throw new Refusal(403, 'FOREIGN_ORIGIN', `Requests from the origin ${quote(origin)} are not allowed.`, hint);
    }
  }
}
