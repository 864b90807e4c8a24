import { randomUUID } from 'node:crypto';
import { shorten } from '#evidence/clean';
import { LineBuffer } from '#evidence/line-buffer';
import { Redactor, secretsIn } from '#evidence/redactor';
import { Refusal, messageOf } from '#operations/refusal';
import type { ReportedEvent } from '#runs/events';
import { logEvents } from '#sources/log-events';
import { callsOver, connect } from '../connect.js';
import { pairsOf } from '../pairs.js';
import { UsageError } from '../settings.js';
import type { Settings } from '../settings.js';
import { stopSignal } from '../stop-signal.js';
import { note } from '../terminal.js';
import { exitAs, runChild } from './child.js';
import type { Exit } from './child.js';
import { gitLabels } from './git-labels.js';
import { Spool } from './spool.js';

const HEARTBEAT_MS = 20_000;
const TTL_SECONDS = 90;
/** How long the exit waits for a server that takes nothing. A data folder may first have to catch up its views. */
const PATIENCE_MS = { server: 5000, folder: 30_000 };

interface Options {
  process: string;
  entity?: string;
  team?: string;
  label?: string[];
}

const now = (): string => new Date().toISOString();

/** The secrets among arguments such as `--password=x`, `--token x` and `API_KEY=x`. */
function secretsInArguments(command: string[]): string[] {
  return command.flatMap((argument, i) => {
    const [, name, value] = /^-{0,2}([\w-]+)=(.*)$/s.exec(argument) ?? [];
    const option = command[i - 1]?.startsWith('--') && !argument.startsWith('-') ? command[i - 1] : '';
    return name ? secretsIn(value, name) : secretsIn(argument, option);
  });
}

async function record(
  spool: Spool,
  command: string[],
  secrets: string[],
  names: object,
  labels: object,
): Promise<Exit> {
  const redactor = new Redactor(secrets);
  const words = command.map((word) => redactor.text(word));
  const line = redactor.text(
    words.map((word) => (/^[\w@%+=:,./*-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(' '),
  );
  const run = `exec/${randomUUID()}`;
  const step = shorten(line.replace(/\s+/g, ' '), 60);
  const beat = (): void => spool.add({ run, type: 'Heartbeat', at: now(), ttlSeconds: TTL_SECONDS });
  const description = {
    // With DB_PASSWORD=postgres, the run must still be filed under the entity postgres, where its team can see it.
    ...(new Redactor().value(names) as object),
    labels: redactor.value(labels),
    source: 'exec',
    initiator: { context: 'me' },
    parameters: { command: shorten(line, 65_536) },
  };
  spool.add({ run, type: 'RunStarted', at: now(), ...description } as unknown as ReportedEvent);
  spool.add({ run, type: 'StepStarted', at: now(), step });
  beat();
  const beating = setInterval(beat, HEARTBEAT_MS);

  let offset = 0;
  const listen = (): ((bytes: Buffer | null) => void) => {
    const buffer = new LineBuffer();
    return (bytes) => {
      const text = redactor.log(bytes ? buffer.push(bytes) : buffer.end().replace(/(?<=[^])$/, '\n'));
      for (const event of logEvents({ run, step, at: now() }, text, offset)) spool.add(event);
      offset += Buffer.byteLength(text);
    };
  };
  const exit = await runChild(command, { folder: spool.folder, listen });
  clearInterval(beating);

  const { code, signal, error } = exit;
  const failure = signal === 'SIGINT' ? 'Cancelled' : 'Failed';
  const message = error ? redactor.text(error) : signal ? `Terminated by ${signal}` : `Exited with code ${code}`;
  spool.add({
    run,
    type: 'StepFinished',
    at: now(),
    step,
    exitCode: code,
    ...(code === 0 ? { status: 'Success' } : { status: failure, message }),
  });
  spool.add({ run, type: 'RunFinished', at: now(), status: code === 0 ? 'Completed' : failure });
  return exit;
}

function reasonOf(error: unknown): string {
  if (error === undefined) return 'Runlens did not answer in time.';
  return error instanceof Refusal ? `${error.message} ${error.hint}` : messageOf(error);
}

export async function exec(settings: Settings, { label, ...names }: Options, command: string[]): Promise<never> {
  if (!command[0]) throw new UsageError('The command is empty.');
  const labels = { ...gitLabels(), ...Object.fromEntries(pairsOf('--label', label)) };
  const secrets = [...secretsIn({ ...process.env }), ...secretsInArguments(command), settings.token ?? ''];
  const connection = connect(settings);
  let spool: Spool | undefined;
  try {
    spool = new Spool(callsOver(connection));
  } catch (error) {
    note(`runlens: this run is not recorded. ${reasonOf(error)}`);
  }

  const exit = await (spool ? record(spool, command, secrets, names, labels) : runChild(command, undefined));
  if (exit.error) note(`runlens: ${exit.error}`);
  // The command has ended, so a signal now means not to wait for the sending.
  const sending = spool?.finish(PATIENCE_MS[settings.url ? 'server' : 'folder']) ?? Promise.resolve(false);
  if (await Promise.race([sending, stopSignal().then(() => false)])) {
    await connection.close().catch((error: unknown) => note(`runlens: ${reasonOf(error)}`));
    if (exit.code !== 0 && process.stderr.isTTY)
      note(`runlens: recorded. See: runlens why ${spool?.uuid?.slice(0, 8)}`);
  } else if (spool) {
    note(
      `runlens: this run is not recorded yet. ${reasonOf(spool.error)}`,
      `runlens: to send it later: runlens import ${spool.path}`,
    );
  }
  return exitAs(exit);
}
