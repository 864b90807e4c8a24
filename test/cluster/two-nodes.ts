import { afterEach, beforeEach } from '@jest/globals';
import type { EventLog } from '#event-log/event-log';
import { openInstance } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';

/** Gives each test two instances in this process, on a shared log of their own. */
export function eachWithNodes(newLog: () => Promise<string>, take: (a: Lens, b: Lens) => unknown): void {
  let nodes: [Lens, Lens];
  beforeEach(async () => {
    const address = await newLog();
    const open = () => openInstance(undefined, undefined, address);
    nodes = [await open(), await open()];
    await take(...nodes);
  });
  afterEach(() => Promise.all(nodes.map((node) => node.close())));
}

type Method = 'append' | 'read' | 'rewrite' | 'delete';

/** Has `instead` stand in for the node's next such call on a stream with this prefix. */
export function intercept(
  { instance }: Lens,
  method: Method,
  prefix: string,
  instead: (send: () => Promise<unknown>) => Promise<unknown>,
): void {
  const log: Record<Method, (...args: any[]) => Promise<unknown>> = instance.services.log satisfies EventLog;
  const real = log[method];
  log[method] = (...args) => {
    const send = () => real.apply(log, args);
    if (!args[0].startsWith(prefix)) return send();
    log[method] = real;
    return instead(send);
  };
}

/** The other work is done just before that call is sent. */
export function before(node: Lens, method: Method, prefix: string, work: () => Promise<unknown>): void {
  intercept(node, method, prefix, (send) => work().then(send));
}

/** The other work is done while that call's answer is on its way. */
export function during(node: Lens, method: Method, prefix: string, work: () => Promise<unknown>): void {
  intercept(node, method, prefix, (send) => send().then((answer) => work().then(() => answer)));
}

/** How many times the work waits for a read of the log. Reads that are under way together count as one. */
export async function roundTripsOf({ instance }: Lens, work: () => Promise<unknown>): Promise<number> {
  const { log } = instance.services;
  const read = log.read.bind(log);
  let [trips, underWay] = [0, 0];
  log.read = (...args) => {
    if (underWay++ === 0) trips++;
    return read(...args).finally(() => underWay--);
  };
  await work().finally(() => (log.read = read));
  return trips;
}
