import { InputFault } from '#operations/parse-input';
import { writesOf } from './check-reads.js';
import { withBody } from './graph.js';
import type { Node } from './graph.js';

const overlap = (a: string, b: string): boolean => `${a}.`.startsWith(`${b}.`) || `${b}.`.startsWith(`${a}.`);

export function checkRepair(node: Node): void {
  if (!node.element.repair) return;
  const { findings, to } = node.element.repair;
  const writes = withBody(node)
    .slice(1)
    .flatMap(({ element }) => writesOf(element));
  const reviews = writes.filter(({ path }) => overlap(path, findings));
  const at = ['repair', 'findings'];
  if (reviews.length === 0)
    throw new InputFault(at, `Nothing in the loop writes store.${findings}.`, "Store the review's findings there.");
  if (reviews.some(({ secret }) => secret))
    throw new InputFault(at, "Findings are shown in the step's message, so they cannot be secret.", 'Remove secret.');
  if (overlap(findings, to) || writes.some(({ path }) => overlap(path, to)))
    throw new InputFault(['repair', 'to'], `Only the loop itself may write store.${to}.`, 'Choose a path of its own.');
}
