import { gunzipSync } from 'node:zlib';
import { isObject, matchWord, objectAt } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { textAt, timeAt } from '../fields.js';
import { exitCodeOf, wordAt } from '../kubernetes/status.js';
import { Unreadable } from '../source-file.js';

const PHASES = ['Pending', 'Running', 'Succeeded', 'Skipped', 'Omitted', 'Failed', 'Error'] as const;
const TYPES = ['Steps', 'DAG', 'StepGroup', 'TaskGroup', 'Retry', 'Suspend', 'Pod'] as const;
const MAX_NODES_BYTES = 128 * 2 ** 20;
/** A name adds one or two parts to its holder's, and a few more where nodes were edited out. */
const MAX_OWN_PARTS = 8;
const TRY = /^\((\d{1,9})\)$/;

export interface Node {
  name: string;
  /** What its name adds to the workflow's: `.task`, `[group]`, `(try)` and `(index:item)`. */
  path: string[];
  /** Undefined for the types that need no treatment of their own. */
  type: (typeof TYPES)[number] | undefined;
  phase: (typeof PHASES)[number] | undefined;
  message: string | undefined;
  exitCode: number | undefined;
  startedAt: string | undefined;
  finishedAt: string | undefined;
  template: string | undefined;
  /** The WorkflowTemplate that holds its template. */
  library: string | undefined;
  /** An exit handler or a lifecycle hook. It stands beside the node that it is attached to. */
  isHook: boolean;
  /** Under a Retry node: which try it is, from 0. */
  tryIndex?: number;
  /** The node that it is a part of. Argo's own `children` are the nodes that follow, as well as those inside. */
  holder?: Node;
  parts: Node[];
}

function nodesIn({ nodes, compressedNodes }: JsonObject): unknown {
  const packed = textAt(compressedNodes);
  if (packed === undefined || Object.keys(objectAt(nodes)).length > 0) return nodes ?? {};
  try {
    return JSON.parse(gunzipSync(Buffer.from(packed, 'base64'), { maxOutputLength: MAX_NODES_BYTES }).toString());
  } catch {
    throw new Unreadable(
      `status.compressedNodes is not gzipped JSON of up to ${MAX_NODES_BYTES / 2 ** 20} MB. Export it with argo get NAME -o json, which unpacks it.`,
    );
  }
}

/** A loop's item may hold dots and brackets of its own. */
function pathOf(name: string): string[] {
  const path: string[] = [];
  let depth = 0;
  let start = 0;
  for (const { 0: mark, index } of name.matchAll(/[.[()]/g)) {
    if (depth === 0 && mark !== ')' && index > start) {
      path.push(name.slice(start, index));
      start = index;
    }
    if (mark === '(') depth++;
    if (mark === ')' && depth > 0) depth--;
  }
  return start < name.length ? [...path, name.slice(start)] : path;
}

function nodeOf(raw: JsonObject, name: string, root: string): Node {
  const message = textAt(raw.message)?.trim();
  const reference = objectAt(raw.templateRef);
  const isUnderRoot = name.startsWith(root) && /^(?:[.[(]|$)/.test(name.slice(root.length));
  return {
    name,
    path: pathOf(isUnderRoot ? name.slice(root.length) : `.${name}`),
    type: matchWord(TYPES, textAt(raw.type) ?? ''),
    phase: wordAt(raw, 'phase', PHASES),
    message,
    exitCode: exitCodeOf(objectAt(raw.outputs).exitCode ?? /\bexit code (\d+)/.exec(message ?? '')?.[1]),
    startedAt: timeAt(raw, 'startedAt'),
    finishedAt: timeAt(raw, 'finishedAt'),
    template: textAt(raw.templateName) ?? textAt(reference.template),
    library: textAt(reference.name) ?? textAt(raw.templateScope)?.split('/')[1],
    isHook: false,
    parts: [],
  };
}

function attach(node: Node, byPath: Map<string, Node>): void {
  const whole = node.path.join('');
  let length = whole.length;
  let host: Node | undefined;
  for (const part of node.path.slice(-MAX_OWN_PARTS).toReversed()) {
    if (host) break;
    length -= part.length;
    host = byPath.get(whole.slice(0, length));
  }
  const rest = whole.slice(length);
  const index = host?.type === 'Retry' ? TRY.exec(rest)?.[1] : undefined;
  if (index !== undefined) node.tryIndex = Number(index);
  node.isHook = rest === '.onExit' || rest.startsWith('.hooks.');
  node.holder = node.isHook ? host?.holder : host;
  node.holder?.parts.push(node);
}

/** The workflow's nodes as trees, each node after the one that holds it. */
export function nodesOf(status: JsonObject, workflowName: string): Node[] {
  const given = nodesIn(status);
  if (!isObject(given)) throw new Unreadable('status.nodes must map ids to nodes.');
  const named = Object.entries(given).map(([id, raw]) => [textAt(objectAt(raw).name) ?? id, objectAt(raw)] as const);
  // The nodes keep their names when a workflow is renamed by hand.
  const [shortest = workflowName] = named.map(([name]) => name).toSorted((a, b) => a.length - b.length);
  const isRenamed = !shortest.startsWith(workflowName) && named.every(([name]) => name.startsWith(shortest));
  const nodes = named
    .map(([name, raw]) => nodeOf(raw, name, isRenamed ? shortest : workflowName))
    .toSorted((a, b) => a.path.length - b.path.length);
  const byPath = new Map(nodes.map((node) => [node.path.join(''), node]));
  for (const node of nodes) attach(node, byPath);
  return nodes;
}

/** The same for every try of a step, and of the templates around it. */
export function stepPathOf({ path }: Node): string[] {
  return path.filter((part) => !TRY.test(part));
}

export function hasFailed({ phase }: Node): boolean {
  return phase === 'Failed' || phase === 'Error';
}

export function lastTryOf({ parts }: Node): Node | undefined {
  return parts.reduce<Node | undefined>(
    (last, part) => ((part.tryIndex ?? -1) > (last?.tryIndex ?? -1) ? part : last),
    undefined,
  );
}
