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
  /** The nodes that cannot still be running when it starts. */
  settled: Set<Node>;
}

function choicesOnEdge(from: Node, to: Node, { choices }: Facts): Choices {
  if (from.element.type !== 'exclusive') return choices;
  // The elements of a gateway's own `next` start together.
  const { cases = [], next = [] } = from.element;
  const branches = [
    ...(cases.some((branch) => branch.next === to.id) ? [to.id] : []),
    ...(next.includes(to.id) ? [''] : []),
  ];
  return new Map([...choices, [from, new Set(branches)]]);
}

function ofAny([first, ...rest]: Choices[]): Choices {
  const shared = [...(first ?? [])].filter(([gateway]) => rest.every((other) => other.has(gateway)));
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

function impossibleAt(choices: Choices): Node | undefined {
  return [...choices].find(([, branches]) => branches.size === 0)?.[0];
}

function factsOf(scope: Node[]): Map<Node, Facts> {
  const facts = new Map<Node, Facts>();
  for (const node of scope) {
    const edges = node.before.map((from) => choicesOnEdge(from, node, facts.get(from)!));
    const choices = node.element.join === 'all' ? ofAll(edges) : ofAny(edges);
    const gateway = impossibleAt(choices);
    if (gateway) {
      const message = `The join ${node.id} waits for all its branches, but ${gateway.id} takes only one of them.`;
      throw new InputFault(
        [...node.path, 'join'],
        message,
        'Let the alternatives meet in one element before the join, or use join: any.',
      );
    }
    const byEdge = node.before.map((from) => new Set([from, ...facts.get(from)!.settled]));
    const settled = byEdge
      .flatMap((set) => [...set])
      .filter((other) => node.element.join !== 'any' || byEdge.every((set) => set.has(other)));
    facts.set(node, { choices, settled: new Set(settled) });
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
      other !== node && !own.settled.has(other) && !impossibleAt(ofAll([own.choices, facts.get(other)!.choices]));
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
