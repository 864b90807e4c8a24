const POSTGRES = /^postgres(?:ql)?:\/\//i;
export const ESDB = /^esdb(?:\+discover)?:\/\//i;

export function isLogAddress(url: string): boolean {
  return POSTGRES.test(url) || ESDB.test(url);
}

/** The address without its user, password and options, for messages. */
export function shownAddress(url: string): string {
  return url.replace(/\/\/.*@/s, '//').replace(/[?#].*/s, '');
}
