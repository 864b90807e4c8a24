import { inspect, types } from 'node:util';

const MAX_CAUSES = 32;
const MESSAGE_LENGTH = 4000;
const TRACE_LENGTH = 16_000;

export interface Thrown {
  /** What was thrown, and then each of its causes. */
  chain: unknown[];
  status: 'Failed' | 'Timeout';
  message: string | undefined;
  trace: string;
}

const isError = (value: unknown): value is Error => types.isNativeError(value) || value instanceof Error;

function causeOf(value: unknown): unknown {
  if (!isError(value)) return undefined;
  const { cause, errors } = value as Partial<AggregateError>;
  return cause ?? (Array.isArray(errors) ? errors[0] : undefined);
}

function lineOf(value: unknown): string {
  if (isError(value)) return [value.name === 'Error' ? '' : value.name, value.message].filter(Boolean).join(': ');
  if (typeof value !== 'object' || value === null) return value === undefined ? '' : String(value as string);
  // Any other field may hold a request with its credentials.
  return 'message' in value && typeof value.message === 'string' ? value.message : '';
}

function read(error: unknown): Thrown {
  const chain = [error];
  for (let next = causeOf(error); next && !chain.includes(next) && chain.length < MAX_CAUSES; next = causeOf(next))
    chain.push(next);
  const traces = chain.map((own) => (isError(own) && own.stack) || lineOf(own) || inspect(own, { depth: -1 }));
  return {
    chain,
    status: chain.some((own) => isError(own) && own.name === 'TimeoutError') ? 'Timeout' : 'Failed',
    message: chain.map(lineOf).findLast(Boolean)?.slice(0, MESSAGE_LENGTH),
    trace: `${traces.map((trace) => trace.slice(0, TRACE_LENGTH)).join('\nCaused by: ')}\n`,
  };
}

/** Anything can be thrown, even a value whose getters throw. That must not take the place of the user's error. */
export function thrownOf(error: unknown): Thrown {
  try {
    return read(error);
  } catch {
    return { chain: [error], status: 'Failed', message: undefined, trace: 'What was thrown could not be read.\n' };
  }
}
