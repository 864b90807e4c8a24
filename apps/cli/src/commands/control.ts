import type { Standing } from '#runs/diagnosis/standing';
import { withCalls } from '../connect.js';
import type { Call } from '../connect.js';
import { follow } from '../follow.js';
import { parseJsonArgument } from '../settings.js';
import type { Settings } from '../settings.js';
import { rethrowAsFlags } from '../start-flags.js';
import { print, printJson } from '../terminal.js';

interface Options {
  step?: string;
  response?: string;
  comment?: string;
  follow?: boolean;
  json?: boolean;
}

async function act(
  settings: Settings,
  tool: string,
  run: string,
  body: object,
  options: Options,
): Promise<number | void> {
  const { step: element, comment, json } = options;
  const send = (call: Call): Promise<Standing> =>
    call<Standing>(tool, { run_uuid: run, body: { ...body, element, comment } }).catch(rethrowAsFlags);
  if (options.follow) return follow(settings, json, send);
  const standing = await withCalls(settings, send);
  return json ? printJson(standing) : print(standing.summary ?? '');
}

export function control(
  settings: Settings,
  options: Options,
  run: string,
  action: string,
  outcome?: string,
): Promise<number | void> {
  const response = options.response && parseJsonArgument('--response', options.response);
  return act(settings, 'control_process_run', run, { action, outcome, response }, options);
}

export function decide(settings: Settings, options: Options, run: string, decision: string): Promise<number | void> {
  return act(settings, 'decide_approval', run, { decision }, options);
}
