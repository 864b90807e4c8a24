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
import type { OwnerAnswer, OwnerRequest } from './owner-protocol.js';

const MAX_SOCKET_PATH_BYTES = 100;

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

  private constructor(
    readonly instance: Instance,
    private readonly lock: FolderLock,
    private readonly options: InstanceOptions,
    private readonly yields: boolean,
  ) {}

  /** With `yields`, it gives the folder up when a server asks for it. */
  static async open(lock: FolderLock, options: InstanceOptions, yields: boolean): Promise<Owner> {
    let instance: Instance | undefined;
    try {
      instance = await Instance.open(options);
      const owner = new Owner(instance, lock, options, yields);
      const socket = socketFor(options.folder);
      rmSync(fileIn(options.folder, 'socket'), { force: true });
      await once(owner.server.listen(socket), 'listening');
      writePrivate(fileIn(options.folder, 'owner'), JSON.stringify({ socket, secret: owner.secret }));
      return owner;
    } catch (error) {
      await instance?.close();
      lock.release();
      throw error;
    }
  }

  get active(): boolean {
    return this.released === undefined;
  }

  handle(request: OwnerRequest): Promise<unknown> {
    const work = this.dispatch(request);
    const done = (): void => void this.working.delete(work);
    this.working.add(work);
    work.then(done, done);
    return work;
  }

  /** Finishes the calls under way, saves the views, and frees the folder. */
  release(): Promise<void> {
    return (this.released ??= (async (): Promise<void> => {
      rmSync(fileIn(this.options.folder, 'owner'), { force: true });
      await new Promise((resolve) => this.server.close(resolve));
      await Promise.allSettled(this.working);
      await this.instance.close().finally(() => this.lock.release());
    })());
  }

  private async dispatch(request: OwnerRequest): Promise<unknown> {
    if (request.method === 'yield') {
      if (!this.yields)
        throw new Refusal(
          409,
          'FOLDER_IN_USE',
          `A server already has ${this.options.folder}.`,
          'Stop it, or choose another --data.',
        );
      setImmediate(() => void this.release().catch(this.options.onFault));
      return null;
    }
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
