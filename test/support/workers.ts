import { afterEach } from '@jest/globals';
import { startReceiver } from './receiver.js';
import type { Receiver } from './receiver.js';
import { Cli, newFolder, until } from './runlens.js';
import { stdioSession } from './stdio-session.js';

export type Call = (tool: string, args?: object) => Promise<any>;

/** The answer in a tool's result, with or without an envelope. A refusal is thrown. */
export function answerOf({ isError, content: [{ text }] }: any): any {
  if (isError) throw new Error(text);
  const answer = JSON.parse(text);
  return answer.contentType ? answer.body.response : answer;
}

const receivers: Receiver[] = [];
afterEach(() => Promise.all(receivers.splice(0).map((receiver) => receiver.close())));

/**
 * A data folder with the entities a, b and c. The process `deploy` sends two effects that must not be repeated, to
 * /ENTITY/first and /ENTITY/second; `later` waits a second and then sends the second.
 */
export async function folderWithWork(env?: Record<string, string>) {
  const [cli, receiver] = [new Cli(newFolder(), env), await startReceiver()];
  receivers.push(receiver);
  const second = { id: 'second', type: 'task', action: 'second' };
  const process = (slug: string, first: object) => ({
    kind: 'Process',
    slug,
    resources: ['services'],
    elements: [{ id: 'first', ...first, next: ['second'] }, second],
  });
  const definitions = [
    { kind: 'Resource', slug: 'services' },
    ...['a', 'b', 'c'].map((slug) => ({ kind: 'Entity', resource: 'services', slug })),
    ...['first', 'second'].map((slug) => ({
      kind: 'Action',
      slug,
      type: 'http',
      request: { method: 'POST', url: `${receiver.url}/{{ entity.slug }}/${slug}` },
    })),
    process('deploy', { type: 'task', action: 'first' }),
    process('later', { type: 'timer', delay: '1s' }),
  ];
  await cli.text(['apply', '-f', '-'], { input: JSON.stringify(definitions) });
  return {
    cli,
    receiver,
    paths: () => receiver.requests.map(({ path }) => path),
    arrived: (path: string) => until(() => receiver.effectsOn(path).length),
    start: async (slug: string, entity = 'a') => (await cli.text(['run', slug, entity])).trim(),
    /** How the run stands once it has ended or needs a person. */
    outcome: async (run: string) =>
      JSON.parse(await cli.text(['call', 'wait_process_run', JSON.stringify({ run_uuid: run, timeoutSeconds: 45 })]))
        .body.response,
    /** `runlens mcp`, once it has answered a call. */
    async mcp(...flags: string[]) {
      const session = stdioSession(cli, ...flags);
      const call: Call = async (tool, args) => answerOf(await session.call(tool, args));
      await call('describe_me');
      return { ...session, call };
    },
  };
}

export type Folder = Awaited<ReturnType<typeof folderWithWork>>;
