import { responseOf } from './mcp-clients.js';
import type { Cli } from './runlens.js';

/** `runlens mcp`, spoken to line by line, so that a test sees its process and all that it prints. */
export function stdioSession(cli: Cli, ...flags: string[]) {
  const started = cli.start(['mcp', ...flags]);
  let lastId = 0;
  const ask = async (method: string, params?: object): Promise<any> => {
    const id = `request-${++lastId}`;
    started.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`);
    const [line] = await started.printed(new RegExp(`^.*"${id}".*\n`, 'm'));
    return JSON.parse(line).result;
  };
  const call = (name: string, args: object = {}) => ask('tools/call', { name, arguments: args });
  return {
    ...started,
    call,
    tools: async (): Promise<string[]> => (await ask('tools/list')).tools.map(({ name }: any) => name),
    countRuns: async (): Promise<number> => responseOf(await call('list_process_runs')).total,
    leave() {
      started.child.stdin.end();
      return started.ended;
    },
  };
}
