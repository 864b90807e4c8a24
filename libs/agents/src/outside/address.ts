import { unescape } from 'node:querystring';
import { isObject } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { invalid, quote } from '#operations/refusal';

/** A service behind proxies may decode a path more than once. */
const DECODINGS = 4;
const OVERRIDE = /^[_. ]+method\b|method.?override|http.?method/i;
const PATH_HINT = "Give a path below the service's base address, such as /projects/7.";

/** Frameworks take such a header, parameter or field in place of the request's own method. */
export function overridesMethod(name: string): boolean {
  return OVERRIDE.test(name);
}

export function refuseOverrides(names: Iterable<string>): void {
  const name = [...names].find(overridesMethod);
  if (name !== undefined) throw invalid(`${quote(name)} could change the request's method.`, 'Leave it out.');
}

function faultOf(segment: string): string | undefined {
  for (let [form, round] = [segment, 0]; round <= DECODINGS; round++) {
    if (/[/\\]/.test(form)) return 'a backslash or an encoded slash';
    if (/\p{Cc}/u.test(form)) return 'a control character';
    // Some servers drop what follows a semicolon, and some drop blanks and dots at the end.
    if (/^ *\.[. ]*(?:[;?#]|$)/.test(form)) return 'a segment of dots';
    if (form.split(';').slice(1).some(overridesMethod)) return 'a parameter that could change the method';
    if (/%u[\da-f]{4}|%c[01]%/i.test(form)) return 'an escape that is not standard';
    const decoded = unescape(form).normalize('NFKC');
    if (decoded === form) return undefined;
    form = decoded;
  }
  return 'too many layers of encoding';
}

/** The address of a path below `base`. What any server could read as a way out of it is refused, never mended. */
export function addressOf(base: string, given: string, query: JsonObject = {}): string {
  if (/^\s*(?:[a-z][a-z\d+.-]*:|\/\/)/i.test(given)) throw invalid('The path is an address of its own.', PATH_HINT);
  if (given.includes('#')) throw invalid('The path has a fragment.', 'Leave it out, or write # as %23.');
  const [path = '', ...search] = given.split('?');
  const segments = path.replace(/^\//, '').split('/');
  const fault = segments.slice(0, -1).includes('') ? 'an empty segment' : segments.map(faultOf).find(Boolean);
  if (fault) throw invalid(`The path has ${fault}.`, PATH_HINT);

  const parameters = new URLSearchParams(search.join('?'));
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values ?? []].flat()) {
      if (isObject(value) || Array.isArray(value))
        throw invalid(
          `The query parameter ${quote(name)} is nested.`,
          'Give text, a number, true, false, or a list of them.',
        );
      parameters.append(name, typeof value === 'string' ? value : JSON.stringify(value));
    }
  }
  refuseOverrides(parameters.keys());
  const url = new URL(base);
  if (path !== '') url.pathname = `${url.pathname.replace(/\/$/, '')}/${segments.join('/')}`;
  url.search = parameters.toString();
  return url.href;
}
