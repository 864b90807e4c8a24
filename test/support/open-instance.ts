import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Instance } from '#instance/instance';
import { Refusal } from '#operations/refusal';
import { unwrap } from '#operations/toolbox';

const SHARED_KEY = Buffer.alloc(32, 7).toString('base64');

/**
 * A real store in a temporary folder, in this process, on a clock that the test sets. With `eventLog`, it is a node on
 * that shared log.
 */
export async function openInstance(start = '2026-05-25T12:00:00Z', key?: string, eventLog?: string) {
  const encryptionKey = key ?? (eventLog && SHARED_KEY);
  const folder = mkdtempSync(join(tmpdir(), 'runlens-test-'));
  const clock = { now: Date.parse(start) };
  const faults: unknown[] = [];
  const open = () =>
    Instance.open({ folder, encryptionKey, eventLog, now: () => clock.now, onFault: (error) => faults.push(error) });
  const lens = {
    folder,
    clock,
    faults,
    instance: await open(),
    /** The tool's result as a client gets it. */
    tool(name: string, args: unknown = {}, as?: string) {
      const send = () => lens.instance.toolbox({ as }).call(name, args);
      return lens.instance.level()?.then(send) ?? send();
    },
    /** The answer; a refusal is thrown. */
    call: async (name: string, args: unknown = {}, as?: string): Promise<any> =>
      unwrap(await lens.tool(name, args, as)),
    report: (events: unknown, as?: string) => lens.call('report_run_events', { body: events }, as),
    list: (body: object = {}, as?: string) => lens.call('list_process_runs', { body }, as),
    get: (run: string, args: object = {}, as?: string) => lens.call('get_process_run', { run_uuid: run, ...args }, as),
    apply: (...definitions: object[]) => lens.call('apply_definitions', { body: { definitions } }),
    /** How many events are stored, apart from the audit, which records refused calls too. */
    async storedCount() {
      const { events } = await lens.instance.services.log.follow([''], null, 100_000);
      return events.filter(({ stream }) => !stream.startsWith('audit-')).length;
    },
    async restart(whileClosed?: () => unknown) {
      await lens.instance.close();
      await whileClosed?.();
      lens.instance = await open();
    },
    async close() {
      await lens.instance.close();
      rmSync(folder, { recursive: true });
      if (faults.length > 0) throw faults[0];
    },
  };
  return lens;
}

export type Lens = Awaited<ReturnType<typeof openInstance>>;

/** The refusal that a call ends in, as plain data. An answer is thrown. */
export async function refusalOf(call: Promise<unknown>) {
  const outcome = await call.catch((error: unknown) => error);
  if (outcome instanceof Refusal) return { status: outcome.status, ...outcome.problem };
  throw outcome instanceof Error ? outcome : new Error(`Not refused: ${JSON.stringify(outcome)}`);
}
