import { Gauge, Registry } from 'prom-client';

/** The gauges of one scrape. They are made afresh each time, so that no series outlives what it measured. */
export class Gauges {
  readonly registry = new Registry();

  add(name: string, help: string, ...labelNames: string[]): Gauge {
    return new Gauge({ name: `runlens_${name}`, help, labelNames, registers: [this.registry] });
  }
}
