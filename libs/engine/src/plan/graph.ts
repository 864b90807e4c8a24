import type { Element } from '#catalog/process-definitions';
import { InputFault } from '#operations/parse-input';
import type { Path } from '#operations/parse-input';
import { quote } from '#operations/refusal';
import { suggest } from '#operations/suggest';

const MAX_LOOP_DEPTH = 8;

export interface Node {
  id: string;
  element: Element;
  /** Where it stands in the definition. */
  path: Path;
  /** The loop whose body it is in. */
  loop: Node | undefined;
  before: Node[];
  after: Node[];
  /** A loop's elements, each after all that lead to it. */
  body: Node[];
  /** The last node that every path to it passes through. For a join, that is where its branches part. */
  fork: Node | undefined;
  /** The nearest join that goes on without it, on whose branches it lies, and that every path from it leads to. */
  absorbedBy: Node | undefined;
  /** Whatever is chosen from here on, an error element is reached. */
  doomed: boolean;
}

export interface Graph {
  nodes: Map<string, Node>;
  /** The elements outside any loop, each after all that lead to it. */
  top: Node[];
}

/** Whether a failure on the way to this join leaves the run going. */
function absorbs({ element }: Node): boolean {
  return element.join === 'any' || element.on === 'ending';
}

function link(nodes: Map<string, Node>, id: string, path: Path): Node {
  const node = nodes.get(id);
  if (!node) throw new InputFault(path, `There is no element ${quote(id)}.`, suggest(id, nodes.keys()));
  return node;
}

function nodesOf(elements: Element[]): Map<string, Node> {
  const nodes = new Map<string, Node>();
  const taken = new Set<string>();
  elements.forEach((element, i) => {
    const { id } = element;
    if (taken.has(id.toLowerCase()))
      throw new InputFault(['elements', i, 'id'], `Two elements have the id ${id}.`, 'Rename one.');
    taken.add(id.toLowerCase());
    nodes.set(id, {
      id,
      element,
      path: ['elements', i],
      loop: undefined,
      before: [],
      after: [],
      body: [],
      fork: undefined,
      absorbedBy: undefined,
      doomed: false,
    });
  });
  for (const node of nodes.values()) {
    const { cases = [], next = [] } = node.element;
    const targets = [
      ...cases.map((branch, i) => link(nodes, branch.next, [...node.path, 'cases', i, 'next'])),
      ...next.map((id, i) => link(nodes, id, [...node.path, 'next', i])),
    ];
    node.after = [...new Set(targets)];
    for (const target of node.after) target.before.push(node);
  }
  return nodes;
}

/** Sets what follows from the paths through a scope, whose nodes each come after all that lead to them. */
function trace(scope: Node[]): void {
  const ranks = new Map(scope.map((node, i) => [node, i]));
  const precedes = (a: Node, b: Node): boolean => ranks.get(a)! < ranks.get(b)!;
  const sharedFork = (a: Node, b: Node): Node => {
    while (a !== b) [a, b] = precedes(a, b) ? [a, b.fork!] : [a.fork!, b];
    return a;
  };
  const sharedJoin = (a: Node | undefined, b: Node | undefined): Node | undefined => {
    while (a && b && a !== b) [a, b] = precedes(a, b) ? [a.absorbedBy, b] : [a, b.absorbedBy];
    return a && b;
  };
  for (const node of scope.slice(1)) node.fork = node.before.reduce(sharedFork);
  for (const node of scope.toReversed()) {
    const { element, after } = node;
    const joins = after.map((next) => (absorbs(next) ? next : next.absorbedBy));
    let join = joins.reduce(sharedJoin, joins[0]);
    while (join && !precedes(join.fork!, node)) join = join.absorbedBy;
    node.absorbedBy = join;
    node.doomed =
      element.type === 'exclusive'
        ? Boolean(element.next?.length) && after.every(({ doomed }) => doomed)
        : element.type === 'error' || after.some(({ doomed }) => doomed);
  }
}

/** The process as a graph. It throws an InputFault for an unknown id, a cycle, or an element that nothing leads to. */
export function graphOf(elements: Element[]): Graph {
  const nodes = nodesOf(elements);
  const placed = new Set<Node>();
  const trail: Node[] = [];

  function scopeFrom(start: Node, loop: Node | undefined, depth: number): Node[] {
    const order: Node[] = [];
    const visit = (node: Node): void => {
      const from = trail.at(-1)?.path ?? [];
      if (trail.includes(node)) {
        const ring = [...trail.slice(trail.indexOf(node)), node].map(({ id }) => id).join(' → ');
        throw new InputFault(
          [...from, 'next'],
          `The elements form a cycle: ${ring}.`,
          "Repeat steps with a loop element. Its body's last element has no next.",
        );
      }
      if (placed.has(node)) {
        if (node.loop === loop) return;
        const message = `${node.id} is reached both inside and outside the loop ${(loop ?? node.loop)?.id}.`;
        throw new InputFault(
          [...from, 'next'],
          message,
          "A loop's body ends with an element that has no next. The loop's own next comes after it.",
        );
      }
      placed.add(node);
      trail.push(node);
      node.loop = loop;
      node.after.toReversed().forEach(visit);
      if (node.element.body !== undefined) {
        if (depth === MAX_LOOP_DEPTH)
          throw new InputFault(node.path, `Loops nest at most ${MAX_LOOP_DEPTH} deep.`, 'Flatten them.');
        node.body = scopeFrom(link(nodes, node.element.body, [...node.path, 'body']), node, depth + 1);
      }
      trail.pop();
      order.push(node);
    };
    visit(start);
    return order.toReversed();
  }

  const top = scopeFrom(nodes.get(elements[0]!.id)!, undefined, 0);
  const stray = [...nodes.values()].filter((node) => !placed.has(node));
  const bodies = new Set(stray.map(({ element }) => element.body));
  const first = stray.find(({ before, id }) => before.length === 0 && !bodies.has(id)) ?? stray[0];
  if (first) {
    throw new InputFault(
      first.path,
      `Nothing leads to the element ${first.id}.`,
      `Name it in another's next, or remove it. The run starts at ${top[0]!.id}.`,
    );
  }
  for (const scope of [top, ...[...nodes.values()].map(({ body }) => body)]) trace(scope);
  return { nodes, top };
}

/** The nodes that lie before or after these, however far. */
export function reach(from: Node[], direction: 'before' | 'after'): Set<Node> {
  const reached = new Set(from.flatMap((node) => node[direction]));
  for (const node of reached) for (const next of node[direction]) reached.add(next);
  return reached;
}

/** The node and all that its body holds. */
export function withBody(node: Node): Node[] {
  return [node, ...node.body.flatMap(withBody)];
}
