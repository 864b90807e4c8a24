import type { Call } from '#operations/registry';
import type { Outcome } from '#operations/toolbox';
import type { Exporter } from './exporter.js';

/** Loads prom-client only in a process that may be scraped, so that no short command pays for it. */
export class Meter {
  private exporter: Exporter | undefined;

  async start(): Promise<Exporter> {
    const { Exporter } = await import('./exporter.js');
    return (this.exporter ??= new Exporter());
  }

  record(call: Call, outcome: Outcome, durationMs: number): void {
    this.exporter?.record(call, outcome, durationMs);
  }
}
