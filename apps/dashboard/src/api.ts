import { Refusal } from '#operations/refusal';
import type { Outcome } from '#operations/toolbox';

const CSRF = `runlens-csrf ${location.pathname}`;
export const SIGNED_OUT = 'runlens-signed-out';

export interface Request {
  /** Under /api/v2. Build it with `at`, so that what a user wrote stays one part of it. */
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  /** With one, the method is POST. */
  body?: unknown;
  method?: 'DELETE' | 'POST';
  signal?: AbortSignal;
}

/** A tagged template that encodes its values: at`/process-runs/${uuid}/log`. */
export function at(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** Anything but success is thrown as a Refusal. */
async function send({ path, query = {}, body, method, signal }: Request): Promise<Response> {
  const given = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
  const response = await fetch(`api/v2${path}${given.length > 0 ? `?${new URLSearchParams(given)}` : ''}`, {
    method: method ?? (body === undefined ? 'GET' : 'POST'),
    headers: {
      'runlens-csrf': localStorage.getItem(CSRF) ?? 'none',
      ...(body !== undefined && { 'content-type': 'application/json' }),
    },
    body: JSON.stringify(body),
    signal,
  }).catch((error: unknown) => {
    signal?.throwIfAborted();
    throw new Refusal(503, 'UNREACHABLE', 'The server cannot be reached.', 'Check that runlens serve is running.', {
      cause: error,
    });
  });
  if (response.ok) return response;
  if (response.status === 401 && path !== '/session') dispatchEvent(new Event(SIGNED_OUT));
  const { error } = (await response.json().catch(() => ({}))) as Partial<Outcome['body']>;
  const problem = { code: 'BAD_ANSWER', message: `The server answered HTTP ${response.status}.`, hint: 'Try again.' };
  throw Refusal.from({ status: response.status, ...problem, ...error });
}

export async function rest<Answer>(request: Request): Promise<Answer> {
  return ((await (await send(request)).json()) as Outcome['body']).response as Answer;
}

/** Saves an answer that is a file. A plain link could not send the header that a session needs. */
export async function download(request: Request, name: string): Promise<void> {
  const href = URL.createObjectURL(await (await send(request)).blob());
  Object.assign(document.createElement('a'), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

// All tabs share one sign-in. A tab that stayed would show one user's answers and act as the next.
addEventListener('storage', ({ key }) => key === CSRF && location.reload());

export const hasSession = (): boolean => localStorage.getItem(CSRF) !== null;

export async function signIn(body: { token: string } | { code: string }): Promise<void> {
  localStorage.setItem(CSRF, (await rest<{ csrf: string }>({ path: '/session', body })).csrf);
}

export async function signOut(): Promise<void> {
  localStorage.removeItem(CSRF);
  // Without its secret the cookie is of no use, so this signs out even where the server cannot be reached.
  await Promise.allSettled([rest({ path: '/session', method: 'DELETE' })]);
  dispatchEvent(new Event(SIGNED_OUT));
}
