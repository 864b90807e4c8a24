import { collectionsFor } from '#instance/clients/targets';
import { isObject } from '#operations/json';
import { Refusal } from '#operations/refusal';
import { unwrap } from '#operations/toolbox';
import type { Tool, ToolResult } from '#operations/toolbox';
import { connect } from '../connect.js';
import type { Settings } from '../settings.js';
import { plural } from '../terminal.js';
import { HELLO, finding } from './doctor-link.js';
import type { Layers, Link, Session } from './doctor-link.js';

const BAD_ARGUMENT = 'doctor_probe';
const NEW_TOKEN = 'runlens token create --user NAME --collection';
const MEND_PROXY = 'Check that --url leads to Runlens, and that no gateway on the way rewrites its messages.';

interface Me {
  user?: { slug?: string };
  permissions?: string[];
  tokenExpiresAt?: string | null;
}

const hasStatus = (error: unknown, ...statuses: number[]): error is Refusal =>
  error instanceof Refusal && statuses.includes(error.status);
const namesOf = (tools: Tool[]): string => tools.map(({ name }) => name).join(', ');

/** One examination. Each layer relies on those before it. None writes. */
export class Examination {
  readonly layers: Layers = {
    process: () => this.link.checkProcess(),
    transport: () => this.transport(),
    token: () => this.token(),
    discovery: () => this.discovery(),
    arguments: () => this.badArguments(),
    read: () => this.read(),
    rights: () => this.rights(),
    reconnection: () => this.reconnection(),
  };
  private session: Session | undefined;
  private me: Me = {};
  private tools: Tool[] = [];
  /** A tool that only reads, and needs no arguments. */
  private reader = '';

  constructor(
    private readonly link: Link,
    private readonly settings: Settings,
    private readonly allowWrite: boolean,
  ) {}

  async close(): Promise<void> {
    await this.session?.close();
  }

  private async greet(): Promise<string> {
    this.session = this.link.open();
    const { serverInfo, protocolVersion } = (await this.session.ask('initialize', HELLO)) as {
      serverInfo?: { name: string; version: string };
      protocolVersion: string;
    };
    if (serverInfo?.name !== 'runlens') throw finding('What answers is not the MCP server of Runlens.', MEND_PROXY);
    await this.session.notify('notifications/initialized');
    return `Runlens ${serverInfo.version} speaks MCP ${protocolVersion} over ${this.link.transport}.`;
  }

  private async call(name: string, args: object): Promise<unknown> {
    return unwrap((await this.session!.ask('tools/call', { name, arguments: args })) as ToolResult);
  }

  private async list(): Promise<Tool[]> {
    return ((await this.session!.ask('tools/list', {})) as { tools: Tool[] }).tools;
  }

  private async transport(): Promise<string> {
    return this.greet().catch((error: unknown) => {
      if (hasStatus(error, 401, 429)) return `Runlens answers over ${this.link.transport}.`;
      throw error;
    });
  }

  private async token(): Promise<string> {
    const { token, as } = this.settings;
    try {
      this.me = (await this.call('describe_me', {})) as Me;
    } catch (error) {
      if (hasStatus(error, 403)) return 'It is accepted, though not for describe_me.';
      if (as && hasStatus(error, 404)) throw finding(error.message, `Give --as a user of this folder. ${error.hint}`);
      if (!hasStatus(error, 401)) throw error;
      if (token && error.message.startsWith('No token'))
        throw finding('The token was sent, but did not arrive.', 'Have the proxy pass the Authorization header on.');
      const make = `An admin makes one with: ${NEW_TOKEN} ${collectionsFor(this.allowWrite).join()}`;
      throw finding(error.message, `Set RUNLENS_TOKEN to a valid token; one in the URL is not read. ${make}`);
    }
    const user = this.me.user?.slug ?? 'a known user';
    if (!token) return `A folder needs none; acting as ${user}.`;
    return `It belongs to ${user}${this.me.tokenExpiresAt ? `, until ${this.me.tokenExpiresAt}` : ''}.`;
  }

  private async discovery(): Promise<string> {
    this.tools = await this.list();
    const broken = this.tools.filter((tool) => tool.inputSchema?.type !== 'object' || !isObject(tool.annotations));
    if (broken.length > 0) throw finding(`These tools lack a schema or annotations: ${namesOf(broken)}.`, MEND_PROXY);
    const readers = this.tools.filter(
      ({ annotations, inputSchema }) =>
        annotations.readOnlyHint && !(inputSchema.required as string[] | undefined)?.length,
    );
    const reader = readers.find(({ name }) => name === 'list_process_runs') ?? readers[0];
    if (!reader) {
      const remedy = `Use a token with an enabled collection that reads: ${NEW_TOKEN} ${collectionsFor().join()}`;
      throw finding('No tool to read with is listed.', remedy);
    }
    this.reader = reader.name;
    return `The list holds ${plural(this.tools.length, 'tool')}.`;
  }

  private async badArguments(): Promise<string> {
    try {
      await this.call(this.reader, { [BAD_ARGUMENT]: true });
    } catch (error) {
      if (!hasStatus(error, 400)) throw error;
      if (`${error.message} ${error.hint}`.includes(BAD_ARGUMENT)) return 'An unknown argument is refused by name.';
    }
    throw finding(`${this.reader} did not refuse an unknown argument by name.`, MEND_PROXY);
  }

  /** It tells only a count, so that a report holds nothing of a run. */
  private async read(): Promise<string> {
    const { items, total } = (await this.call(this.reader, {})) as { items: { uuid: string }[]; total: number };
    if (this.reader !== 'list_process_runs') return `${this.reader} answers.`;
    if (items[0]) await this.call('get_process_run', { run_uuid: items[0].uuid });
    return `list_process_runs finds ${plural(total, 'run')}${items[0] ? ', and get_process_run explains the latest' : ''}.`;
  }

  private async rights(): Promise<string> {
    const { user: { slug = 'The user' } = {}, permissions } = this.me;
    const writers = this.tools.filter(({ annotations }) => !annotations.readOnlyHint);
    if (writers.length > 0) {
      const remedy = 'Have the proxy pass the Runlens-Collections header on, or narrow the token with --collection.';
      throw finding(`A read-only connection is offered tools that write: ${namesOf(writers)}.`, remedy);
    }
    for (const [permission, role] of [
      ['read', 'viewer'],
      ...(this.allowWrite ? [['control:processes', 'operator']] : []),
    ]) {
      if (permissions && !permissions.includes(permission!))
        throw finding(
          `${slug} lacks the permission ${permission}.`,
          `Ask an admin for a RoleBinding to the role ${role}.`,
        );
    }
    if (!this.allowWrite) return `${slug} may read, and is offered no tool that writes.`;
    const connection = connect(this.settings, collectionsFor(true));
    const tools = await connection.list().finally(() => connection.close());
    if (tools.some(({ name }) => name === 'run_process')) return `${slug} may read, and start processes.`;
    const remedy = `Use a token with the collection operate: ${NEW_TOKEN} ${collectionsFor(true).join()}`;
    throw finding('run_process is not offered.', remedy);
  }

  private async reconnection(): Promise<string> {
    await this.close();
    await this.greet();
    if (namesOf(await this.list()) !== namesOf(this.tools))
      throw finding('A new connection is offered other tools.', 'Have the address lead to one server only.');
    await this.call(this.reader, {});
    return 'A new connection finds the same tools, and reads.';
  }
}
