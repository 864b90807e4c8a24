import type { Definitions, Draft } from './catalog.js';
import type { Defined } from './definitions.js';

/**
 * Rights go by a user's `teams`, and a team may list its `members` in a file of its own. This brings the users in line
 * with the teams among the linked items. It gives each user that it had to add to the draft, with the team's index.
 */
export function followMembers(items: Defined[], before: Definitions, draft: Draft): Map<Defined<'User'>, number> {
  const written = new Map(items.flatMap((item) => (item.kind === 'User' ? [[item.slug, item] as const] : [])));
  for (const { slug, members = [] } of written.size > 0 ? draft.of('Team').sorted() : []) {
    for (const user of members.flatMap((member) => written.get(member) ?? [])) {
      if (!user.teams?.includes(slug)) user.teams = [...(user.teams ?? []), slug];
    }
  }
  const added = new Map<Defined<'User'>, number>();
  items.forEach((team, i) => {
    if (team.kind !== 'Team') return;
    const members = new Set(team.members);
    for (const slug of new Set([...members, ...(before.of('Team').withKey(team.slug)?.members ?? [])])) {
      const user = draft.of('User').withKey(slug)!;
      const { teams = [] } = user;
      if (written.has(slug) || teams.includes(team.slug) === members.has(slug)) continue;
      const changed = { teams: members.has(slug) ? [...teams, team.slug] : teams.filter((own) => own !== team.slug) };
      added.delete(user);
      added.set(draft.define<'User'>(Object.assign({}, user, changed)), i);
    }
  });
  return added;
}
