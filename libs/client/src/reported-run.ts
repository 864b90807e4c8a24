import { randomUUID } from 'node:crypto';
import { format } from 'node:util';
import type { EventBody, StepFields } from '#runs/events';
import type { Outbox } from './outbox.js';
import { StepLog } from './step-log.js';
import { thrownOf } from './thrown.js';
import type { Thrown } from './thrown.js';
import type { Delivery, FinishOptions, Run, RunOptions, Step, StepOptions } from './types.js';

const TTL_IN_BEATS = 4.5;
const NAME_LENGTH = 400;
const OWN_CODE = 'Code outside steps';

/** An attempt at a step, with the steps inside all of its attempts. */
type Place = StepFields & Scope & { attempt: number };

/** The steps that go by one name. */
interface Namesakes {
  count: number;
  /** The latest that failed and has not been tried again. */
  failed?: Place;
}

/** The run, or a step that holds others. */
interface Scope {
  step?: string;
  names: Map<string, Namesakes>;
}

export class ReportedRun implements Run {
  readonly key: string;
  private readonly envelope: { run: string; runAttempt?: number };
  private readonly beating: NodeJS.Timeout;
  private readonly top: Scope = { names: new Map() };
  /** The outermost steps whose failure stands, each with the step inside it that the error came from. */
  private readonly standing = new Map<string, string>();
  /** By error, the first and so the innermost step that it passed through. */
  private readonly origins = new WeakMap<object, string>();
  /** A thrown text or number cannot be a key of `origins`. */
  private lastThrown: { error: unknown; step: string } | undefined;
  private finished = false;

  constructor(
    private readonly outbox: Outbox,
    private readonly settings: { waitMs: number; heartbeatSeconds: number },
    { key, attempt, process, entity, team, initiator, url, parameters, labels }: RunOptions,
  ) {
    this.key = key || randomUUID();
    this.envelope = { run: this.key, runAttempt: attempt };
    const start = { type: 'RunStarted', process, entity, team, initiator: initiator ?? { context: 'me' } };
    // A parameter that JSON cannot hold must not cost the run its process and entity.
    if (!this.add({ ...start, url, parameters, labels } as EventBody) && (parameters ?? labels))
      this.add({ ...start, url } as EventBody);
    const heartbeat = { type: 'Heartbeat', ttlSeconds: settings.heartbeatSeconds * TTL_IN_BEATS } as const;
    const beat = (): void => {
      if (outbox.closed) clearInterval(this.beating);
      else if (!outbox.stalled) this.add(heartbeat);
    };
    this.beating = setInterval(beat, settings.heartbeatSeconds * 1000).unref();
    this.add(heartbeat);
  }

  readonly step: Run['step'] = (name, work, options) => this.runStep(this.top, name, work, options);

  readonly finish: Run['finish'] = (options = {}) => this.end(options, false);

  /** `threw` tells a thrown `undefined` from no error. */
  end(options: FinishOptions, threw: boolean): Promise<Delivery> {
    if (!this.finished) {
      this.finished = true;
      clearInterval(this.beating);
      const thrown = options.error === undefined && !threw ? undefined : thrownOf(options.error);
      const [standing] = this.standing.values();
      const status = options.status ?? thrown?.status ?? (standing ? 'Partially Completed' : 'Completed');
      const hasFailed = status !== 'Completed' && status !== 'Cancelled';
      const cause = !hasFailed ? undefined : thrown ? (this.originOf(thrown) ?? this.blameOwnCode(thrown)) : standing;
      this.add({ type: 'RunFinished', status, cause, message: options.message ?? thrown?.message });
    }
    return this.outbox.flush(this.settings.waitMs);
  }

  private add(body: EventBody): boolean {
    const event = { ...this.envelope, ...body, at: new Date().toISOString() };
    return this.outbox.add(event);
  }

  private placeIn({ step: parent, names }: Scope, name: string): [Namesakes, Place] {
    const namesakes = names.get(name) ?? { count: 0 };
    names.set(name, namesakes);
    const { failed } = namesakes;
    namesakes.failed = undefined;
    if (failed) return [namesakes, { ...failed, attempt: failed.attempt + 1 }];
    const path = parent === undefined ? name : `${parent} / ${name}`;
    const short = path.length > NAME_LENGTH ? `${path.slice(0, NAME_LENGTH)}… ${randomUUID().slice(0, 8)}` : path;
    const step = ++namesakes.count > 1 ? `${short} (${namesakes.count})` : short;
    return [namesakes, { step, attempt: 1, parent, names: new Map() }];
  }

  private async runStep<Result>(
    scope: Scope,
    name: string,
    work: (step: Step) => Result,
    { tolerated }: StepOptions = {},
  ): Promise<Awaited<Result>> {
    const [namesakes, own] = this.placeIn(scope, name);
    const { step, attempt, parent } = own;
    const place = { step, attempt, parent };
    const log = new StepLog(this.outbox, { ...this.envelope, ...place });
    this.standing.delete(step);
    this.add({ type: 'StepStarted', ...place });
    try {
      const result = await work({
        name,
        attempt,
        log: (...values) => log.write(`${format(...values)}\n`),
        step: (...inner) => this.runStep(own, ...inner),
      });
      log.end('');
      this.add({ type: 'StepFinished', ...place, status: 'Success' });
      return result;
    } catch (error) {
      const thrown = thrownOf(error);
      const origin = this.originOf(thrown, step) ?? step;
      if (typeof error === 'object' && error !== null) this.origins.set(error, origin);
      this.lastThrown = { error, step: origin };
      namesakes.failed = own;
      if (scope === this.top && !tolerated) this.standing.set(step, origin);
      log.end(thrown.trace);
      this.add({ type: 'StepFinished', ...place, status: thrown.status, message: thrown.message, tolerated });
      throw error;
    }
  }

  private originOf({ chain }: Thrown, within?: string): string | undefined {
    const { lastThrown } = this;
    return chain
      .map((own) => (lastThrown && own === lastThrown.error ? lastThrown.step : this.origins.get(own as object)))
      .findLast((step) => step !== undefined && (within === undefined || step.startsWith(`${within} / `)));
  }

  /** Gives the stack a place, and keeps the blame from a step whose failure was handled. */
  private blameOwnCode({ status, message, trace }: Thrown): string {
    new StepLog(this.outbox, { ...this.envelope, step: OWN_CODE }).end(trace);
    this.add({ type: 'StepFinished', step: OWN_CODE, status, message });
    return OWN_CODE;
  }
}
