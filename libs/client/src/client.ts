import { Outbox } from './outbox.js';
import { ReportedRun } from './reported-run.js';
import { targetOf } from './send-batch.js';
import type { Client, ClientOptions, Run, RunOptions } from './types.js';

export type * from './types.js';

/** A client that reports runs to a Runlens server. A server that is absent, slow or refusing never makes it throw. */
export function createClient({
  url = process.env.RUNLENS_URL,
  token = process.env.RUNLENS_TOKEN,
  waitMs = 5000,
  maxBufferBytes = 16 * 1024 * 1024,
  heartbeatSeconds = 20,
  onProblem = (problem) => process.emitWarning(problem, 'RunlensWarning'),
}: ClientOptions = {}): Client {
  if (!(waitMs >= 0 && maxBufferBytes > 0 && heartbeatSeconds > 0 && heartbeatSeconds <= 86_400))
    throw new RangeError(
      'waitMs must be 0 or more, maxBufferBytes above 0, and heartbeatSeconds above 0, up to a day.',
    );
  const outbox = new Outbox(targetOf(url, token), maxBufferBytes, onProblem);
  const startRun = (options: RunOptions): ReportedRun => new ReportedRun(outbox, { waitMs, heartbeatSeconds }, options);
  return {
    startRun,
    async run<Result>(options: RunOptions, work: (run: Run) => Result): Promise<Awaited<Result>> {
      const run = startRun(options);
      try {
        const result = await work(run);
        await run.finish();
        return result;
      } catch (error) {
        // The error may well end the program, so the events are sent first.
        await run.end({ error }, true);
        throw error;
      }
    },
    flush: (ms = waitMs) => outbox.flush(ms),
    close: (ms = waitMs) => outbox.close(ms),
  };
}
