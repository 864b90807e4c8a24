import { workKeyOf } from '#engine/decide/decide';
import type { Command } from '#engine/decide/decide';
import { stepIdOf } from '#engine/decide/execution';
import type { Execution, Phase } from '#engine/decide/execution';
import type { Outcome } from '#engine/decide/tasks';
import type { Node } from '#engine/plan/graph';
import { approvalOf } from '#engine/plan/plan';
import type { Plan } from '#engine/plan/plan';
import { isObject, matchWord } from '#operations/json';
import { quote } from '#operations/refusal';
import { suggest } from '#operations/suggest';
import { recall } from './recall.js';
import type { Scripted, WhatIf } from './types.js';

const STATUSES = ['Success', 'Failed', 'Timeout'] as const;
const APPROVALS = ['approve', 'reject'];
const FIELDS = ['status', 'message', 'response', 'answer'];

type Given = Exclude<Scripted, string>;

/** A response is a success's. What is left out of it is as an empty answer would have it. */
function readScripted(plan: Plan, node: Node, scripted: Scripted): Given {
  const answers = node.element.answers ?? (approvalOf(plan, node) ? APPROVALS : []);
  const words = [...(node.element.type === 'task' ? STATUSES : []), ...answers];
  if (words.length === 0)
    throw new Error(`${node.id} is a ${node.element.type}. Only tasks and decisions have outcomes.`);
  const given: Given = isObject(scripted) ? scripted : { status: String(scripted) };
  const odd = Object.keys(given).find((field) => !FIELDS.includes(field));
  if (odd) throw new Error(`The outcome of ${node.id} has no field ${quote(odd)}. ${suggest(odd, FIELDS)}`);
  const word = given.answer ?? given.status ?? 'Success';
  const answer = matchWord(answers, word);
  const status = matchWord(words, word);
  if (!status) throw new Error(`The outcome of ${node.id} must be one of ${words.join(', ')}, not ${quote(word)}.`);
  return answer ? { answer } : { ...given, status };
}

/** Gives the answer as the next person who may. */
export function answering(state: Execution, node: Node, answer: string, user?: string, comment?: string): Command {
  const { users = [], teams = [] } = approvalOf(state.plan, node) ?? node.element.deciders ?? {};
  const { approvedBy = [] } = state.steps.get(node.id)!;
  const named = users.find((one) => !approvedBy.includes(one) && !state.initiators.includes(one));
  const by = { user: user ?? named ?? `approver-${approvedBy.length + 1}`, teams };
  return { type: 'answer', by, answer, comment, element: stepIdOf(state, node) };
}

export function concluding(state: Execution, node: Node, { status = 'Success', message, response }: Given): Command {
  const outcome: Outcome =
    status !== 'Success'
      ? {
          kind: 'failure',
          status: status as 'Failed',
          message: message ?? (status === 'Failed' ? 'It failed.' : 'It timed out.'),
        }
      : {
          kind: 'success',
          ...recall(state, node, { response: response && { status: 200, headers: {}, ...response } }),
        };
  return { type: 'outcome', work: workKeyOf(state, node), outcome };
}

/** The outcomes that a person has given, in place of any that were recorded. */
export class Overrides {
  private readonly byStep = new Map<string, Given[]>();
  private readonly used = new Map<string, number>();

  constructor(plan: Plan, outcomes: WhatIf['outcomes'] = {}) {
    for (const [step, scripted] of Object.entries(outcomes)) {
      const [, id = '', indices] = /^([^[]*)(.*)/.exec(step)!;
      const node = [...plan.nodes.values()].find((one) => one.id.toLowerCase() === id.toLowerCase());
      if (!node) throw new Error(`${plan.process.slug} has no element ${quote(id)}. ${suggest(id, plan.nodes.keys())}`);
      let name = node.id;
      for (let { loop } = node; loop; loop = loop.loop) name += '[N]';
      if (indices && node.id + indices.replace(/\[(?:0|[1-9]\d*)\]/g, '[0]') !== name.replaceAll('[N]', '[0]'))
        throw new Error(`${plan.process.slug} has no step ${quote(step)}. Write it as ${name}.`);
      this.byStep.set(
        node.id + indices,
        ([scripted].flat() as Scripted[]).map((one) => readScripted(plan, node, one)),
      );
    }
  }

  get size(): number {
    return this.byStep.size;
  }

  /** Those for the step that fit a phase: answers where it asks, and outcomes elsewhere. */
  private listFor(step: string, phase: Phase): Given[] {
    const asks = phase === 'approving' || phase === 'deciding';
    const all = this.byStep.get(step) ?? this.byStep.get(step.replace(/\[.*/, '')) ?? [];
    return phase === 'updating' ? [] : all.filter(({ answer }) => (answer !== undefined) === asks);
  }

  has(step: string, phase: Phase): boolean {
    return this.listFor(step, phase).length > 0;
  }

  take(state: Execution, node: Node, phase: Phase): Command | undefined {
    const step = stepIdOf(state, node);
    const list = this.listFor(step, phase);
    if (list.length === 0) return undefined;
    const key = `${step} ${phase}`;
    const used = this.used.get(key) ?? 0;
    const given = list[Math.min(used, list.length - 1)]!;
    this.used.set(key, used + 1);
    return given.answer === undefined ? concluding(state, node, given) : answering(state, node, given.answer);
  }
}
