import { hostname } from 'node:os';
import { resolve } from 'node:path';
import type { AgentProvider } from '#catalog/agent-definitions';
import type { Job } from '#engine/actions/job';
import { stepIdOf } from '#engine/decide/execution';
import type { Outcome } from '#engine/decide/tasks';
import { variablesOf } from '#engine/decide/variables';
import type { Step } from '#engine/extensions';
import { parseDuration } from '#operations/duration';
import { Refusal } from '#operations/refusal';
import type { AgentServices } from '../agent-services.js';
import { ADAPTERS } from '../providers/adapters.js';
import type { Adapter } from '../providers/adapter.js';
import { assignmentOf } from './assignment.js';
import { gather } from './contract.js';
import { converse } from './converse.js';
import { sessionOf, sharerOf } from './journal.js';
import type { Try } from './journal.js';
import { judge } from './verdict.js';

const RESUMED: Outcome = {
  kind: 'absent',
  message: 'Its agent was interrupted, and goes on with the same conversation.',
};

const inDoubt = (why: string): Outcome => ({
  kind: 'unknown',
  status: 'Failed',
  message: `Its agent was interrupted. ${why}`,
});

/** Names the present try of a step. */
export function attemptNameOf(state: Step['state'], node: Step['node']): string {
  return `${state.attempt}/${stepIdOf(state, node)}/${state.steps.get(node.id)!.try}`;
}

/** One try of an agent task, or the look at one that was interrupted. */
class AgentTask {
  private readonly run: string;
  private readonly attempt: string;
  private readonly adapter: Adapter;
  /** Of this task, oldest first. */
  private readonly earlier: Try[];

  constructor(
    private readonly job: Job,
    private readonly step: Step,
    private readonly provider: AgentProvider,
    private readonly tries: Try[],
    private readonly services: AgentServices,
  ) {
    const { state, node } = step;
    this.run = state.uuid;
    this.attempt = attemptNameOf(state, node);
    this.adapter = ADAPTERS[provider.type];
    this.earlier = tries.filter(({ task }) => task === job.idempotencyKey);
  }

  /** A worker that was killed has left its agent's token behind, and its try without an end. */
  async endEarlierTries(): Promise<void> {
    const { tokens, journal } = this.services;
    for (const { token, attempt, verdict } of this.earlier) {
      await tokens.revoke(token, this.step.state.initiator);
      if (!verdict) await journal.note(this.run, attempt, 'TaskEnded', { verdict: 'interrupted' });
    }
  }

  async perform(): Promise<Outcome> {
    const { job, step, provider, adapter, attempt, run, services } = this;
    const { state, node, redactor } = step;
    const { journal, tokens, catalog, now, onFault } = services;
    const { role, collections = [], result } = job.action;
    const here = resolve(job.workspace ?? provider.cwd ?? '');
    const last = this.earlier.at(-1);
    const resumed = this.conversationFor(here);
    // A task that has attached a workspace meanwhile ends where it began.
    const cwd = resumed && resumed === last ? last.cwd : here;
    const shelf = { catalog, rights: services.callerNamed(state.initiator).rights, store: state.store, redactor };
    const given = await gather(state.plan.process, role!, variablesOf(state, node), cwd, shelf);
    const skills = services.pinSkills(job.action.skills ?? [], last?.skills);
    const pinned = skills.map(({ name, version }) => ({ name, version }));
    const { id, secret } = await tokens.issue({
      user: state.initiator,
      name: `agent ${run} ${attempt}`,
      collections,
      task: { run, entity: state.entity.uuid, attempt, role: role!, skills: pinned },
      expiresAt: now() + parseDuration(job.timeout)!,
    });
    try {
      const resumes = resumed && sessionOf(resumed);
      const context = given.map(({ text: _text, ...facts }) => facts);
      const place = { task: job.idempotencyKey, step: stepIdOf(state, node), host: hostname(), cwd };
      await journal.note(run, attempt, 'TaskBegun', {
        ...place,
        role: role!,
        provider: provider.slug,
        token: id,
        resumes,
        context,
        skills: pinned,
      });
      const assignment = assignmentOf({
        attempt,
        role: role!,
        instructions: (job.effect.body as { prompt: string }).prompt,
        context: given.flatMap(({ name, hash, text }) => (hash ? [{ name, hash, text: text! }] : [])),
        skills,
        refused: last?.reason,
        resultSchema: result!,
        tools: services.toolServer.current,
      });
      const heard = await converse(job, redactor, {
        provider,
        cwd,
        env: { RUNLENS_TOKEN: secret },
        spent: this.tries.flatMap((other) => (resumes && other.sessions.at(-1) === resumes && other.usage) || []),
        launch: (scratch) =>
          resumes
            ? adapter.resume(resumes, assignment, provider, scratch)
            : adapter.start(assignment, provider, scratch),
        onSession: (session) => journal.note(run, attempt, 'SessionOpened', { session }).catch(onFault),
      });
      // Read after its own are noted, since the other role may be at work beside this one.
      const tries = await journal.triesOf(run).catch(() => this.tries);
      const sharedWith = sharerOf({ role: role!, sessions: heard.sessions }, tries);
      if (sharedWith)
        heard.error = `The provider gave the ${role} the conversation of the ${sharedWith.role}, so its answer does not count.`;
      const { outcome, verdict, reason } = judge(heard, attempt, job.action, provider.slug, redactor);
      await journal.note(run, attempt, 'TaskEnded', { verdict, reason, usage: heard.usage }).catch(onFault);
      return outcome;
    } finally {
      await tokens.revoke(id, state.initiator).catch(onFault);
    }
  }

  /** An agent may have done any part of its work, so only its own conversation can go on with it unasked. */
  async lookUp(): Promise<Outcome> {
    const { job, step, provider, adapter } = this;
    const last = this.earlier.at(-1);
    if (step.state.restoredIn !== undefined) return inDoubt('It may have gone on after the backup.');
    if (!last) return { kind: 'absent', message: 'Its agent had not been started.' };
    if (sharerOf(last, this.tries)) return inDoubt('Its provider gave it the conversation of another role.');
    const { status, resume } = adapter.capabilities(provider);
    if (status === 'native' && last.verdict !== 'failed' && last.verdict !== 'refused') {
      const launch = (): ReturnType<Adapter['start']> => adapter.status!(sessionOf(last), last.attempt);
      const heard = await converse(job, step.redactor, { provider, cwd: last.cwd, launch });
      const { verdict, outcome } = judge(heard, last.attempt, job.action, provider.slug, step.redactor);
      if (verdict === 'accepted') {
        await this.services.journal.note(this.run, last.attempt, 'TaskEnded', { verdict, usage: heard.usage });
        return outcome;
      }
      if (!heard.resumable) return inDoubt('Its provider has neither a result that counts nor a way to go on.');
    }
    if (resume === 'unsupported') return inDoubt('Its provider cannot resume a conversation.');
    if (!sessionOf(last)) return inDoubt('It had named no conversation to resume.');
    return this.canResume(last, last.cwd) ? RESUMED : inDoubt(`Its conversation is on the machine ${last.host}.`);
  }

  private canResume(earlier: Try, cwd: string): boolean {
    const { adapter, provider } = this;
    return (
      adapter.capabilities(provider).resume !== 'unsupported' &&
      sessionOf(earlier) !== undefined &&
      !sharerOf(earlier, this.tries) &&
      (!adapter.keepsSessionsLocally || (earlier.host === hostname() && earlier.cwd === cwd))
    );
  }

  /** Its own, or with `continues` the latest in its role. Never another role's. */
  private conversationFor(cwd: string): Try | undefined {
    const { role, continues } = this.job.action;
    const own = this.earlier.at(-1);
    if (own) return this.canResume(own, own.cwd) ? own : undefined;
    const latest = this.tries.findLast((other) => other.role === role && other.provider === this.provider.slug);
    return continues && latest && this.canResume(latest, cwd) ? latest : undefined;
  }
}

export async function performAgent(job: Job, step: Step, services: AgentServices): Promise<Outcome> {
  const { state, node } = step;
  const slug = state.providers![node.id]!;
  const provider = services.catalog.of('AgentProvider').withKey(slug);
  const probes = state.steps.get(node.id)!.phase === 'probing';
  try {
    if (!provider)
      throw new Refusal(409, 'AGENT_PROVIDER_MISSING', `The provider ${slug} has been deleted.`, 'Define it again.');
    const task = new AgentTask(job, step, provider, await services.journal.triesOf(state.uuid), services);
    await task.endEarlierTries();
    return await (probes ? task.lookUp() : task.perform());
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const message = `${error.message} ${error.hint}`;
    return probes ? inDoubt(message) : { kind: 'failure', status: 'Failed', message, final: true };
  }
}
