import { maskPatterns } from '#evidence/secret-patterns';

export interface Provenance {
  origin: string | null;
  ref: string | null;
  license: string | null;
}

type Told = Partial<Record<keyof Provenance, string>>;

/** An address without its user, password and query, any of which may be a credential. */
export function withoutCredentials(origin: string): string {
  const [, scheme = '', rest = ''] = /^(.*?:\/\/)?(.*)$/s.exec(origin.trim())!;
  // A password may hold a slash, and then what stands before that slash is no host and port.
  const hasSlashInPassword = scheme !== '' && /^[^/:@[]*:(?!\d+\/)[^/@]*\//.test(rest);
  const bare = rest.replace(hasSlashInPassword ? /^.*@/s : scheme ? /^[^/]*@/ : /^[^/]+@(?=[^/]*[:/])/, '');
  return maskPatterns(scheme + (scheme ? bare.replace(/[?#].*/s, '') : bare));
}

/** The first source that knows a fact gives it. A ref counts only from a source that names no other origin. */
export function provenanceOf(...sources: Told[]): Provenance {
  const told = sources.map((source) => ({ ...source, origin: source.origin && withoutCredentials(source.origin) }));
  const first = told.findIndex((source) => source.origin);
  const origin = told[first]?.origin ?? null;
  const ref = told.find((source, i) => source.ref && (first < 0 || i <= first || source.origin === origin))?.ref;
  const license = told.find((source) => source.license)?.license;
  return { origin, ref: ref ? maskPatterns(ref) : null, license: license ? maskPatterns(license) : null };
}
