import { hash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer } from 'node:http';
import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { Refusal } from '#operations/refusal';
import { fileIn, writePrivate } from './data-folder.js';
import type { FolderLock } from './folder-lock.js';
import { Instance } from './instance.js';
import type { InstanceOptions } from './instance.js';
import { ROLES } from './owner-protocol.js';
import type { OwnerAnswer, OwnerRequest, Role } from './owner-protocol.js';
import { rethrowPlainly } from './storage-refusal.js';

const MAX_SOCKET_PATH_BYTES = 100;
/** A newcomer asks for the folder many times a second, so one that is silent for this long has given up. */
const NEWCOMER_SILENCE_MS = 3000;

function socketFor(folder: string): string {
  const name = `runlens-${randomBytes(8).toString('hex')}`;
  if (process.platform === 'win32') return `\\\\.\\pipe\\${name}`;
  const inFolder = fileIn(folder, 'socket');
  return Buffer.byteLength(inFolder) <= MAX_SOCKET_PATH_BYTES ? inFolder : join(tmpdir(), `${name}.sock`);
}

/** The one process that has a data folder open. It answers the other commands on that folder through a socket. */
export class Owner {
  private readonly secret = randomBytes(24).toString('hex');
  private readonly server: Server = createServer((request, response) => void this.serve(request, response));
  private readonly working = new Set<Promise<unknown>>();
  private released: Promise<void> | undefined;
  private resuming: NodeJS.Timeout | undefined;
  private leaving = false;
  private closing = false;

  private constructor(
    readonly instance: Instance,
    private readonly lock: FolderLock,
    private readonly options: InstanceOptions,
    private readonly role: Role,
  ) {}

  /** A worker dispatches at once; a server does once it listens. */
  static async open(lock: FolderLock, options: InstanceOptions, role: Role): Promise<Owner> {
    let instance: Instance | undefined;
    try {
      instance = await Instance.open(options);
      const owner = new Owner(instance, lock, options, role);
      const socket = socketFor(options.folder);
      rmSync(fileIn(options.folder, 'socket'), { force: true });
      await once(owner.server.listen(socket), 'listening');
      writePrivate(fileIn(options.folder, 'owner'), JSON.stringify({ socket, secret: owner.secret }));
      if (role === 'worker') owner.work();
      return owner;
    } catch (error) {
      await instance?.close();
      lock.release();
      throw error;
    }
  }

  get active(): boolean {
    return !this.closing;
  }

  handle(request: OwnerRequest): Promise<unknown> {
    const work = this.dispatch(request);
    const done = (): void => void this.working.delete(work);
    this.working.add(work);
    work.then(done, done);
    return work;
  }

  /** Finishes the effects and calls under way, saves the views, and frees the folder. */
  async release(patienceMs?: number): Promise<void> {
    this.leaving = true;
    clearTimeout(this.resuming);
    await this.instance.windDown(patienceMs);
    return (this.released ??= (async (): Promise<void> => {
      this.closing = true;
      rmSync(fileIn(this.options.folder, 'owner'), { force: true });
      await new Promise((resolve) => this.server.close(resolve));
      await Promise.allSettled(this.working);
      await this.instance.close().finally(() => this.lock.release());
    })());
  }

  private work(): void {
    this.instance.services.dispatcher.start().catch(this.options.onFault);
  }

  /** Nothing is wrong with the effects under way, so the newcomer waits for them. */
  private makeWay(): void {
    if (this.leaving) return;
    clearTimeout(this.resuming);
    if (this.instance.services.dispatcher.hold()) this.resuming = setTimeout(() => this.work(), NEWCOMER_SILENCE_MS);
    else this.release(Infinity).catch(this.options.onFault);
  }

  private async dispatch(request: OwnerRequest): Promise<unknown> {
    if (request.method === 'yield') {
      const yields = ROLES.indexOf(request.to) > ROLES.indexOf(this.role);
      if (yields) setImmediate(() => this.makeWay());
      return yields;
    }
    // Whoever is to rebuild broken views comes this way.
    if (this.instance.healthy) await this.instance.level()?.catch(rethrowPlainly);
    const toolbox = this.instance.toolbox(request.credentials);
    return request.method === 'list' ? toolbox.list() : toolbox.call(request.name, request.args);
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const answer = (body: OwnerAnswer): void => void response.end(JSON.stringify(body));
    try {
      // A wrong secret is an earlier owner's: the sender reads the address again.
      if (hash('sha256', request.headers.authorization ?? '') !== hash('sha256', this.secret)) {
        request.resume().on('end', () => response.writeHead(401).end());
      } else answer({ result: await this.handle((await json(request)) as OwnerRequest) });
    } catch (error) {
      if (error instanceof Refusal) answer({ refusal: { status: error.status, ...error.problem } });
      else response.destroy();
    }
  }
}
