export { given } from './given.js';
export { matchers } from './matchers.js';
export { diagnoseRun, replayRun } from './recordings.js';
export type * from './types.js';
