import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { rpc } from '../support/http.js';
import { Cli } from '../support/runlens.js';
import type { Server } from '../support/runlens.js';
import { answerOf } from '../support/workers.js';
import type { Call } from '../support/workers.js';
import { redis } from './servers.js';

export const LEASE_MS = 3000;
export const newKey = () => randomBytes(32).toString('base64');

export interface Node extends Server {
  cli: Cli;
  /** A tool's answer over MCP, as admin. A refusal is thrown. */
  call: Call;
  /** A tool's answer through the node's folder, which a worker gives too. */
  local: Call;
  grpc?: string;
}

/** The nodes of one store, each a real `runlens serve` with a folder of its own. */
export class Cluster {
  private readonly nodes: Node[] = [];

  private constructor(readonly env: Record<string, string>) {}

  static async over(eventLog: string, env: Record<string, string> = {}) {
    return new Cluster({
      RUNLENS_EVENT_LOG: eventLog,
      RUNLENS_REDIS: (await redis()).url,
      RUNLENS_ENCRYPTION_KEY: newKey(),
      RUNLENS_LEASE_SECONDS: String(LEASE_MS / 1000),
      RUNLENS_LOG_LEVEL: 'warn',
      ...env,
    });
  }

  async start(role: 'api' | 'worker' | 'all', cli = new Cli(), flags: string[] = []): Promise<Node> {
    const { env } = this;
    const started = cli.start(['serve', '--port', '0', '--role', role, ...flags], { env });
    const [, url, grpc] = await started.printed(/^listening on (\S+)\n(?:gRPC on (\S+))?/m);
    const node: Node = {
      ...started,
      cli,
      url: url!,
      grpc,
      token: role === 'worker' ? '' : readFileSync(join(cli.data, 'admin.token'), 'utf8').trim(),
      call: async (name, args) => {
        const { status, json } = await rpc(node, 'tools/call', { name, arguments: args });
        if (status !== 200) throw new Error(JSON.stringify({ status, ...json }));
        return answerOf(json.result);
      },
      local: async (name, args = {}) =>
        answerOf({ content: [{ text: await cli.text(['call', name, JSON.stringify(args)], { env }) }] }),
    };
    this.nodes.push(node);
    return node;
  }

  /** Two API nodes and two workers, started together. */
  async startFour() {
    const [a, b, ...workers] = await Promise.all(
      (['api', 'api', 'worker', 'worker'] as const).map((role) => this.start(role)),
    );
    return { a: a!, b: b!, workers };
  }

  /** Ends every node, and gives what they logged. */
  async stop(signal: NodeJS.Signals = 'SIGKILL'): Promise<string> {
    return (await Promise.all(this.nodes.splice(0).map((node) => node.stop(signal))))
      .map(({ stderr }) => stderr)
      .join('');
  }
}
