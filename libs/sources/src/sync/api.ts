import { setTimeout as sleep } from 'node:timers/promises';
import { shorten } from '#evidence/clean';
import { Redactor } from '#evidence/redactor';
import { objectAt, objectsAt } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { messageOf } from '#operations/refusal';
import { VERSION } from '#operations/version';
import { textAt } from '../fields.js';

const TRIES = 5;
const FIRST_RETRY_MS = 500;
const TIMEOUT_MS = 120_000;
/** What GitHub asks for when it limits a client and names no time. */
const DEFAULT_PAUSE_MS = 60_000;
const LONGEST_PAUSE_MS = 3_700_000;
const MAX_PAUSES = 10;
export const MAX_ANSWER_BYTES = 128 * 1024 * 1024;

/** The service gave no usable answer. `status` is 0 where it gave none at all. */
export class ServiceError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }

  /** What was asked for has expired, is gone, is too large, or is closed to this token. */
  get isAbsence(): boolean {
    return [403, 404, 410, 413].includes(this.status);
  }

  get isOutage(): boolean {
    return this.status === 0 || this.status >= 500;
  }
}

export interface ApiOptions {
  url: string;
  token: string | undefined;
  signal?: AbortSignal;
  /** Hears that a rate limit holds all requests back until that time. */
  onPause?(this: void, until: number): void;
}

/** Lets a list that has not changed since it was last gone through cost nothing against the rate limit. */
export interface Memo {
  known?: string;
  latest?: string;
}

interface Answer {
  status: number;
  headers: Headers;
  text: string;
}

/** How long the service wants no request, by its own clock. */
function pauseOf({ status, headers, text }: Answer): number {
  const header = (name: string): string | null => headers.get(`x-${name}`) ?? headers.get(name);
  const now = Date.parse(headers.get('date') ?? '') || Date.now();
  const refused = status === 403 || status === 429;
  const after = refused || status === 503 ? headers.get('retry-after') : null;
  if (after) return Math.max(1000, Number(after) * 1000 || Date.parse(after) - now || 0);
  if (header('ratelimit-remaining') === '0' && header('ratelimit-reset'))
    return Math.max(1000, Number(header('ratelimit-reset')) * 1000 - now || DEFAULT_PAUSE_MS);
  return status === 429 || (refused && /rate limit/i.test(text)) ? DEFAULT_PAUSE_MS : 0;
}

async function textOf({ body }: Response, url: URL): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
    if ((size += chunk.length) > MAX_ANSWER_BYTES)
      throw new ServiceError(413, `${url.pathname} is larger than ${MAX_ANSWER_BYTES / 2 ** 20} MB.`);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

/** The REST API of GitHub or GitLab, which page and limit alike. A redirect to another origin gets no token. */
export class Api {
  private pausedUntil = 0;

  constructor(private readonly options: ApiOptions) {}

  get hasToken(): boolean {
    return this.options.token !== undefined;
  }

  async object(path: string): Promise<JsonObject> {
    return objectAt(this.parse(await this.get(this.urlOf(path)), path));
  }

  async text(path: string, accept = '*/*'): Promise<string> {
    return (await this.get(this.urlOf(path), { accept })).text.replaceAll('\r\n', '\n');
  }

  /** The items of a list, a page at a time. `field` holds them where the answer is an object. */
  async *pages(path: string, field?: string, memo: Memo = {}): AsyncGenerator<JsonObject[]> {
    const seen = new Set<string>();
    let url: URL | undefined = this.urlOf(path);
    url.searchParams.set('per_page', '100');
    while (url && !seen.has(url.href)) {
      const first = seen.size === 0;
      seen.add(url.href);
      const answer: Answer = await this.get(url, first && memo.known ? { 'if-none-match': memo.known } : {});
      if (answer.status === 304) return;
      if (first) memo.latest = answer.headers.get('etag') ?? undefined;
      const value = this.parse(answer, path);
      const items = field ? objectAt(value)[field] : value;
      if (!Array.isArray(items)) throw new ServiceError(answer.status, `${url.pathname} answered with no list.`);
      yield objectsAt(items);
      url = this.nextOf(url, answer.headers);
    }
  }

  async list(path: string, field?: string): Promise<JsonObject[]> {
    const pages: JsonObject[][] = [];
    for await (const page of this.pages(path, field)) pages.push(page);
    return pages.flat();
  }

  private urlOf(path: string): URL {
    return new URL(this.options.url + path);
  }

  /** Behind a proxy a service links to another name of its own. The token goes to no name but the given one. */
  private nextOf(url: URL, headers: Headers): URL | undefined {
    const link = /<([^>]+)>;\s*rel="?next/.exec(headers.get('link') ?? '')?.[1];
    const page = headers.get('x-next-page');
    if (!link && !page) return undefined;
    const next = new URL(url);
    if (link) ({ pathname: next.pathname, search: next.search } = new URL(link, url));
    else next.searchParams.set('page', page!);
    return next;
  }

  private parse({ status, text }: Answer, path: string): unknown {
    try {
      return JSON.parse(text);
    } catch {
      throw new ServiceError(status, `${this.options.url}${path} gave no JSON. Is that the address of the API?`);
    }
  }

  private async get(url: URL, headers: Record<string, string> = {}): Promise<Answer> {
    const { signal, onPause } = this.options;
    for (let tries = 1, pauses = 0; ;) {
      if (this.pausedUntil > Date.now()) {
        onPause?.(this.pausedUntil);
        await sleep(this.pausedUntil - Date.now(), undefined, { signal });
      }
      const answer = await this.send(url, headers);
      const pause = Math.min(pauseOf(answer), LONGEST_PAUSE_MS);
      if (pause > 0) this.pausedUntil = Date.now() + pause;
      if (answer.status >= 200 && answer.status < 400) return answer;
      const limited = pause > 0 && [403, 429, 503].includes(answer.status);
      if (limited && ++pauses <= MAX_PAUSES) continue;
      if ((answer.status > 0 && answer.status < 500) || tries === TRIES) throw this.failure(url, answer, limited);
      await sleep(FIRST_RETRY_MS * 2 ** (tries++ - 1), undefined, { signal });
    }
  }

  private async send(url: URL, own: Record<string, string>): Promise<Answer> {
    const { token, signal } = this.options;
    const headers = { 'user-agent': `runlens/${VERSION}`, ...(token && { authorization: `Bearer ${token}` }), ...own };
    const cut = new AbortController();
    const abort = (): void => cut.abort(new Error(`No answer within ${TIMEOUT_MS / 1000} s`));
    const timer = setTimeout(abort, TIMEOUT_MS);
    signal?.throwIfAborted();
    signal?.addEventListener('abort', abort);
    try {
      const response = await fetch(url, { headers, signal: cut.signal });
      return { status: response.status, headers: response.headers, text: await textOf(response, url) };
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof ServiceError) throw error;
      const cause = (error as Error).cause as NodeJS.ErrnoException | undefined;
      return { status: 0, headers: new Headers(), text: cause?.message || cause?.code || messageOf(error) };
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
    }
  }

  private failure(url: URL, { status, text }: Answer, limited: boolean): ServiceError {
    const redactor = new Redactor(this.options.token ? [this.options.token] : []);
    const said = textAt(status === 0 ? text : /"(?:message|error)"\s*:\s*"([^"]{1,300})/.exec(text)?.[1]);
    const detail = said ? `: ${shorten(redactor.text(said), 200).replace(/\.$/, '')}` : '';
    const what = status === 0 ? `${url.origin} cannot be reached` : `${url.pathname} answered HTTP ${status}`;
    return new ServiceError(limited ? 429 : status, `${what}${detail}.`);
  }
}

/** The answer, or undefined where the service fails in a way that `passes`. */
async function unless<Value>(
  asking: Promise<Value>,
  passes: (error: ServiceError) => boolean,
): Promise<Value | undefined> {
  try {
    return await asking;
  } catch (error) {
    if (error instanceof ServiceError && passes(error)) return undefined;
    throw error;
  }
}

/** The answer, or undefined where what was asked for is not to be had. */
export function ifPresent<Value>(asking: Promise<Value>): Promise<Value | undefined> {
  return unless(asking, ({ isAbsence }) => isAbsence);
}

/** The answer, or undefined where there is no such thing. A refusal does not show that. */
export function ifFound<Value>(asking: Promise<Value>): Promise<Value | undefined> {
  return unless(asking, ({ status }) => status === 404 || status === 410);
}

/** A part that a run is worth storing without. Where asking again may yet bring it, the error joins `faults`. */
export function partOfRun<Value>(asking: Promise<Value>, faults: ServiceError[]): Promise<Value | undefined> {
  return unless(asking, (error) => {
    const mayPass = error.status === 403 || error.isOutage;
    if (mayPass) faults.push(error);
    return mayPass || error.isAbsence;
  });
}
