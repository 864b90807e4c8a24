import { REMOVALS_ENDED, RUN_EXPIRED } from '#runs/retention/markers';
import { LEAD_TAKEN } from './leadership.js';

/** The events before which a stream is cut off. Any other stream that lacks its start is damaged. */
export const CUT_AT = [RUN_EXPIRED, REMOVALS_ENDED, 'LedgerSummarised', LEAD_TAKEN];
