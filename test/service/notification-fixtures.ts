import { afterEach, beforeEach } from '@jest/globals';
import { openInstance } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { reply, startReceiver } from '../support/receiver.js';
import type { Receiver } from '../support/receiver.js';
import { MINUTE } from './monitoring-fixtures.js';

export const BASE = 'https://runlens.example.com';
export const SIGNING_KEY = `whsec_${Buffer.alloc(32, 7).toString('base64')}`;

/** Gives each test a store with a signing key, and a receiver that takes everything. */
export function eachWithReceiver(take: (lens: Lens, receiver: Receiver) => void) {
  let lens: Lens;
  let receiver: Receiver;
  const share = (name: string, value: string) => lens.call('set_secret', { name, body: { value, shared: true } });
  beforeEach(async () => {
    [lens, receiver] = await Promise.all([openInstance(), startReceiver()]);
    receiver.handler = reply(200, 'ok');
    await share('signing', SIGNING_KEY);
    take(lens, receiver);
  });
  afterEach(() => Promise.all([receiver.close(), lens.close()]));
  return {
    share,
    define: (fields: object = {}, slug = 'hook') =>
      lens.apply({ kind: 'Notification', slug, url: `${receiver.url}/${slug}`, signingSecret: 'signing', ...fields }),
    /** Lets time pass, by default enough for any failure to settle, and gives each Notification a turn. */
    after: (ms = MINUTE) => {
      lens.clock.now += ms;
      return lens.instance.services.notifier.tick(BASE);
    },
    bodies: (slug = 'hook') => receiver.effectsOn(`/${slug}`).map(({ body }) => JSON.parse(body)),
  };
}
