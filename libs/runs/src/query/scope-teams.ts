import { Dictionary } from '../index/dictionary.js';
import type { Sight } from '../visibility.js';

/** The present team of each scope. */
export interface ScopeTeams {
  teams: Dictionary;
  /** By scope code; 0 where there is no team. */
  codes: Uint32Array;
}

// Reading a field of 100,000 entities takes longer than a scan of their runs.
const known = new WeakMap<Sight['entities'], ScopeTeams>();

export function teamsIn({ entities }: Sight): ScopeTeams {
  if (!known.has(entities)) {
    const [teams, codes] = [new Dictionary(), new Uint32Array(entities.length)];
    for (let scope = 0; scope < codes.length; scope++) codes[scope] = teams.add(entities[scope]?.team);
    known.set(entities, { teams, codes });
  }
  return known.get(entities)!;
}

/** A byte for each scope: 1 if it is of one of these teams, or with null, of none. */
export function scopesOf(wanted: Iterable<string> | null, sight: Sight): Uint8Array {
  const { teams, codes } = teamsIn(sight);
  const byTeam = wanted ? teams.maskOf(wanted) : new Uint8Array(teams.size).fill(1, 0, 1);
  const allowed = new Uint8Array(codes.length);
  for (let scope = 1; scope < allowed.length; scope++) allowed[scope] = byTeam[codes[scope]!]!;
  return allowed;
}
