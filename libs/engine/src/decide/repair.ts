import type { StoreRule } from '#catalog/process-definitions';
import { shorten } from '#evidence/clean';
import { isObject } from '#operations/json';
import type { EngineEvent, StoreUpdate } from '#runs/engine-events';
import { valueAt } from '#runs/state/store-changes';
import type { Node } from '../plan/graph.js';
import { StepFault, asText } from '../templates.js';
import { stepFields } from './execution.js';
import type { Execution, StepState } from './execution.js';
import { finished } from './failures.js';
import { STOP_REASONS, stopReasonOf } from './findings.js';
import type { StopReason } from './findings.js';
import { redactorOf } from './run-secrets.js';
import { applyRules } from './store-rules.js';

const NAMED_FINDINGS = 5;
const FINDING_LENGTH = 200;

interface Standing {
  reason: StopReason | null;
  round: number;
  open: unknown[];
}

function storing({ store, storeBytes }: Execution, node: Node, standing: Standing, ...more: StoreRule[]): StoreUpdate {
  const rule = { op: 'set', path: node.element.repair!.to, value: '{{ standing }}' } as const;
  return applyRules([rule, ...more], { store, standing }, storeBytes).update;
}

/** The findings are taken out of the store, so that whatever is there at the round's end is of this round. */
function nextRound(state: Execution, node: Node, index: number, open: unknown[]): EngineEvent {
  const clear = { op: 'delete', path: node.element.repair!.findings } as const;
  const update = storing(state, node, { reason: null, round: index + 1, open }, clear);
  return { type: 'IterationStarted', ...stepFields(state, node), index, ...update };
}

function messageOf(reason: StopReason, round: number, open: unknown[]): string {
  const named = open.slice(0, NAMED_FINDINGS).map((finding) => {
    const text = asText(isObject(finding) ? (finding.message ?? finding.title ?? finding) : finding);
    return shorten(text.replaceAll(/\s+/g, ' '), FINDING_LENGTH);
  });
  const more = open.length > named.length ? `; and ${open.length - named.length} more` : '';
  const left = open.length > 0 ? ` Open: ${named.join('; ')}${more}` : '';
  return `The repair loop stopped with ${reason} in round ${round}: ${STOP_REASONS[reason]}.${left}`;
}

function judge(state: Execution, node: Node, { index = -1, reviews = [], judged }: StepState): EngineEvent {
  const { findings, to } = node.element.repair!;
  const [found, round] = [valueAt(state.store, findings), index + 1];
  if (index < 0) return nextRound(state, node, round, []);
  if (judged)
    return nextRound(state, node, round, [found, valueAt(state.store, `${to}.open`)].find(Array.isArray) ?? []);
  if (found === undefined) throw new StepFault(`No review wrote store.${findings} in round ${round}.`);
  if (!Array.isArray(found)) throw new StepFault(`store.${findings} is not a list of findings in round ${round}.`);
  // A recording holds the findings with their secrets masked, and its replay must come to the same reason.
  const masked = [...reviews, found].map((review) => redactorOf(state.secrets).value(review) as unknown[]);
  const reason = stopReasonOf(masked);
  if (!reason) return nextRound(state, node, round, found);
  return finished(state, node, reason === 'passed' ? 'Success' : 'Failed', {
    message: messageOf(reason, round, masked.at(-1)!),
    ...storing(state, node, { reason, round, open: found }),
  });
}

/** What a repair loop does while no round is under way: it begins the next, or stops. */
export function betweenRounds(state: Execution, node: Node, step: StepState): EngineEvent {
  try {
    return judge(state, node, step);
  } catch (error) {
    if (!(error instanceof StepFault)) throw error;
    return finished(state, node, 'Failed', { message: error.message });
  }
}
