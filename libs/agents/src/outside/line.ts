import { DEFAULT_RESPONSE_BYTES } from '#engine/actions/job';
import { sendRequest } from '#engine/actions/send-request';
import type { Call, Reply } from '#engine/actions/send-request';
import { shorten } from '#evidence/clean';
import { Redactor } from '#evidence/redactor';
import type { Caller } from '#operations/caller';
import { parseDuration } from '#operations/duration';
import { Refusal, messageOf } from '#operations/refusal';
import { VERSION } from '#operations/version';
import { credentialsFor, secretsOf, writeRefusal } from './service-access.js';
import type { OutsideServices, Service } from './service-access.js';

/** One call's way to a service, with its caller's credentials and one deadline. Making it checks the caller. */
export class Line {
  readonly redactor: Redactor;
  readonly maxBytes: number;
  readonly timeoutMs: number;
  private readonly credentials: Record<string, string>;
  private deadline: AbortSignal | undefined;

  constructor(
    readonly service: Service,
    private readonly writes: boolean,
    caller: Caller,
    { catalog, secrets }: OutsideServices,
  ) {
    const refusal = writes && writeRefusal(service, caller, catalog);
    if (refusal) throw refusal;
    this.credentials = credentialsFor(service, caller, secrets);
    this.redactor = new Redactor(secretsOf(service, caller.user, secrets));
    this.maxBytes = service.maxResponseBytes ?? DEFAULT_RESPONSE_BYTES;
    this.timeoutMs = parseDuration(service.timeout)!;
  }

  get signal(): AbortSignal {
    return (this.deadline ??= AbortSignal.timeout(this.timeoutMs));
  }

  /** No redirect is followed, since it could lead anywhere. */
  send(call: Pick<Call, 'method' | 'url' | 'headers' | 'body' | 'beforeSend'>): Promise<Reply> {
    const { credentials, maxBytes, signal, service } = this;
    const fixed = Object.entries(service.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value] as const);
    const headers = { 'user-agent': `runlens/${VERSION}`, ...call.headers, ...Object.fromEntries(fixed) };
    return sendRequest({ ...call, headers, credentials, maxBytes, maxRedirects: 0, signal });
  }

  /** The refusal for a call that got no usable answer. */
  failure(error: unknown, sent: boolean): Refusal {
    const { slug, timeout } = this.service;
    const late = this.signal.aborted;
    const cause = late ? `No answer came within ${timeout}` : shorten(this.redactor.text(messageOf(error)), 500);
    const message = `The request to ${slug} was ${sent ? 'sent, and failed' : 'not sent'}: ${cause.replace(/\.$/, '')}.`;
    const hint =
      sent && this.writes
        ? 'It may have taken effect. Check that before you send it again.'
        : "Nothing has changed. Send it again later, or have an admin check the service's definition.";
    return new Refusal(late ? 504 : 502, late ? 'EXTERNAL_TIMEOUT' : 'EXTERNAL_FAILED', message, hint, { sent });
  }
}
