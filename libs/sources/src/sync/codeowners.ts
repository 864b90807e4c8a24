import { ifPresent } from './api.js';

const WHOLE = new Set(['*', '**', '/*', '/**', '/', '**/*', '/**/*']);

/**
 * The team that a CODEOWNERS file gives the whole repository: the first of the last rule for every file, or else the
 * only team that it names. A team is written `@org/team`, which a person is not.
 */
export function teamIn(text: string): string | undefined {
  const teamsOf = (owners: string): string[] =>
    [...owners.matchAll(/(?:^|\s)@(?:[\w.-]+\/)+([\w.-]+)/g)].map((match) => match[1]!.toLowerCase());
  const named = new Set<string>();
  let ofSection: string[] = [];
  let ofWhole: string | undefined;
  for (const line of text.split('\n').map((own) => own.replace(/(?:^|\s)#.*/, '').trim())) {
    const teams = teamsOf(line);
    for (const team of teams) named.add(team);
    // In GitLab, a section's heading names the owners of those of its rules that name none.
    if (/^\^?\[/.test(line)) ofSection = teams;
    else if (WHOLE.has(line.split(/\s/)[0]!)) ofWhole = (line.includes('@') ? teams : ofSection)[0];
  }
  return ofWhole ?? (named.size === 1 ? [...named][0] : undefined);
}

/** A service reads only the first of these files that exists. */
export async function ownerByFile(
  places: string[],
  read: (place: string) => Promise<string>,
): Promise<string | undefined> {
  for (const place of places) {
    const text = await ifPresent(read(place));
    if (text !== undefined) return teamIn(text);
  }
  return undefined;
}

/** The name with the highest rank, if no other has it too. */
export function soleHighest(ranked: [name: string | undefined, rank: number][]): string | undefined {
  const [first, second] = ranked.toSorted((a, b) => b[1] - a[1]);
  return first && first[1] > (second?.[1] ?? 0) ? first[0] : undefined;
}
