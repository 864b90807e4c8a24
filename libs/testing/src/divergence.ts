import { elementIdOf } from '#engine/decide/execution';
import type { Event } from '#engine/decide/execution';
import type { Plan } from '#engine/plan/plan';
import { shorten } from '#evidence/clean';
import { isObject } from '#operations/json';
import { same } from './recall.js';
import { stepKey } from './recorded-run.js';
import type { RecordedRun } from './recorded-run.js';
import type { Numbered } from './script.js';
import type { Divergence } from './types.js';

const COMPARED = new Set([
  'ApprovalRequested',
  'StepStarted',
  'StepInDoubt',
  'EntityUpdateDue',
  'StepFinished',
  'RunFinished',
]);
const MASKED = /\*\*\*|%2A%2A%2A/i;

const stepOf = (event: Event): string => ('step' in event ? event.step : '');
const keyOf = (event: Event): string => stepKey(event.runAttempt, stepOf(event));

function textOf(event: Event): string {
  const step = stepOf(event);
  if (event.type === 'RunFinished') return `the run ends as ${event.status}${event.cause ? ` at ${event.cause}` : ''}`;
  if (event.type === 'StepFinished') {
    const why = event.message ? `: ${shorten(event.message.split('\n')[0]!, 200)}` : '';
    return event.route && event.status === 'Success'
      ? `${step} goes to ${event.route.join(', ') || 'nothing'}`
      : `${step} ends as ${event.status}${why}`;
  }
  if (event.type !== 'StepStarted')
    return `${step} ${{ ApprovalRequested: 'asks for approval', StepInDoubt: 'is in doubt' }[event.type as string] ?? 'updates the entity'}`;
  return `${step} starts${event.attempt ? ` try ${event.attempt}` : ''}${event.count === undefined ? '' : ` ${event.count} rounds`}`;
}

/** Whether the text is the pattern with anything in place of its masks. */
function fitsMasked(pattern: string, text: unknown): boolean {
  const [head = '', ...rest] = pattern.split(MASKED);
  const tail = rest.pop();
  if (tail === undefined) return false;
  const own = typeof text === 'string' ? text : (JSON.stringify(text) ?? '');
  let at = own.startsWith(head) ? head.length : Infinity;
  for (const part of rest) at = own.includes(part, at) ? own.indexOf(part, at) + part.length : Infinity;
  return at <= own.length - tail.length && own.endsWith(tail);
}

/** The first place where two values differ. A masked value on either side matches anything. */
export function differenceOf(
  expected: unknown,
  got: unknown,
  field: string,
): [field: string, expected: unknown, got: unknown] | undefined {
  if ((isObject(expected) && isObject(got)) || (Array.isArray(expected) && Array.isArray(got))) {
    const [a, b] = [new Map(Object.entries(expected)), new Map(Object.entries(got))];
    for (const key of new Set([...a.keys(), ...b.keys()])) {
      const found = differenceOf(a.get(key), b.get(key), `${field}.${key}`);
      if (found) return found;
    }
    return undefined;
  }
  const masks = (one: unknown, other: unknown): boolean =>
    typeof one === 'string' && other !== undefined && fitsMasked(one, other);
  return expected === got || masks(expected, got) || masks(got, expected) ? undefined : [field, expected, got];
}

function divergence(
  kind: Divergence['kind'],
  at: Event,
  recorded: Numbered | undefined,
  expected: string,
  got: string,
  field?: string,
): Divergence {
  const where = [stepOf(at) || 'the end of the run', at.runAttempt && `attempt ${at.runAttempt}`, field]
    .filter(Boolean)
    .join(', ');
  return { kind, where, event: recorded?.number ?? null, expected, got };
}

/** Of two events of one step. */
function mismatchOf(recorded: Numbered, event: Event): Divergence | undefined {
  const [a, b] = [recorded, event] as Partial<Record<string, unknown>>[] as [
    Partial<Record<string, unknown>>,
    Partial<Record<string, unknown>>,
  ];
  const kind =
    a.type !== b.type
      ? 'order'
      : a.status !== b.status
        ? 'outcome'
        : same([a.route, a.count], [b.route, b.count])
          ? undefined
          : 'branch';
  if (kind) return divergence(kind, event, recorded, textOf(recorded), textOf(event));
  // A task whose request cannot be rendered starts without one, and its failure says more.
  const rendered = a.leaseSeconds !== undefined && b.leaseSeconds !== undefined;
  const found =
    (rendered && differenceOf(a.effect, b.effect, 'request')) || differenceOf(a.update, b.update, 'updateEntity');
  const shown = (value: unknown): string => shorten(JSON.stringify(value) ?? 'nothing', 300);
  return found && divergence('request', event, recorded, shown(found[1]), shown(found[2]), found[0]);
}

/**
 * The first difference between a recorded run and its replay. Each step's events are compared in their own order, and
 * two steps' order counts only where one of the two graphs puts one before the other.
 */
export function firstDivergence(
  recorded: RecordedRun,
  plan: Plan,
  replayed: Event[],
  stuck: string,
): Divergence | null {
  const expected = recorded.events.filter(({ type }) => COMPARED.has(type));
  const [all, matched] = [new Map<string, Numbered[]>(), new Map<string, number>()];
  for (const event of expected) if (!all.get(keyOf(event))?.push(event)) all.set(keyOf(event), [event]);
  const nextOf = (key: string): Numbered | undefined => all.get(key)?.[matched.get(key) ?? 0];
  const firstLeft = (): Numbered | undefined => expected.find((event) => nextOf(keyOf(event)) === event);
  const lastAttempt = recorded.events.at(-1)!.runAttempt;

  /** The keys of the steps that lead to this one in the graph, in the same rounds of its loops. */
  const leadingTo = (event: Event, graph: Plan): string[] => {
    const id = elementIdOf(stepOf(event));
    return (graph.nodes.get(id)?.before ?? []).map((from) =>
      stepKey(event.runAttempt, from.id + stepOf(event).slice(id.length)),
    );
  };

  for (const event of replayed.filter(({ type }) => COMPARED.has(type))) {
    const key = keyOf(event);
    const own = nextOf(key);
    const isKnown = event.type === 'RunFinished' || recorded.plan.nodes.has(elementIdOf(stepOf(event)));
    if (!own && !recorded.ended && event.runAttempt === lastAttempt && isKnown) continue;
    const isFirst = own && !matched.has(key);
    const comesEarly =
      isFirst &&
      leadingTo(event, recorded.plan).some((from) => nextOf(from) && all.get(from)!.at(-1)!.number < own.number);
    const left = !own || comesEarly || event.type === 'RunFinished' ? firstLeft() : own;
    if (!own || left !== own)
      return divergence('order', event, left, left ? textOf(left) : 'nothing more', textOf(event));
    const awaited = isFirst
      ? leadingTo(event, plan).flatMap((from) => (nextOf(from) ? [] : (all.get(from)?.at(-1) ?? [])))
      : [];
    const late = awaited.find(({ number }) => number > own.number);
    if (late)
      return divergence(
        'order',
        event,
        own,
        `${textOf(own)} before ${textOf(late)}`,
        `${stepOf(event)} waits for ${stepOf(late)}`,
      );
    const mismatch = mismatchOf(own, event);
    if (mismatch) return mismatch;
    matched.set(key, (matched.get(key) ?? 0) + 1);
  }
  const left = firstLeft();
  return left ? divergence('order', left, left, textOf(left), stuck) : null;
}
