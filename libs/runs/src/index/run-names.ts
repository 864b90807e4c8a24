import type { Statement } from 'better-sqlite3';

export function shortKeyOf(key: string): string {
  return key.slice(key.lastIndexOf('/') + 1).toLowerCase();
}

/** Rows of the runs whose UUID starts with the reference, or whose key is it or ends with it after a slash. */
export function namedAmong<Row extends { key: string }>(
  reference: string,
  withShortKey: Statement<[string], Row>,
  withUuidIn: Statement<[string, string], Row>,
): Row[] {
  const lower = reference.toLowerCase();
  const byKey = withShortKey.all(shortKeyOf(lower)).filter(({ key }) => `/${key.toLowerCase()}`.endsWith(`/${lower}`));
  const byUuid = /^[0-9a-f-]{6,36}$/.test(lower) ? withUuidIn.all(lower, `${lower}g`) : [];
  return [...byKey, ...byUuid];
}
