import { isoTime } from '#operations/duration';
import { Required, text } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { OffsetPaged, pageOfAll } from '#operations/paging';
import { RUN_REFERENCE } from '#runs/diagnosis/run-input';
import { findRunUuid } from '#runs/visibility';
import type { AgentServices } from '../agent-services.js';
import { ADAPTERS } from '../providers/adapters.js';
import type { Try } from './journal.js';

class TasksInput extends OffsetPaged {
  @Required(text(), RUN_REFERENCE) run_uuid!: string;
}

export const getAgentTasks: Operation<TasksInput, AgentServices> = {
  name: 'get_agent_tasks',
  description:
    "Each try of a run's agent tasks, oldest first: its provider, the context and skills that it was given, what more it asked for and why, and the verdict on its answer.",
  kind: 'read',
  collection: 'portal',
  route: { method: 'GET', path: '/process-runs/:run_uuid/agent-tasks' },
  input: TasksInput,
  async handle(input, caller, services) {
    const tries = await services.journal.triesOf(findRunUuid(input.run_uuid, caller, services));
    // A conversation's own id would let a reader take it up.
    const idOf = ({ sessions, resumes }: Try): string | undefined => sessions.at(-1) ?? resumes;
    const conversations = [...new Set(tries.flatMap((own) => idOf(own) ?? []))];
    return pageOfAll(tries, input, (own) => {
      const { attempt, step, role, provider, begunAt, resumes, context, requested, skills } = own;
      return {
        attempt,
        element: step,
        role,
        provider,
        startedAt: isoTime(begunAt),
        conversation: conversations.indexOf(idOf(own)!) + 1 || null,
        resumed: resumes !== undefined,
        context,
        requested,
        skills,
        verdict: own.verdict ?? null,
        reason: own.reason ?? null,
        usage: own.usage ?? null,
      };
    });
  },
};

export const getAgentProviders: Operation<OffsetPaged, AgentServices> = {
  name: 'get_agent_providers',
  description: 'What agentProviderRefs can name, with what each provider does natively, by emulation, or not at all.',
  kind: 'read',
  collection: 'portal',
  permission: 'control:processes',
  route: { method: 'GET', path: '/agent-providers' },
  input: OffsetPaged,
  handle: (input, _caller, { catalog }) =>
    pageOfAll(catalog.of('AgentProvider').sorted(), input, (provider) => {
      const { uuid, slug, name = slug, description = null, type, model = null } = provider;
      return { uuid, slug, name, description, type, model, capabilities: ADAPTERS[type].capabilities(provider) };
    }),
};
