import { writeFileSync } from 'node:fs';
import { bareEndpoint } from '#instance/clients/targets';
import { Refusal, messageOf } from '#operations/refusal';
import { VERSION } from '#operations/version';
import { UsageError } from '../settings.js';
import type { Settings } from '../settings.js';
import { note, paint, print, printJson } from '../terminal.js';
import { amidCluster } from './doctor-cluster.js';
import { httpLink } from './doctor-http.js';
import { Examination } from './doctor-layers.js';
import type { Layers } from './doctor-link.js';
import { maskerFor } from './doctor-secrets.js';
import { stdioLink } from './doctor-stdio.js';

const MAX_TIMEOUT_SECONDS = 3600;
const COLOURS = { ok: 'green', failed: 'red', skipped: 'dim' } as const;

interface Options {
  allowWrite?: boolean;
  timeout: number;
  report?: string;
  json?: boolean;
}

interface Check {
  layer: string;
  status: keyof typeof COLOURS;
  detail?: string;
  remedy?: string;
  ms?: number;
}

async function examine(layers: Layers, mask: (text: string) => string): Promise<Check[]> {
  const checks: Check[] = [];
  for (const [layer, check] of Object.entries(layers)) {
    if (checks.some(({ status }) => status === 'failed')) {
      checks.push({ layer, status: 'skipped' });
      continue;
    }
    const started = performance.now();
    const outcome = await check().then(
      (detail) => ({ status: 'ok' as const, detail: mask(detail) }),
      (error: unknown) => ({
        status: 'failed' as const,
        detail: mask(messageOf(error)),
        remedy: mask((error instanceof Refusal && error.hint) || 'Check that --data or --url leads to Runlens.'),
      }),
    );
    checks.push({ layer, ...outcome, ms: Math.round(performance.now() - started) });
  }
  return checks;
}

function lineOf({ layer, status, detail = '' }: Check): string {
  return `${paint(COLOURS[status], status.padEnd(7))}  ${layer.padEnd(12)}  ${detail}`.trimEnd();
}

export async function doctor(
  settings: Settings,
  { allowWrite = false, timeout, report, json }: Options,
): Promise<number> {
  if (timeout < 1 || timeout > MAX_TIMEOUT_SECONDS)
    throw new UsageError(`--timeout must be from 1 to ${MAX_TIMEOUT_SECONDS} seconds.`);
  if (report === '') throw new UsageError('--report is empty.');
  const { url, token, folder } = settings;
  const mask = maskerFor(settings);
  const link = url ? httpLink(url, token, timeout * 1000) : stdioLink(settings, timeout * 1000);
  const examination = new Examination(link, settings, allowWrite);
  const layers = amidCluster(examination.layers, settings, timeout * 1000);
  const checks = await examine(layers, mask).finally(() => examination.close());
  const failed = checks.find(({ status }) => status === 'failed');
  const findings = {
    ok: !failed,
    failed: failed?.layer ?? null,
    target: mask(url ? bareEndpoint(url) : folder),
    transport: link.transport,
    checks,
    at: new Date().toISOString(),
    runlens: VERSION,
    node: process.version,
    platform: `${process.platform} ${process.arch}`,
  };

  if (json) printJson(findings);
  else {
    const verdict = failed ? `The first layer that fails is ${failed.layer}. ${failed.remedy}` : 'Every layer works.';
    print(...checks.map(lineOf), '', verdict);
  }
  if (report) {
    writeFileSync(report, `${JSON.stringify(findings, null, 2)}\n`);
    note(`Saved the report as ${report}.`);
  }
  return failed ? 1 : 0;
}
