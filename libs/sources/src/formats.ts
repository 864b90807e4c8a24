import type { SourceLimits } from '#runs/run-services';
import { argo } from './argo/argo.js';
import { cdevents } from './cdevents/cdevents.js';
import type { Format } from './format.js';
import { github } from './github/github.js';
import { gitlab } from './gitlab/gitlab.js';
import { otlp } from './otlp/otlp.js';
import { PLAIN_LOG_LIMITS } from './plain-log/plain-log-events.js';
import { tekton } from './tekton/tekton.js';
import { temporal } from './temporal/temporal.js';

export const FORMATS: readonly Format[] = [github, gitlab, argo, tekton, temporal, otlp, cdevents];

export const SOURCE_LIMITS: SourceLimits = new Map([
  ['file', PLAIN_LOG_LIMITS],
  ...FORMATS.map(({ source, limits }) => [source, limits] as const),
]);
