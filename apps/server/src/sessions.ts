import { randomBytes, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { parse, serialize } from 'cookie';
import type { Instance } from '#instance/instance';
import type { Caller } from '#operations/caller';
import { Refusal } from '#operations/refusal';

export const CSRF_HEADER = 'runlens-csrf';
const SESSION_MS = 12 * 3_600_000;
const LINK_MS = 15 * 60_000;

const newSecret = (): string => randomBytes(24).toString('base64url');

function signedOut(message: string): Refusal {
  return new Refusal(
    401,
    'UNAUTHENTICATED',
    message,
    'Sign in with a token. An admin makes one with: runlens token create --user NAME',
  );
}

/**
 * A browser's sign-in. Its cookie names a token, and counts only beside a second secret that the page keeps and sends
 * as a header. Another site cannot send that, nor can another port of this host, which gets the cookie too.
 */
export class Sessions {
  private readonly name: string;
  private link: { code: string; token: string; until: number } | undefined;

  constructor(
    private readonly instance: Instance,
    private readonly secure: boolean,
  ) {
    this.name = `runlens-${instance.services.storeId.slice(0, 8)}`;
  }

  /** A code that signs in once, as the token with this id. */
  offer(token: string): string {
    this.link = { code: newSecret(), token, until: this.instance.services.now() + LINK_MS };
    return this.link.code;
  }

  /** Gives the cookie to set, and the secret for the page. */
  open(given: { token?: unknown; code?: unknown }): { cookie: string; csrf: string } {
    const { access, services } = this.instance;
    const token =
      typeof given.code === 'string'
        ? this.redeem(given.code)
        : access.admit(typeof given.token === 'string' ? given.token.trim() : undefined).token!;
    const [csrf, claim] = [newSecret(), `${token}.${services.now() + SESSION_MS}`];
    return { cookie: this.cookie(`${claim}.${this.proofOf(claim, csrf)}`, SESSION_MS), csrf };
  }

  get closingCookie(): string {
    return this.cookie('', 0);
  }

  callerOf(headers: IncomingHttpHeaders): Caller {
    const { access, services } = this.instance;
    const [token = '', until, proof = ''] = parse(headers.cookie ?? '')[this.name]?.split('.') ?? [];
    if (!isSame(proof, this.proofOf(`${token}.${until}`, String(headers[CSRF_HEADER]))))
      throw signedOut('You are not signed in.');
    if (Number(until) <= services.now()) throw signedOut('Your sign-in has expired.');
    const caller = access.callerFrom({ user: '', token });
    access.charge(caller, 1);
    return caller;
  }

  private redeem(code: string): string {
    const { link } = this;
    if (!link || !isSame(code, link.code) || link.until <= this.instance.services.now())
      throw signedOut('This sign-in link has been used, or has expired.');
    this.link = undefined;
    return link.token;
  }

  private proofOf(claim: string, csrf: string): string {
    return this.instance.services.sealer.digest(`session ${claim} ${csrf}`);
  }

  private cookie(value: string, lifeMs: number): string {
    return serialize(this.name, value, {
      httpOnly: true,
      sameSite: 'strict',
      secure: this.secure,
      path: '/',
      maxAge: lifeMs / 1000,
    });
  }
}

function isSame(given: string, expected: string): boolean {
  const [a, b] = [Buffer.from(given), Buffer.from(expected)];
  return a.length === b.length && timingSafeEqual(a, b);
}
