import { createInterface } from 'node:readline';
import { PassThrough } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
import { createMcpServer } from '#operations/mcp-server';
import { MAX_REQUEST_BYTES } from '#operations/toolbox';
import type { Toolbox } from '#operations/toolbox';
import { connect } from '../connect.js';
import type { Settings } from '../settings.js';
import { stopSignal } from '../stop-signal.js';
import { note, print } from '../terminal.js';

const PARSE_ERROR = JSON.stringify({
  jsonrpc: '2.0',
  id: null,
  error: { code: -32700, message: 'Parse error: the line is not valid JSON.' },
});

export async function mcp(settings: Settings, { allowWrite }: { allowWrite?: boolean }): Promise<void> {
  const connection = connect(settings, allowWrite ? ['diagnose', 'explore', 'operate'] : ['diagnose', 'explore']);
  const working = new Set<Promise<unknown>>();
  const track = <Result>(work: Promise<Result>): Promise<Result> => {
    working.add(work);
    return work.finally(() => working.delete(work));
  };
  const toolbox: Toolbox = {
    list: () => track(connection.list()),
    call: (name, args) => track(connection.call(name, args)),
  };

  // The SDK drops its answers as soon as its input ends, and passes over a broken line in silence. It gets the lines
  // through here, so that `echo REQUEST | runlens mcp` is answered either way.
  const input = new PassThrough();
  const lines = createInterface({ input: process.stdin, crlfDelay: Infinity });
  lines.on('line', (line) => {
    try {
      if (line.trim()) input.write(`${JSON.stringify(JSON.parse(line.replace(/^\ufeff/, '')))}\n`);
    } catch {
      print(PARSE_ERROR);
    }
  });
  const transport = new StdioServerTransport(input, process.stdout, { maxBufferSize: MAX_REQUEST_BYTES });
  const server = serveStdio(() => createMcpServer(toolbox), {
    transport,
    onerror: (error) => note(`runlens: ${error.message}`),
  });

  await Promise.race([new Promise((resolve) => lines.once('close', resolve)), stopSignal()]);
  lines.close();
  do {
    await Promise.allSettled(working);
    await nextTurn();
  } while (working.size > 0);
  await server.close();
  await connection.close();
}
