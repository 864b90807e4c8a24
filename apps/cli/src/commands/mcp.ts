import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { PassThrough } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { parseJSONRPCMessage } from '@modelcontextprotocol/server';
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
import { withinFor } from '#instance/clients/targets';
import { remoteConnection } from '#instance/remote-connection';
import { isObject } from '#operations/json';
import { createMcpServer } from '#operations/mcp-server';
import { MAX_REQUEST_BYTES } from '#operations/toolbox';
import type { Toolbox } from '#operations/toolbox';
import { connect } from '../connect.js';
import type { Settings } from '../settings.js';
import { stopSignal } from '../stop-signal.js';
import { note, print } from '../terminal.js';

/** Long enough for a server to restart, and well within the minute that clients give a call. */
const RESTART_WAIT_MS = 10_000;

/** The answer to a line that is no message. `value` is undefined if it was not even JSON. */
function errorFor(value: unknown): string {
  const id = isObject(value) && ['string', 'number'].includes(typeof value.id) ? value.id : null;
  const error =
    value === undefined
      ? { code: -32700, message: 'Parse error: the line is not valid JSON.' }
      : { code: -32600, message: 'Invalid request: the line is not one JSON-RPC 2.0 message.' };
  return JSON.stringify({ jsonrpc: '2.0', id, error });
}

export async function mcp(
  settings: Settings,
  { allowWrite, portal }: { allowWrite?: boolean; portal?: boolean },
): Promise<void> {
  const { url, token } = settings;
  const collections = withinFor(allowWrite, portal);
  const connection = url
    ? remoteConnection(url, { token, collections }, RESTART_WAIT_MS)
    : connect(settings, collections, allowWrite ? 'worker' : undefined);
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
    if (!line.trim()) return;
    let value: unknown;
    try {
      value = JSON.parse(line.trim());
      input.write(`${JSON.stringify(parseJSONRPCMessage(value))}\n`);
    } catch {
      print(errorFor(value));
    }
  });
  const transport = new StdioServerTransport(input, process.stdout, { maxBufferSize: MAX_REQUEST_BYTES });
  const server = serveStdio(() => createMcpServer(toolbox), {
    transport,
    onerror: (error) => note(`runlens: ${error.message}`),
  });

  const answered = async (): Promise<void> => {
    await once(lines, 'close');
    do {
      await Promise.allSettled(working);
      await nextTurn();
    } while (working.size > 0);
  };
  await Promise.race([answered(), stopSignal()]);
  lines.close();
  await connection.close();
  await server.close();
}
