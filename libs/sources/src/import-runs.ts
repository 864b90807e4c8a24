import { refuseCrowdedJson } from '#operations/crowded-json';
import type { Caller } from '#operations/caller';
import { Required } from '#operations/fields';
import type { Shape } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { invalid } from '#operations/refusal';
import { reportEvents } from '#runs/report/report-run-events';
import type { ReportAnswer } from '#runs/report/report-run-events';
import type { RunServices } from '#runs/run-services';
import { Filing } from './filing.js';
import { FileImport } from './import-files.js';

const document: Shape = {
  schema: { anyOf: [{ type: 'object' }, { type: 'string' }] },
  expected: 'a JSON document, or JSON or YAML as text',
  accepts: (value) => typeof value === 'string' || typeof value === 'object',
  literal: true,
};

class ImportInput extends Filing {
  @Required(document) body!: string | object;
}

/** Stores all of the import's events, or none if any part of it cannot be read. */
export async function recordImport(files: FileImport, caller: Caller, services: RunServices): Promise<ReportAnswer> {
  const body = [...files.events()];
  const [problem] = files.problems;
  if (problem)
    throw invalid(`${problem.path} was not imported. ${problem.reason}`, 'Mend the document. Nothing was stored.');
  return reportEvents(body, caller, services);
}

export const importRuns: Operation<ImportInput, RunServices> = {
  name: 'import_runs',
  description:
    "Record runs from another system's own document: GitHub Actions, GitLab CI, Argo Workflows, Tekton, Temporal, OTLP JSON or CDEvents. Repeats and older snapshots change nothing.",
  kind: 'write',
  idempotent: true,
  collection: 'operate',
  permission: 'report:runs',
  unshown: ['body'],
  route: { method: 'POST', path: '/imports', textBody: true },
  input: ImportInput,
  handle({ body, ...filing }, caller, services) {
    if (typeof body === 'string') refuseCrowdedJson(body);
    const files = new FileImport(filing);
    if (typeof body !== 'string') files.addDocuments([body].flat(), 'The body');
    else files.addText(body.replace(/^\ufeff/, '').replaceAll('\r\n', '\n'), 'The body');
    return recordImport(files, caller, services);
  },
};
