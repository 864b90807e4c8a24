import fc from 'fast-check';
import { InputFault } from '#operations/parse-input';
import { httpAction, planFrom } from './simulation.js';

/** Choices read from a list of numbers. A shorter list or smaller numbers give a simpler case, so that cases shrink. */
export class Dice {
  private used = 0;

  constructor(private readonly rolls: number[]) {}

  get spent(): boolean {
    return this.used >= this.rolls.length;
  }

  below(bound: number): number {
    return (this.rolls[this.used++] ?? 0) % bound;
  }

  oneIn(odds: number): boolean {
    return this.below(odds) === odds - 1;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)]!;
  }

  /** The value one time in so many, and otherwise undefined. */
  maybe<Value>(odds: number, value: Value): Value | undefined {
    return this.oneIn(odds) ? value : undefined;
  }
}

export const rolls = (maxLength: number) => fc.noBias(fc.array(fc.nat(5039), { maxLength, size: 'max' }));

/** A fixed seed, unless PROPERTY_SEED and PROPERTY_RUNS ask for a wider hunt. PROPERTY_SHRINK=1 shrinks, which is slow. */
export const propertyRuns = (numRuns: number) => ({
  seed: Number(process.env.PROPERTY_SEED ?? 1),
  numRuns: Number(process.env.PROPERTY_RUNS ?? numRuns),
  endOnFailure: process.env.PROPERTY_SHRINK === undefined,
});

const retry = { retries: 2, baseDelay: '1s' };

/** With those of the simulation's own catalog, every kind of action that the engine tells apart. */
export const ACTIONS = [
  httpAction('once-retried', { retry }),
  httpAction('safe-retried', { retry, idempotent: true }),
  httpAction('guarded', { retry, approval: { teams: ['ops'] } }),
  httpAction('updating', { updateEntity: { status: 'touched' } }),
];
const ACTION_SLUGS = ['once', 'noop', 'safe', 'probed', ...ACTIONS.map(({ slug }) => slug)];

const TYPES = ['task', 'task', 'task', 'task', 'parallel', 'exclusive', 'loop', 'template', 'timer', 'decision'];
const CONDITIONS = [
  'true',
  'false',
  'store.flag | default: false',
  '(store.list | default: "" | size) > 1',
  'store.flag',
];
const RULES = [
  { path: 'flag', value: true },
  { op: 'append', path: 'list', value: '{{ run.attempt }}' },
  { op: 'delete', path: 'flag' },
  { op: 'merge', path: 'deep.map', value: { id: '{{ response.body.id }}' } },
  { path: 'hidden', value: 's3cr3t-{{ run.idempotencyKey }}', secret: true },
  { op: 'append', path: 'flag', value: 1, when: 'store.list | default: false' },
];
const APPROVALS = [{}, { timeout: '1m' }, { required: 2, allowInitiator: true }, { users: ['cat'], timeout: '1h' }];

export type RandomElement = Record<string, any> & { id: string; type: string };

function fieldsOf(type: string, dice: Dice, actions: string[]): object {
  switch (type) {
    case 'task':
      return {
        action: dice.pick(actions),
        store: dice.maybe(3, [dice.pick(RULES), dice.pick(RULES)]),
        approval: dice.maybe(7, dice.pick(APPROVALS)),
        tolerateFailure: dice.maybe(7, true),
        mutates: dice.maybe(4, ['shared']),
      };
    case 'loop':
      return {
        ...dice.pick([
          { count: 2 },
          { over: ['a', 'b', 'c'] },
          { count: 0 },
          { count: 1 },
          { over: '{{ store.list }}' },
        ]),
        tolerateFailure: dice.maybe(5, true),
        skippable: dice.maybe(3, true),
      };
    case 'template':
      return { to: dice.pick(['copy', 'flag']), template: dice.pick([1, '{{ entity.status }}', '{{ store.hidden }}']) };
    case 'timer':
      return dice.pick([{ delay: '10s' }, { delay: '0s' }, { schedule: { at: '09:30', everyDays: 2 } }]);
    case 'decision':
      return { answers: ['left', 'right'], deciders: dice.maybe(3, { teams: ['ops'] }) };
    default:
      return {};
  }
}

/** Turns some of a gateway's edges into cases. */
function route(gateway: RandomElement, before: RandomElement[], dice: Dice): void {
  const followsWork = before.some(({ type }) => type === 'task' || type === 'loop');
  const targets: string[] = gateway.next;
  const cased = targets.slice(0, Math.max(1, targets.length - dice.pick([1, 0, 1, 2])));
  gateway.cases = cased.map((next) =>
    followsWork && !dice.oneIn(3)
      ? { status: dice.pick(['Failed', 'Failed', 'Timeout', 'Success', 'Skipped']), next }
      : { when: dice.pick(CONDITIONS), next },
  );
  gateway.next = targets.slice(cased.length);
}

/** Any graph without a cycle can come out, though those whose branches meet again are the likelier. */
function scopeOf(prefix: string, depth: number, dice: Dice, actions: string[]): RandomElement[] {
  const scope: RandomElement[] = [];
  const bodies: RandomElement[] = [];
  const befores = new Map<RandomElement, RandomElement[]>();
  for (let i = 0, size = 1 + dice.below(depth === 0 ? 12 : 5); i < size; i++) {
    const sources = scope.filter(({ next }) => next);
    const ends = sources.filter(({ next }) => next.length === 0);
    const forks = sources.filter(({ type }) => type === 'exclusive' || type === 'parallel');
    const choices = [sources.slice(-1), ends, [dice.pick(forks)], [dice.pick(sources)], [dice.pick(sources), ends[0]]];
    const before = [...new Set(dice.pick(choices))].filter((from) => from !== undefined);
    if (i > 0 && before.length === 0) before.push(sources.at(-1)!);

    let type = dice.pick(TYPES);
    if (before.length > 1 && !dice.oneIn(3)) type = 'parallel';
    else if (i > 0 && dice.oneIn(i === size - 1 ? 3 : 12)) type = dice.pick(['error', 'error', 'end']);
    else if (before[0]?.type === 'task' && dice.oneIn(4)) type = 'exclusive';
    if (type === 'loop' && depth === 2) type = 'task';
    const element: RandomElement = { id: `${prefix}${i}`, type, ...fieldsOf(type, dice, actions) };
    if (type !== 'error' && type !== 'end') element.next = [];
    if (type === 'parallel' && before.length > 1)
      Object.assign(element, { join: dice.pick(['all', 'any']), on: dice.maybe(3, 'ending') });
    if (type === 'loop') {
      element.body = `${element.id}-0`;
      bodies.push(...scopeOf(`${element.id}-`, depth + 1, dice, actions));
    }
    for (const from of before) from.next.push(element.id);
    befores.set(element, before);
    scope.push(element);
  }
  for (const gateway of scope.filter(({ type }) => type === 'exclusive')) {
    if (gateway.next.length === 0) gateway.type = 'end';
    if (gateway.next.length === 0) delete gateway.next;
    else route(gateway, befores.get(gateway)!, dice);
  }
  return [...scope, ...bodies];
}

/** A process that `apply` accepts, whose tasks call these actions. */
export function randomProcess(dice: Dice, actions = ACTION_SLUGS, definitions: object[] = ACTIONS) {
  const process = { timeout: dice.maybe(6, '2h'), elements: scopeOf('e', 0, dice, actions) };
  for (;;) {
    try {
      return { process, plan: planFrom(process, definitions) };
    } catch (error) {
      // Only the whole graph tells these two faults, so they are mended here and not avoided above.
      const element = error instanceof InputFault ? process.elements[error.path[1] as number] : undefined;
      if (element?.join === 'all') element.join = 'any';
      else if (element?.mutates) delete element.mutates;
      else throw error;
    }
  }
}
