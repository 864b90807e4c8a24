import type { SourceLimits } from '#runs/run-services';
import { cdevents } from './cdevents/cdevents.js';
import type { Format } from './format.js';
import { github } from './github/github.js';
import { otlp } from './otlp/otlp.js';
import { PLAIN_LOG_LIMITS } from './plain-log/plain-log-events.js';

export const FORMATS: readonly Format[] = [github, otlp, cdevents];

export const SOURCE_LIMITS: SourceLimits = new Map([
  ['file', PLAIN_LOG_LIMITS],
  ...FORMATS.map(({ source, limits }) => [source, limits] as const),
]);
