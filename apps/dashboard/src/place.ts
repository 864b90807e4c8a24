import { useMemo, useSyncExternalStore } from 'react';

export type Params = Record<string, string | number | readonly string[] | null | undefined>;

/** Where the page is: all of it is in the address after the #, so that any view can be sent to someone. */
export interface Place {
  parts: string[];
  params: URLSearchParams;
}

function subscribe(tell: () => void): () => void {
  addEventListener('hashchange', tell);
  return () => removeEventListener('hashchange', tell);
}

function placeOf(hash: string): Place {
  const [, path = '', query] = /^#?([^?]*)\??(.*)/.exec(hash)!;
  const decoded = (part: string): string => new URLSearchParams(`=${part.replaceAll('+', '%2B')}`).get('')!;
  return { parts: path.split('/').filter(Boolean).map(decoded), params: new URLSearchParams(query) };
}

export function usePlace(): Place {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  return useMemo(() => placeOf(hash), [hash]);
}

function linkWith(parts: readonly string[], kept: URLSearchParams, changes: Params): string {
  for (const [name, value] of Object.entries(changes)) {
    kept.delete(name);
    for (const one of [value ?? []].flat()) if (one !== '') kept.append(name, String(one));
  }
  return `#/${parts.map(encodeURIComponent).join('/')}${kept.size > 0 ? `?${kept}` : ''}`;
}

/** The address of another view. The time zone goes along. */
export function linkTo(parts: readonly string[], params: Params = {}): string {
  return linkWith(parts, new URLSearchParams(), { tz: placeOf(location.hash).params.get('tz'), ...params });
}

/** The address of this view with some parameters changed. Null or nothing removes one. */
export function linkHere(changes: Params): string {
  const { parts, params } = placeOf(location.hash);
  return linkWith(parts, params, changes);
}

/** With `replace`, Back does not return to the view before. */
export function go(link: string, replace = false): void {
  if (replace) location.replace(link);
  else location.hash = link;
}

/** An IANA name: the address's `tz`, or the browser's. */
export function useZone(): string {
  return usePlace().params.get('tz') || new Intl.DateTimeFormat().resolvedOptions().timeZone;
}
