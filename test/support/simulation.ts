import { Draft } from '#catalog/catalog';
import { linkDefinition } from '#catalog/link-definition';
import { parseDefinition } from '#catalog/read-definitions';
import { controlStateOf, decide, workKeyOf } from '#engine/decide/decide';
import type { Command } from '#engine/decide/decide';
import { begin } from '#engine/decide/evolve';
import type { Started } from '#engine/decide/evolve';
import { nodesIn, stepIdOf } from '#engine/decide/execution';
import type { Event, Execution, Phase } from '#engine/decide/execution';
import { stepsToRedo } from '#engine/decide/failures';
import type { Outcome } from '#engine/decide/tasks';
import { idempotencyKeyOf } from '#engine/decide/variables';
import { checkDefinition, checkedPlan } from '#engine/plan/check-process';
import type { Plan } from '#engine/plan/plan';
import { parseDuration } from '#operations/duration';
import type { JsonObject } from '#operations/json';
import { checkTransition } from '#runs/control/transitions';
import type { StartFacts } from '#runs/engine-events';

export const UUID = '00000000-0000-4000-8000-000000000001';
const request = { method: 'POST', url: 'http://127.0.0.1:1/things' };

/** What every simulated process can refer to. Nothing is ever sent: a test gives each effect its outcome. */
const CATALOG = [
  { kind: 'Team', slug: 'ops' },
  ...['ann', 'bob', 'cat'].map((slug) => ({ kind: 'User', slug })),
  { kind: 'Action', slug: 'noop', type: 'noop' },
  { kind: 'Action', slug: 'once', type: 'http', request },
  { kind: 'Action', slug: 'safe', type: 'http', request, idempotent: true },
  { kind: 'Action', slug: 'probed', type: 'http', request, probe: { url: request.url } },
];

export const httpAction = (slug: string, fields: object) => ({
  kind: 'Action',
  slug,
  type: 'http',
  request,
  ...fields,
});

export const task = (id: string, next: string | string[] = [], fields: object = {}) => ({
  id,
  type: 'task',
  action: 'once',
  next,
  ...fields,
});

function applied(definitions: object[], base?: Draft): Draft {
  const draft = new Draft(base);
  const defined = definitions.map((definition) => draft.define(parseDefinition(definition)));
  for (const definition of defined) linkDefinition(definition, draft);
  for (const definition of defined) if (definition.kind !== 'Process') checkDefinition(definition, draft);
  return draft;
}

const catalog = applied(CATALOG);
const catalogs = new WeakMap<object[], Draft>();

/** Checks the process as `apply` does. */
export function planFrom(process: object, others: object[] = []): Plan {
  if (!catalogs.has(others)) catalogs.set(others, applied(others, catalog));
  const draft = applied([{ kind: 'Process', slug: 'p', ...process }], catalogs.get(others));
  return checkedPlan(draft.of('Process').resolve('p'), draft);
}

/** One run, driven by hand through the engine's pure core. */
export class Simulation {
  state!: Execution;
  readonly events: Event[] = [];
  now = Date.parse('2026-05-25T12:00:00Z');
  dispatching = true;
  /** Hears of each append, with the command that gave it. */
  onAppend: (events: Event[], command: Command) => void = () => undefined;

  constructor(readonly plan: Plan) {}

  start(facts: Partial<StartFacts> = {}): this {
    const earlier = this.events.length > 0 ? this.state : undefined;
    const started: Started = {
      type: 'RunStarted',
      plan: this.plan.version,
      process: 'p',
      entity: UUID,
      source: 'runlens',
      initiator: 'ann',
      entityValues: { uuid: UUID, slug: 'ledger', status: null, properties: {} },
      ...facts,
      at: this.now,
      runAttempt: earlier && earlier.attempt + 1,
    };
    this.state = begin(UUID, this.plan, started, earlier);
    return this.put({ type: 'tick' }, [started]);
  }

  again(control: 'retry' | 'restart', initiator = 'ann'): this {
    checkTransition(control, controlStateOf(this.state));
    const { parameters, context, actions, skipped } = this.state;
    const redo = control === 'retry' ? stepsToRedo(this.state) : undefined;
    return this.start({ initiator, parameters, context, actions, skipped, redo });
  }

  put(command: Command, first: Event[] = []): this {
    for (let more = true; more; command = { type: 'tick' }) {
      const decision = decide(this.state, command, { now: this.now, dispatching: this.dispatching });
      const events = [...first.splice(0), ...decision.events];
      ({ state: this.state, more } = decision);
      this.events.push(...events);
      this.onAppend(events, command);
    }
    return this;
  }

  control(type: 'pause' | 'resume' | 'stop'): this {
    return this.put({ type, by: 'ann' });
  }

  outcome(id: string, outcome: Outcome): this {
    const node = this.plan.nodes.get(id)!;
    if (!nodesIn(this.state, 'running', 'probing', 'updating').includes(node))
      throw new Error(`${id} is not under way.`);
    return this.put({ type: 'outcome', work: workKeyOf(this.state, node), outcome });
  }

  succeed(id: string, body?: unknown): this {
    return this.outcome(id, { kind: 'success', response: body === undefined ? null : { body } });
  }

  fail(id: string, fields: Partial<Extract<Outcome, { kind: 'failure' }>> = {}): this {
    return this.outcome(id, { kind: 'failure', status: 'Failed', message: `${id} broke.`, ...fields });
  }

  /** The effect was sent and no answer came. */
  lose(id: string, blameless?: boolean): this {
    return this.outcome(id, { kind: 'unknown', status: 'Failed', message: 'No answer came.', blameless });
  }

  settle(outcome: 'applied' | 'notApplied' | 'failed', response?: JsonObject): this {
    return this.put({ type: 'settle', by: 'ann', outcome, response });
  }

  answer(answer: string, user = 'bob', element?: string): this {
    return this.put({ type: 'answer', by: { user, teams: user === 'cat' ? ['ops'] : [] }, answer, element });
  }

  /** Moves the clock. Nothing happens until the next command. */
  after(duration: string): this {
    this.now += parseDuration(duration)!;
    return this;
  }

  tick(): this {
    return this.put({ type: 'tick' });
  }

  /** Lets every effect succeed until none is under way. */
  finish(): this {
    for (let node; ([node] = nodesIn(this.state, 'running', 'updating')), node;) this.succeed(node.id);
    return this;
  }

  steps(...phases: Phase[]): string[] {
    return nodesIn(this.state, ...phases).map((node) => stepIdOf(this.state, node));
  }

  keyOf(id: string): string {
    return idempotencyKeyOf(this.state, this.plan.nodes.get(id)!);
  }

  /** The present attempt's events of one type. */
  of<Type extends Event['type']>(type: Type) {
    const own = this.events.filter((event) => event.type === type && (event.runAttempt ?? 1) === this.state.attempt);
    return own as Extract<Event, { type: Type }>[];
  }

  /** How the present attempt's steps ended, in order, as in `build Success, test Failed`. */
  get endings(): string {
    return this.of('StepFinished')
      .map(({ step, status }) => `${step} ${status}`)
      .join(', ');
  }

  /** Such as `Completed` or `Failed at build`, once it has ended. */
  get verdict(): string | undefined {
    const [ending] = this.of('RunFinished');
    return ending?.cause ? `${ending.status} at ${ending.cause}` : ending?.status;
  }

  messageOf(step: string): string | undefined {
    return this.of('StepFinished').findLast((event) => event.step === step)?.message;
  }
}

interface Given extends Partial<StartFacts> {
  /** The process's other fields. */
  fields?: object;
  definitions?: object[];
}

/** A run of these elements that has just started. */
export function given(elements: object[], { fields, definitions, ...facts }: Given = {}): Simulation {
  return new Simulation(planFrom({ elements, ...fields }, definitions)).start(facts);
}
