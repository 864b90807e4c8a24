import type { Definitions } from '#catalog/catalog';
import type { Action, Approval, Process } from '#catalog/process-definitions';
import { planVersionOf } from '#runs/engine-events';
import { graphOf, withBody } from './graph.js';
import type { Graph, Node } from './graph.js';

/** A process with its actions, as they stood when a run started. */
export interface Pinned {
  process: Process;
  actions: Action[];
}

export interface Plan extends Pinned, Graph {
  version: string;
}

export function planOf({ process, actions }: Pinned): Plan {
  const version = planVersionOf(process, actions);
  return { process, actions, version, ...graphOf(process.elements ?? []) };
}

export function pin(process: Process, all: Definitions): Pinned {
  const slugs = new Set(process.elements?.flatMap(({ action }) => action ?? []));
  return { process, actions: [...slugs].map((slug) => all.of('Action').resolve(slug)) };
}

export function actionOf(plan: Plan, { element }: Node): Action | undefined {
  return plan.actions.find(({ slug }) => slug === element.action);
}

export function approvalOf(plan: Plan, node: Node): Approval | undefined {
  return node.element.approval ?? actionOf(plan, node)?.approval;
}

export function statusAllowed(allowed: string[] | undefined, status: string | undefined): boolean {
  return !allowed?.length || allowed.some((one) => one.toLowerCase() === status?.toLowerCase());
}

/** The elements that a start may come to. Skipping a loop skips all that it holds. */
export function nodesLeft(plan: Plan, skipped: readonly string[]): Node[] {
  const left = new Set(skipped.flatMap((id) => withBody(plan.nodes.get(id)!)));
  return [...plan.nodes.values()].filter((node) => !left.has(node));
}

export function tasksOf(plan: Plan, skipped: readonly string[] = []): { node: Node; action: Action }[] {
  return nodesLeft(plan, skipped).flatMap((node) => {
    const action = actionOf(plan, node);
    return action ? [{ node, action }] : [];
  });
}

/** Skipping a task that needs approval would be a way around the approval, so that takes a word in the definition. */
export function isSkippable(plan: Plan, node: Node): boolean {
  return node.element.skippable ?? (node.element.type === 'task' && !approvalOf(plan, node));
}
