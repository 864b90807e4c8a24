import type { ReactNode } from 'react';
import type { RunRow } from '#runs/run-row';
import { at, download } from '../../api.js';
import { ConfirmButton } from '../../ui/confirm.js';

export function Export({ run: { uuid } }: { run: RunRow }): ReactNode {
  const save = (fields: FormData): Promise<void> =>
    download(
      { path: at`/process-runs/${uuid}/export`, query: { logs: fields.get('logs') as string } },
      `run-${uuid}.ndjson`,
    );
  return (
    <ConfirmButton label="Export" question="Save this run as a file?" act={save}>
      <p>
        It holds every attempt, redacted. <code>runlens import</code> and <code>runlens replay</code> read it.
      </p>
      <label>
        Logs
        <select name="logs">
          <option value="all">All</option>
          <option value="failed">Only those of failures</option>
          <option value="none">None</option>
        </select>
      </label>
    </ConfirmButton>
  );
}
