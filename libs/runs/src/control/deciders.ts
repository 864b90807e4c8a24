import { Refusal } from '#operations/refusal';
import type { Approvers } from '../engine-events.js';

export interface Person {
  user: string;
  teams: readonly string[];
}

/** Why this person may not answer an approval or a decision, if they may not. */
export function refusalToDecide(
  { users = [], teams = [], except = [] }: Approvers,
  approvedBy: readonly string[],
  { user, teams: own }: Person,
): Refusal | undefined {
  const named = [...users, ...teams.map((team) => `the team ${team}`)];
  const hint = `Ask someone else${named.length > 0 ? `, from: ${named.join(', ')}` : ' who may control this run'}.`;
  if (except.includes(user))
    return new Refusal(403, 'FORBIDDEN', `${user} started this run, and so cannot approve it.`, hint);
  if (named.length > 0 && !users.includes(user) && !own.some((team) => teams.includes(team))) {
    return new Refusal(403, 'FORBIDDEN', `${user} is not among those who decide this step.`, hint);
  }
  return approvedBy.includes(user)
    ? new Refusal(409, 'ALREADY_DECIDED', `${user} has already approved this step.`, hint)
    : undefined;
}
