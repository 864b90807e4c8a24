import { withBody } from '../plan/graph.js';
import { tasksOf } from '../plan/plan.js';
import type { Plan } from '../plan/plan.js';

/** The tasks that a start may come to. Skipping a loop skips all that it holds. */
export function tasksLeft(plan: Plan, skipped: string[]): ReturnType<typeof tasksOf> {
  const left = new Set(skipped.flatMap((id) => withBody(plan.nodes.get(id)!)));
  return tasksOf(plan).filter(({ node }) => !left.has(node));
}
