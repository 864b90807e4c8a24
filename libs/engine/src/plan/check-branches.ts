import { InputFault } from '#operations/parse-input';
import { quote } from '#operations/refusal';
import { withBody } from './graph.js';
import type { Node } from './graph.js';
import { actionOf } from './plan.js';
import type { Plan } from './plan.js';

/** For each exclusive gateway, the branches of which one must have been taken for a node to run. */
type Choices = Map<Node, Set<string>>;

interface Facts {
  choices: Choices;
  /** Stands for the node in `settled`. */
  bit: bigint;
  /** The nodes that cannot still be running when it starts. */
  settled: bigint;
}

function choicesOnEdge(from: Node, to: Node, { choices }: Facts): Choices {
  if (from.element.type !== 'exclusive') return choices;
  // The elements of a gateway's own `next` start together.
  const { cases = [], next = [] } = from.element;
  const branches = [
    ...(cases.some((branch) => branch.next === to.id) ? [to.id] : []),
    ...(next.includes(to.id) ? [''] : []),
  ];
  return new Map([[from, new Set(branches)], ...choices]);
}

function ofAny([first = new Map(), ...rest]: Choices[]): Choices {
  if (rest.length === 0) return first;
  const shared = [...first].filter(([gateway]) => rest.every((other) => other.has(gateway)));
  return new Map(
    shared.map(([gateway, own]) => [gateway, new Set([...own, ...rest.flatMap((other) => [...other.get(gateway)!])])]),
  );
}

function ofAll(all: Choices[]): Choices {
  const choices: Choices = new Map();
  for (const [gateway, branches] of all.flatMap((one) => [...one])) {
    choices.set(gateway, new Set([...branches].filter((branch) => choices.get(gateway)?.has(branch) ?? true)));
  }
  return choices;
}

/** Whether no run makes both sets of choices. The nearest gateways come first, and tell most often. */
function exclude(a: Choices, b: Choices): boolean {
  const [fewer, more] = a.size < b.size ? [a, b] : [b, a];
  for (const [gateway, own] of fewer) {
    const other = more.get(gateway);
    if (other && ![...own].some((branch) => other.has(branch))) return true;
  }
  return false;
}

/** A join on any has waited only for what lies behind every edge that can be taken along with it. */
function settledAt(node: Node, edges: Choices[], facts: Map<Node, Facts>): bigint {
  const behind = node.before.map((from) => facts.get(from)!.bit | facts.get(from)!.settled);
  let settled = behind.reduce((all, bits) => all | bits, 0n);
  if (node.element.join !== 'any') return settled;
  for (const { bit, choices } of facts.values()) {
    if (settled & bit && edges.some((edge, i) => !(behind[i]! & bit) && !exclude(edge, choices))) settled ^= bit;
  }
  return settled;
}

function factsOf(scope: Node[]): Map<Node, Facts> {
  const facts = new Map<Node, Facts>();
  for (const node of scope) {
    const edges = node.before.map((from) => choicesOnEdge(from, node, facts.get(from)!));
    const choices = node.element.join === 'all' ? ofAll(edges) : ofAny(edges);
    const [gateway] = [...choices].find(([, branches]) => branches.size === 0) ?? [];
    if (gateway) {
      const message = `The join ${node.id} waits for all its branches, but ${gateway.id} takes only one of them.`;
      throw new InputFault(
        [...node.path, 'join'],
        message,
        'Let the alternatives meet in one element before the join, or use join: any.',
      );
    }
    facts.set(node, { choices, bit: 1n << BigInt(facts.size), settled: settledAt(node, edges, facts) });
  }
  return facts;
}

/** Refuses a join that can never complete, and two tasks that may change one target at the same time. */
export function checkBranches(plan: Plan, scope: Node[]): void {
  const facts = factsOf(scope);
  const changers = new Map<string, { node: Node; task: Node }[]>();
  for (const node of scope) {
    const own = facts.get(node)!;
    const alongside = (other: Node): boolean =>
      other !== node && !(own.settled & facts.get(other)!.bit) && !exclude(own.choices, facts.get(other)!.choices);
    for (const task of withBody(node)) {
      for (const target of task.element.mutates ?? actionOf(plan, task)?.mutates ?? []) {
        const earlier = changers.get(target.toLowerCase()) ?? [];
        const rival = earlier.find((other) => alongside(other.node));
        if (rival) {
          const message = `${rival.task.id} and ${task.id} may run at the same time, and both mutate ${quote(target)}.`;
          throw new InputFault(task.path, message, 'Put one after the other.');
        }
        changers.set(target.toLowerCase(), [...earlier, { node, task }]);
      }
    }
    if (node.body.length > 0) checkBranches(plan, node.body);
  }
}
