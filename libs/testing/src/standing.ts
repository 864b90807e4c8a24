import { nodesIn, stepIdOf } from '#engine/decide/execution';
import type { Phase } from '#engine/decide/execution';
import { AWAITING } from './player.js';
import type { Player } from './player.js';
import { stepKey } from './recorded-run.js';
import type { Divergence, PathStep, Standing } from './types.js';

const LACKS: Partial<Record<Phase, string>> = {
  approving: 'It awaits an approval, and none was recorded or given.',
  deciding: 'It awaits a decision, and none was recorded or given.',
  inDoubt: 'It is in doubt, and no settlement was recorded.',
};

export function standingOf({ machine: { state, events, blind }, assumed }: Player): Standing {
  const steps = new Map<string, PathStep>();
  const own = events.filter(({ runAttempt = 1 }) => runAttempt === state.attempt);
  for (const event of own) {
    if (!('step' in event)) continue;
    const step = steps.get(event.step) ?? { step: event.step, status: 'Running', tries: 1 };
    steps.set(event.step, step);
    if (assumed.has(stepKey(state.attempt, event.step))) step.assumed = true;
    if (event.type === 'StepStarted')
      Object.assign(step, { status: 'Running', tries: event.attempt ?? 1 }, event.effect && { request: event.effect });
    else if (event.type === 'StepFinished') {
      delete step.message;
      Object.assign(
        step,
        { status: event.status },
        event.route && { route: event.route },
        event.message && { message: event.message },
      );
    } else if (/Requested|Set|Scheduled|Doubt/.test(event.type)) step.status = 'Waiting';
  }
  const finish = own.find((event) => event.type === 'RunFinished');
  const awaited = nodesIn(state, ...AWAITING).map((node) => ({
    step: stepIdOf(state, node),
    reason: LACKS[state.steps.get(node.id)!.phase] ?? 'Its outcome was never recorded, and none was given.',
  }));
  return {
    process: state.plan.process.slug,
    status: state.status ?? null,
    failedAt: finish?.cause ?? null,
    message: finish?.message ?? steps.get(finish?.cause ?? '')?.message ?? null,
    path: [...steps.values()],
    store: state.store,
    unknown: [...(blind ? [blind] : []), ...awaited],
  };
}

export function endingText({ process, status, failedAt, message, unknown }: Standing): string {
  if (status === null)
    return `${process} ${unknown.length > 0 ? 'cannot go on, so its ending is not known' : 'has not ended'}.`;
  return `${process} ends as ${status}${failedAt === null ? '' : ` at ${failedAt}`}${message === null ? '.' : `: ${message.split('\n')[0]}`}`;
}

/** The path for a person to read. Of a long one, its end. */
export function pathLines({ path, unknown }: Standing, most = Infinity): string[] {
  const shown = path.slice(-most);
  const width = shown.reduce((widest, { step }) => Math.max(widest, step.length), 0);
  const lines = shown.map(({ step, status, tries, route, request, message, assumed }) => {
    const notes = [
      route && `→ ${route.join(', ') || 'nothing'}`,
      tries > 1 && `${tries} tries`,
      assumed && 'assumed',
      request && (request.argv?.join(' ') ?? [request.method, request.url].join(' ').trim()),
      message?.split('\n')[0],
    ];
    return `${step.padEnd(width)}  ${status.padEnd(9)}  ${notes.filter(Boolean).join('; ')}`.trimEnd();
  });
  return [
    ...(shown.length < path.length ? [`… ${path.length - shown.length} earlier steps`] : []),
    ...lines,
    ...unknown.map(({ step, reason }) => `Not known, at ${step}: ${reason}`),
  ];
}

export function divergenceLines({ kind, where, event, expected, got }: Divergence): string[] {
  return [
    `The ${kind} diverges at ${where}${event === null ? '' : ` (recorded event ${event})`}:`,
    `  expected  ${expected}`,
    `  got       ${got}`,
  ];
}
