import { expect, it } from '@jest/globals';
import { FUZZ_TIMEOUT_MS, fuzz } from '../support/fuzz.js';
import type { Target } from '../support/fuzz.js';
import { openInstance } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';

/** A test with a store of its own, in which no worker, poller or notifier runs unless `prepare` starts one. */
export function withstands<Input>(what: string, prepare: (lens: Lens) => Target<Input> | Promise<Target<Input>>): void {
  it(
    `withstands changes to ${what}`,
    async () => {
      const lens = await openInstance();
      try {
        const { faults, accepted } = await fuzz(lens, await prepare(lens));
        if (faults.length > 0) throw new Error(faults.join('\n\n'));
        // Input that is always refused would try only the first check.
        expect(accepted).toBeGreaterThan(0);
      } finally {
        await lens.close();
      }
    },
    FUZZ_TIMEOUT_MS,
  );
}
