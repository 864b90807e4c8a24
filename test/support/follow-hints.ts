const isObject = (value: unknown) => typeof value === 'object' && value !== null && !Array.isArray(value);

/** Merges as hints mean it: objects key by key, and null removes. */
export function merged(target: any, patch: any): any {
  if (!isObject(patch)) return patch;
  const all = { ...(isObject(target) && target) };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete all[key];
    else all[key] = merged(all[key], value);
  }
  return all;
}

/** The JSON that a hint ends with, if it says to merge any. */
export function patchIn(hint: string): any {
  const [, patch] = /Merge into (?:body|the arguments): (\{.*)$/s.exec(hint) ?? [];
  return patch && JSON.parse(patch);
}

/** The call that a hint spells out, if it does. */
export function callIn(hint: string): { tool: string; arguments: any } | undefined {
  const [, tool, args] = /call (\w+) with (\{.*\})/i.exec(hint) ?? [];
  return tool === undefined ? undefined : { tool, arguments: JSON.parse(args!) };
}

const REAL = {
  '<text>': 'words',
  '<number>': 1,
  '<true or false>': false,
  '<date>': '2030-01-31',
  '<url>': 'http://127.0.0.1/',
  '<value>': 'words',
  '<secret>': 'open-sesame',
};

/** Puts real values in place of a hint's placeholders. */
export function filled(patch: unknown, own: Record<string, unknown> = {}): any {
  const values = new Map(Object.entries({ ...REAL, ...own }));
  return JSON.parse(JSON.stringify(patch), (_, value) => values.get(value) ?? value);
}
