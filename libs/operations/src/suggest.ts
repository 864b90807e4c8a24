import { distance } from 'fastest-levenshtein';

const LISTED_NAMES = 24;

/** A hint for a name that is not among `valid`: the nearest ones, or else some of them. */
export function suggest(name: string, valid: Iterable<string>): string {
  const wanted = name.slice(0, 100).toLowerCase();
  const names = [...new Set(valid)];
  const near = names
    .map((candidate) => ({ candidate, edits: editsTo(wanted, candidate.toLowerCase()) }))
    .filter(({ edits }) => edits <= Math.max(2, wanted.length / 3))
    .toSorted((a, b) => a.edits - b.edits || (a.candidate < b.candidate ? -1 : 1))
    .filter(({ edits }, rank, all) => rank < 3 && edits <= all[0]!.edits + 1);
  if (near.length > 0) return `Did you mean ${near.map(({ candidate }) => candidate).join(' or ')}?`;
  if (names.length === 0) return 'There is none to choose from.';
  const more = names.length > LISTED_NAMES ? ', …' : '.';
  return `Choose from: ${names.toSorted().slice(0, LISTED_NAMES).join(', ')}${more}`;
}

function editsTo(wanted: string, candidate: string): number {
  const edits = distance(wanted, candidate);
  return wanted.length > 2 && candidate.includes(wanted) ? Math.min(edits, 2) : edits;
}
