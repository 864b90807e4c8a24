const POSTGRES = /^postgres(?:ql)?:\/\//i;
export const ESDB = /^esdb(?:\+discover)?:\/\//i;

export function isLogAddress(url: string): boolean {
  return POSTGRES.test(url) || ESDB.test(url);
}

/** The address without its user, password and options, for messages. */
export function shownAddress(url: string): string {
  // It cannot be told whether the @ ends a password or is within an option.
  if (/[?#].*@/s.test(url)) return url.replace(/\/\/.*/s, '//…');
  return url.replace(/\/\/.*@/s, '//').replace(/[?#].*/s, '');
}
