import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { controlStateOf, decide } from '#engine/decide/decide';
import type { Command } from '#engine/decide/decide';
import { begin, evolve } from '#engine/decide/evolve';
import { elementIdOf, nodesIn } from '#engine/decide/execution';
import type { Event, Execution } from '#engine/decide/execution';
import { dueTimeOf } from '#engine/decide/next-events';
import { redactorOf } from '#engine/decide/run-secrets';
import { reach } from '#engine/plan/graph';
import type { Node } from '#engine/plan/graph';
import { actionOf, approvalOf } from '#engine/plan/plan';
import { openEvent, storedForm } from '#engine/store/stored-event';
import type { StoredEvent } from '#event-log/event-log';
import { Sealer } from '#event-log/sealer';
import { canonicalJson } from '#operations/json';
import { allowedControls } from '#runs/control/transitions';
import { waitsOf } from '#runs/diagnosis/steps';
import type { RunEvent } from '#runs/events';
import { failureOf } from '#runs/state/failure';
import { conditionsOf, innermost, runStatus, stepStatus } from '#runs/state/progress';
import { emptyRun, evolve as evolveRead } from '#runs/state/run-state';
import { UUID } from '../support/simulation.js';
import type { Simulation } from '../support/simulation.js';

/** Checks each append of a run, and throws where a promise is broken. */
export type Watcher = (run: Simulation) => (events: Event[], command: Command) => void;

const sealer = new Sealer(randomBytes(32));

function stored({ plan, state }: Simulation, event: Event): StoredEvent {
  return JSON.parse(JSON.stringify(storedForm(event, plan, redactorOf(state.secrets), sealer)));
}

export const waitsForANamedThing: Watcher = (run) => (events) => {
  const { state } = run;
  const underWay = run.steps('running', 'probing', 'updating');
  const waiting = run.steps('approving', 'deciding', 'inDoubt', 'timing', 'backoff');
  if (state.status) return assert.deepEqual([...underWay, ...waiting, ...run.steps('looping')], []);
  if (state.paused || !run.dispatching || events.length >= 500) return;
  assert.ok(underWay.length + waiting.length > 0, 'It waits for nothing.');
  assert.ok(dueTimeOf(state) > run.now, 'Something is overdue.');
  if (state.ending) assert.deepEqual(waiting, []);
};

export const survivesRestarts: Watcher = (run) => {
  const textOf = (state: Execution) => canonicalJson({ ...state, plan: null, steps: [...state.steps] });
  let loaded: Execution;
  return (events, command) => {
    if (events[0]?.type !== 'RunStarted') {
      const continuation = decide(loaded, command, { now: run.now, dispatching: run.dispatching }).events;
      assert.equal(canonicalJson(continuation), canonicalJson(events));
    }
    for (const row of events.map((event) => stored(run, event))) {
      assert.doesNotMatch(JSON.stringify(row), /s3cr3t-\w/);
      const event = openEvent(row, sealer);
      loaded = event.type === 'RunStarted' ? begin(UUID, run.plan, event, loaded) : evolve(loaded, event);
    }
    assert.equal(textOf(loaded), textOf(run.state));
  };
};

/** It goes by the outcomes that were given, not by what the engine made of them. */
export const neverRepeatsBlindly: Watcher = (run) => {
  const unsure = new Map<string, string>();
  const keys = new Map<string, string>();
  return (events, command) => {
    if (command.type === 'outcome' && events.length > 0) {
      const [, step = '', , phase] = command.work.split(' ');
      const { outcome } = command;
      const action = actionOf(run.plan, run.plan.nodes.get(elementIdOf(step))!)!;
      const isLost = outcome.kind === 'unknown' || (outcome.kind === 'failure' && outcome.effectUnknown);
      if (outcome.kind === 'success' || (phase === 'probing' && outcome.kind === 'absent')) unsure.delete(step);
      else if (isLost && phase === 'running' && action.type !== 'noop') unsure.set(step, keys.get(step)!);
    }
    for (const event of events) {
      if (event.type === 'StepSettled') unsure.delete(event.step);
      if (event.type === 'RunStarted' && !event.redo) unsure.clear();
      // An iteration that begins anew is new work, like a restart.
      if (event.type === 'IterationStarted') {
        const indices = `${event.step.slice(elementIdOf(event.step).length)}[${event.index}]`;
        for (const step of unsure.keys())
          if (step.startsWith(`${elementIdOf(event.step)}-`) && step.includes(indices)) unsure.delete(step);
      }
      if (event.type !== 'StepStarted' || !event.leaseSeconds) continue;
      const id = elementIdOf(event.step);
      keys.set(event.step, run.keyOf(id));
      if (!unsure.has(event.step)) continue;
      assert.ok(actionOf(run.plan, run.plan.nodes.get(id)!)!.idempotent, `${event.step} was sent again.`);
      assert.equal(run.keyOf(id), unsure.get(event.step), `${event.step} was sent again under another key.`);
    }
  };
};

export const keepsTheOrder: Watcher = (run) => {
  const begun = new Set<string>();
  const open = new Set<string>();
  let kept = new Set<string>();
  let held: string[] = [];
  return (events) => {
    for (const event of events) {
      if (event.type === 'RunStarted') {
        begun.clear();
        kept = new Set(event.redo && held.filter((id) => !event.redo!.includes(id)));
      }
      if (event.type === 'StepFinished') open.delete(event.step);
      if (event.type === 'RetryScheduled') open.add(event.step);
      if (event.type !== 'StepStarted' && event.type !== 'ApprovalRequested') continue;
      const node = run.plan.nodes.get(elementIdOf(event.step))!;
      const indices = event.step.slice(node.id.length);
      const passed = ({ id }: Node) => begun.has(id + indices) || kept.has(id);
      const racing = (from: Node) =>
        [...reach([from], 'after')].some((join) => join.element.join === 'any' && passed(join));
      begun.add(event.step);
      for (const from of reach([node], 'before'))
        assert.ok(!open.has(from.id + indices) || racing(from), `${event.step} began before ${from.id} ended.`);
      for (const later of reach([node], 'after'))
        assert.ok(!begun.has(later.id + indices) || racing(node), `${event.step} began after ${later.id}.`);
      assert.ok(!event.parent || open.has(event.parent), `${event.step} began outside its loop.`);
      open.add(event.step);
    }
    held = [...run.state.steps.keys()];
    const changing = nodesIn(run.state, 'running').filter(({ element }) => element.mutates);
    assert.ok(changing.length < 2, 'Two tasks change one target at the same time.');
  };
};

export const honoursApprovals: Watcher = (run) => {
  const approvers = new Map<string, Set<string>>();
  const deadlines = new Map<string, number>();
  const initiators = new Set<string>();
  return (events) => {
    for (const event of events) {
      if (event.type === 'RunStarted') {
        approvers.clear();
        initiators.add(event.initiator);
      }
      if (!('step' in event)) continue;
      const approval = approvalOf(run.plan, run.plan.nodes.get(elementIdOf(event.step))!);
      if (!approval) continue;
      const own = approvers.get(event.step) ?? new Set();
      if (event.type === 'ApprovalRequested') deadlines.set(event.step, Date.parse(event.facts.until ?? '2999-01-01'));
      if (event.type === 'ApprovalGiven') {
        const { by } = event.facts;
        assert.ok(approval.allowInitiator || !initiators.has(by), `${by} approved their own run.`);
        assert.ok(!(approval.users ?? approval.teams) || by === 'cat', `${by} was not asked.`);
        assert.ok(event.at < deadlines.get(event.step)!, `${event.step} was approved too late.`);
        approvers.set(event.step, own.add(by));
      }
      if (event.type === 'StepStarted' && event.leaseSeconds)
        assert.ok(own.size >= approval.required, `${event.step} was sent without its approval.`);
    }
  };
};

export const agreesWithReaders: Watcher = (run) => {
  const read = emptyRun(UUID);
  const KINDS = {
    approving: 'approval',
    deciding: 'decision',
    inDoubt: 'settlement',
    timing: 'timer',
    backoff: 'retry',
  };
  return (events) => {
    for (const { type, data } of events.map((event) => stored(run, event)))
      evolveRead(read, { type, ...data } as RunEvent, run.now);
    const { state } = run;
    const attempt = read.attempts.get(state.attempt)!;
    const steps = [...attempt.steps.values()];
    const control = { status: runStatus(attempt), inDoubt: conditionsOf(attempt).includes('inDoubt') };
    assert.equal(attempt.finish?.status, state.status);
    assert.deepEqual(allowedControls(control), allowedControls(controlStateOf(state)));
    assert.deepEqual(Object.keys(attempt.executed!.store), Object.keys(state.store));
    if (state.status) {
      assert.equal(attempt.open.size, 0);
      if (state.status === 'Failed') assert.ok(failureOf(read, attempt)?.element, 'No element is blamed.');
      return;
    }
    const waits = waitsOf(attempt, steps, ({ id }) => id);
    const running = steps.filter(
      (step) => stepStatus(attempt, step) === 'Running' && !attempt.executed!.loops.has(step.id),
    );
    assert.ok(waits.length + running.length > 0, 'Readers see neither work nor a wait.');
    assert.deepEqual(
      innermost(attempt, running)
        .map(({ id }) => id)
        .toSorted(),
      run.steps('running', 'probing', 'updating').toSorted(),
    );
    assert.deepEqual(
      waits.flatMap(({ kind, element }) => (element ? `${kind} ${element}` : [])).toSorted(),
      Object.entries(KINDS)
        .flatMap(([phase, kind]) => run.steps(phase as keyof typeof KINDS).map((step) => `${kind} ${step}`))
        .toSorted(),
    );
    if (run.dispatching && events.length < 500) assert.notEqual(waits[0]?.kind, 'worker');
  };
};
