import type { ReactNode } from 'react';
import type { Blocker } from '#engine/start/start-request';
import { linkTo } from '../../place.js';
import { Hint } from '../../ui/hint.js';
import { SetCredential } from '../profile/credentials.js';
import type { Field } from './values.js';

export function isAbout({ code, field }: Blocker, { path, called, task }: Field): boolean {
  if (path[0] === 'agentProviderRefs') return code === 'AGENT_PROVIDER_MISSING' && field === task;
  return field === called && (path[0] === 'context' ? code === 'CONTEXT_MISSING' : code.startsWith('PARAMETER_'));
}

/** A hint for a tool's caller, reworded for one who fills in a form. */
export function inFormWords(hint: string): string {
  return hint
    .replace(/Look at them again\. To go ahead.*/s, 'Cancel, look at the form again, and then start.')
    .replace(/Merge into body: \{".*/s, '')
    .replace('Put a real value in place of <…>.', '')
    .replace(/Store your own with .*/s, 'You can store your own here.')
    .replace(/Call wait_process_run .*/s, 'Wait until that run ends, or stop it.')
    .replace(/Call (?:curated_run_process|get_plan) with .*/s, '')
    .replace(/Send the same values .*/s, 'To start another, reload this page.')
    .trim();
}

/** One that no field of the form can mend. */
export function OtherBlocker({ code, message, hint, field, run }: Blocker): ReactNode {
  return (
    <div className="notice warn">
      <strong>{message}</strong>
      <p>
        <Hint text={inFormWords(hint)} /> {run && <a href={linkTo(['runs', run])}>Open that run</a>}
      </p>
      {code === 'CREDENTIAL_MISSING' && <SetCredential label={`Store ${field}`} name={field} />}
    </div>
  );
}
