import type { Definitions } from '#catalog/catalog';
import { ADMIN } from '#catalog/definitions';
import { refusalToDecide } from '#runs/control/deciders';
import { approvalOf, tasksOf } from '../plan/plan.js';
import type { Plan } from '../plan/plan.js';

const LISTED_TASKS = 5;

/**
 * Tells of approvals that too few people could give if this user started the run. They block nothing, because the run
 * may not come to them and a team may gain members. Other people's rights are not the caller's to learn, so only names
 * and teams count.
 */
export function approvalHints(plan: Plan, skipped: string[], initiator: string, catalog: Definitions): string[] {
  const approvals = tasksOf(plan, skipped).flatMap(({ node }) => {
    const approval = approvalOf(plan, node);
    return approval ? [{ id: node.id, approval }] : [];
  });
  if (approvals.length === 0) return [];
  const people = new Map<string, string[]>([[ADMIN, []]]);
  for (const { slug, teams = [] } of catalog.of('User').all()) people.set(slug, teams);
  const hints = approvals.flatMap(({ id, approval }) => {
    const { required, allowInitiator } = approval;
    const named = [...people].filter(([user, teams]) => !refusalToDecide(approval, [], { user, teams }));
    const left = named.filter(([user]) => allowInitiator || user !== initiator);
    if (left.length >= required) return [];
    const lack = left.length === 0 ? 'that nobody may give' : `of ${required} people that too few may give`;
    const advice =
      named.length >= required
        ? `${initiator} cannot approve a run that they start. Have someone else start it, or have an admin add approvers or set allowInitiator.`
        : 'Have an admin add approvers.';
    return [`The task ${id} would wait for an approval ${lack}. ${advice}`];
  });
  return hints.slice(0, LISTED_TASKS);
}
