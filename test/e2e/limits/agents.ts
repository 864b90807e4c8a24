import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { agentAction, scriptedProvider } from '../../support/agents.js';
import { upstreamServer } from '../../support/outside.js';
import { MB, answer, apply, call, define, execute, filler, fresh, post, processOf, service, times } from './rig.js';
import type { Case, Complaint } from './rig.js';

const MAIN = '---\nname: large\ndescription: A large skill.\n---\nRead on.\n';
const install = (texts: string[], main = MAIN): Promise<Complaint> =>
  post('/skills', {
    files: [{ path: 'SKILL.md', text: main }, ...texts.map((text, i) => ({ path: `${i}.md`, text }))],
  });
const outside = (fields: object = {}) => ({ kind: 'ExternalService', slug: fresh(), url: service.url, ...fields });

/** One task of the scripted agent, which is given each of the files as context. */
async function task(moves: object[], files: string[] = []): Promise<Complaint> {
  const [provider, action] = [scriptedProvider(fresh()), agentAction(fresh(), 'reviewer')];
  files.forEach((text, i) => writeFileSync(join(provider.cwd, `${i}.md`), text));
  await define(provider.definition, action);
  const elements = [
    { id: 'note', type: 'template', template: 'A note.', to: 'note', next: ['work'] },
    { id: 'work', type: 'task', action: action.slug, with: { script: [...moves, { result: {} }] } },
  ];
  const agentContext = { reviewer: files.map((_, i) => ({ name: `f${i}`, file: `${i}.md` })) };
  const failure = await execute(processOf(elements, { agentContext }), {
    agentProviderRefs: { work: provider.definition.slug },
  });
  const refusal = provider.answers().find(({ code }) => code);
  return failure ?? (refusal && `${refusal.status} ${refusal.message}`);
}

async function sync(tools: object[]): Promise<Complaint> {
  const upstream = await upstreamServer();
  upstream.tools = tools;
  const own = outside({ type: 'mcp', url: upstream.url });
  await define(own);
  const synced = await call('sync_external_tools', { external_service_uuid: own.slug, body: {} }).finally(() =>
    upstream.close(),
  );
  return synced.error ?? synced.answer.skipped[0]?.reason;
}

const tool = (i: number, bytes = 0) => ({ name: `t${i}`, inputSchema: { type: 'object', description: filler(bytes) } });

export const AGENT_CASES: Record<string, Case> = {
  'A file of a skill': { attempt: (bytes) => install([filler(bytes)]), past: /^413 .*larger than 1 MiB/ },
  'A skill': {
    attempt: (bytes) => install([...times(5, () => filler(MB)), filler(bytes - 5 * MB - MAIN.length)]),
    past: /^413 .*6 MiB in all/,
  },
  'Files of a skill': { attempt: (count) => install(times(count - 1, () => 'a')), past: /at most 500/ },
  "A skill's front matter": {
    attempt: (length) =>
      install([], `---${'\nname: large\ndescription: A large skill.\n# '.padEnd(length, 'a')}\n---\nRead on.\n`),
    past: /characters of front matter/,
  },
  'The context of a role': {
    attempt: (bytes) => task([], [filler(1000), filler(bytes - 1000)]),
    past: /^Failed .*larger than 1 MiB/,
  },
  'Requests for context in a try': {
    attempt: (count) =>
      task(times(count, () => ({ call: 'curated_request_context', args: { reason: 'To read.', store: 'note' } }))),
    past: /^429 .*may ask 200 times/,
    heavy: true,
  },
  'Conversations in a try': {
    attempt: (count) => task(times(count, (i) => ({ session: `s${i}` }))),
    past: /^Failed .*more than 10 conversations/,
  },
  'The timeout of an outside service': {
    attempt: (seconds) => apply(outside({ timeout: `${seconds}s` })),
    past: /at most 5m/,
  },
  "An outside service's response": {
    async attempt(bytes) {
      const own = outside();
      await define(own);
      service.routes['/api/padded'] = (response) =>
        response.setHeader('content-type', 'application/json').end('{}'.padEnd(bytes));
      return (await answer('curated_get_external_data', { external_service_uuid: own.slug, api_path: '/padded' }))
        .leftOut;
    },
    past: /over the service's maxResponseBytes/,
  },
  'Tools of an outside server': {
    attempt: (count) => sync(times(count, (i) => tool(i))),
    past: /^413 .*more than 500 tools/,
    heavy: true,
  },
  'All tools of an outside server': {
    attempt: (bytes) => sync(times(20, (i) => tool(i, Math.floor(bytes / 20)))),
    past: /^413 .*800000 bytes/,
    slack: 5000,
  },
  'The schema of an outside tool': {
    attempt: (bytes) => sync([tool(0, bytes - JSON.stringify(tool(0).inputSchema).length)]),
    past: /schema is over 50000 bytes/,
  },
};
