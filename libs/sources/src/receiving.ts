import type { Caller } from '#operations/caller';
import { invalid } from '#operations/refusal';
import type { ReportedEvent } from '#runs/events';
import type { ReportAnswer } from '#runs/report/report-run-events';
import type { RunServices } from '#runs/run-services';
import type { Format } from './format.js';
import { FileImport } from './import-files.js';
import { recordImport } from './import-runs.js';
import type { Filing } from './filing.js';
import { Unreadable } from './source-file.js';

/** A receiver's answer. `ignored` counts what told of no run, which is no fault in a live stream. */
export type Receipt = ReportAnswer & { ignored: number };

/** Does the reading, and refuses the request if it is faulty. */
export function readBody<Result>(read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    throw error instanceof Unreadable ? invalid(error.message, 'Mend the request. Nothing was stored.') : error;
  }
}

/** Stores events that a receiver has mapped already, fitted and filed as those of an import are. */
export function recordReceived(
  events: Iterable<ReportedEvent>,
  filing: Filing,
  caller: Caller,
  services: RunServices,
): Promise<ReportAnswer> {
  const mapped: Format = { source: '', holds: '', limits: {}, read: () => [events], events: () => events };
  const files = new FileImport(filing, [mapped]);
  files.addDocuments([], 'The body');
  return recordImport(files, caller, services);
}
