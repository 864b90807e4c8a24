import { Socket } from 'node:net';
import { Client, DatabaseError, Pool } from 'pg';
import type { ClientBase, ClientConfig, PoolClient, QueryConfig } from 'pg';
import { shownAddress } from '../log-address.js';
import { LogDamaged, LogUnavailable } from '../storage-errors.js';

export const QUICK_MS = 3000;
const LISTEN_AGAIN_MS = 1000;

// A plan is kept for the life of a connection, and one made while the table was small would scan all of it.
const SETTINGS = `
  SET enable_seqscan = off; SET jit = off; SET plan_cache_mode = force_generic_plan; SET statement_timeout = 0;
  SET lock_timeout = 0;
  SET default_transaction_isolation = 'read committed';
  SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`;

/** By SQLSTATE: a missing table or function, or a corrupt page. */
const DAMAGE = /^(?:42P01|42883|XX00[12])$/;
/** Bad data, a full disk, a limit, or an error of our own. Anything else, such as a failover or a lost right, may pass. */
const LASTING = /^(?:22|23|53100|54|P0)/;

/** The statement was on its way, so it may have taken effect. */
export class AnswerLost extends LogUnavailable {}

function causeOf(error: unknown): string {
  const { message, code } = error as NodeJS.ErrnoException;
  return message.includes('client password must be')
    ? 'it needs a password, and none was given'
    : message || String(code);
}

/** Ends the connection once nothing has passed over it for this long, however long a large answer takes. */
async function unlessSilent<Result>(client: ClientBase, ms: number, work: Promise<Result>): Promise<Result> {
  const socket = (client as Client).connection.stream as Socket;
  const onSilence = (): void => {
    // After this process has been busy, timers fire before it reads what has arrived meanwhile.
    const { bytesRead } = socket;
    setImmediate(() => bytesRead === socket.bytesRead && socket.destroy(new Error(`no answer in ${ms / 1000} s`)));
  };
  socket.setTimeout(ms).on('timeout', onSilence);
  return work.finally(() => socket.setTimeout(0).off('timeout', onSilence));
}

/** The connections to one PostgreSQL database. */
export class Server {
  readonly where: string;
  private readonly config: ClientConfig;
  private readonly pool: Pool;
  private readonly sockets = new Set<Socket>();
  private listener: Client | undefined;
  private relisten: NodeJS.Timeout | undefined;

  constructor(url: string) {
    this.where = shownAddress(url);
    this.config = {
      connectionString: url,
      fallback_application_name: 'runlens',
      connectionTimeoutMillis: QUICK_MS,
      stream: () => {
        const socket: Socket = new Socket().once('close', () => this.sockets.delete(socket));
        this.sockets.add(socket);
        return socket;
      },
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000,
    };
    this.pool = new Pool({
      ...this.config,
      max: 8,
      // A query's own promise tells of its broken connection, and an idle one is replaced.
      // oxlint-disable-next-line typescript/no-misused-promises -- The pool awaits it, though its types do not say so.
      onConnect: (client) => unlessSilent(client, QUICK_MS, client.on('error', () => undefined).query(SETTINGS)),
    });
    this.pool.on('error', () => undefined);
  }

  /** Runs one statement, as a transaction of its own. A `silenceMs` of 0 waits for ever. */
  async query<Row extends unknown[]>(query: QueryConfig, silenceMs: number): Promise<Row[]> {
    const client: PoolClient = await this.pool.connect().catch((error: unknown) => {
      throw new LogUnavailable(this.where, causeOf(error));
    });
    try {
      const { rows } = await unlessSilent(client, silenceMs, client.query<Row>({ ...query, rowMode: 'array' }));
      client.release();
      return rows;
    } catch (error) {
      client.release(true);
      const code = error instanceof DatabaseError ? error.code! : '';
      if (DAMAGE.test(code)) throw new LogDamaged(this.where, causeOf(error));
      throw LASTING.test(code) ? error : new AnswerLost(this.where, causeOf(error));
    }
  }

  /** What is sent while the connection is down is missed. */
  listen(channel: string, hear: (payload: string | undefined) => void): void {
    const client = (this.listener = new Client(this.config));
    client
      .on('notification', ({ payload }) => hear(payload))
      .on('error', () => void client.end())
      .on('end', () => {
        if (this.listener === client) this.relisten = setTimeout(() => this.listen(channel, hear), LISTEN_AGAIN_MS);
      })
      .connect()
      .then(() => client.query(`LISTEN ${channel}`))
      .catch(() => client.end());
  }

  async close(): Promise<void> {
    this.listener = undefined;
    clearTimeout(this.relisten);
    await this.pool.end();
    // The client leaves one open whose sign-in failed on this side.
    for (const socket of this.sockets) socket.destroy();
  }
}
