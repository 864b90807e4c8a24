import { isObject } from '#operations/json';
import type { JsonObject } from '#operations/json';
import type { EndedStepStatus } from '#runs/statuses';
import { textAt } from '../fields.js';
import { enumOf, fieldsOf, payloadValue } from './proto-json.js';

export const timeoutNamed = enumOf('TimeoutType', {
  StartToClose: 1,
  ScheduleToStart: 2,
  ScheduleToClose: 3,
  Heartbeat: 4,
});
const TIMEOUTS = {
  StartToClose: 'Timed out: the worker did not finish it in time (start-to-close)',
  ScheduleToStart: 'Timed out: no worker took it from the task queue (schedule-to-start)',
  ScheduleToClose: 'Timed out: it did not succeed in the time allowed for all attempts (schedule-to-close)',
  Heartbeat: 'Timed out: the worker stopped sending heartbeats (heartbeat)',
};
/** What Go and JavaScript call an error that has no type of its own. */
const PLAIN_TYPES = /^(?:Error|errorString|wrapErrors?|joinError|fundamental|withStack|withMessage)$/;

/** One failure of a chain of causes. */
export interface Link {
  fields: JsonObject;
  /** Its type and message, as far as they can be read. */
  line?: string;
  stack?: string;
  /** It only says which activity, child workflow or Nexus operation failed. */
  wraps: boolean;
}

export const timeoutText = (type: unknown): string => {
  const name = timeoutNamed(type);
  return name ? TIMEOUTS[name] : 'Timed out';
};

function linkOf(fields: JsonObject): Link {
  // Where the attributes are encoded, the plain message is a placeholder.
  const own = fields.encodedAttributes ? fieldsOf(payloadValue(fields.encodedAttributes)) : fields;
  const message = textAt(own.message);
  const type = textAt(fieldsOf(fields.applicationFailureInfo).type);
  const named = type && !PLAIN_TYPES.test(type) && !message?.startsWith(type) ? type : undefined;
  return {
    fields,
    line: fields.timeoutFailureInfo
      ? timeoutText(fieldsOf(fields.timeoutFailureInfo).timeoutType)
      : [named, message].filter(Boolean).join(': ') || undefined,
    stack: textAt(own.stackTrace),
    wraps: Boolean(
      fields.activityFailureInfo ??
      fields.childWorkflowExecutionFailureInfo ??
      fields.nexusOperationExecutionFailureInfo,
    ),
  };
}

/** A failure and its causes, outermost first. */
export function chainOf(failure: unknown): Link[] {
  const chain: Link[] = [];
  for (let next = failure; isObject(next); next = chain.at(-1)!.fields.cause) chain.push(linkOf(fieldsOf(next)));
  return chain;
}

/** The innermost cause that can be read. A timeout's cause is an earlier attempt's failure, so both are told. */
export function reasonOf(chain: Link[]): string | undefined {
  const innermost = chain.findLast(({ line, wraps }) => line && !wraps);
  const timeout = chain.find(({ fields }) => fields.timeoutFailureInfo);
  if (!timeout) return innermost?.line;
  return innermost?.fields.timeoutFailureInfo ? timeout.line : `${timeout.line}. Last failure: ${innermost?.line}`;
}

/** For an end that Temporal records only as a failure. */
export function statusOf(chain: Link[]): EndedStepStatus {
  const { timeoutFailureInfo, canceledFailureInfo } = chain.find(({ wraps }) => !wraps)?.fields ?? {};
  return timeoutFailureInfo ? 'Timeout' : canceledFailureInfo ? 'Cancelled' : 'Failed';
}

/** The chain as a stack trace, with the innermost cause last. */
export function traceOf(chain: Link[]): string {
  return chain
    .filter(({ line, stack, wraps }) => !wraps && (line ?? stack))
    .map(
      ({ line, stack }, i) => `${i > 0 ? 'Caused by: ' : ''}${[line, stack?.trimEnd()].filter(Boolean).join('\n')}\n`,
    )
    .join('');
}
