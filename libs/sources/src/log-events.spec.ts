import { describe, expect, it } from '@jest/globals';
import { logEvents } from './log-events.js';

const PLACE = { run: 'r', step: 's', at: '2026-03-02T10:00:00Z' };

describe('log text as events', () => {
  it.each([
    ['many lines', 'größer ✓\n'.repeat(100_000)],
    ['one long line of surrogate pairs', `x${'😀'.repeat(300_000)}`],
  ])('splits %s into whole characters, placed by their bytes', (_, text) => {
    const chunks = [...logEvents(PLACE, text, 7)].flatMap((event) => (event.type === 'LogAppended' ? [event] : []));
    expect(chunks.length).toBeGreaterThan(1);
    let before = '';
    for (const chunk of chunks) {
      expect([chunk.offset, chunk.text.isWellFormed()]).toEqual([7 + Buffer.byteLength(before), true]);
      before += chunk.text;
    }
    expect(before === text).toBe(true);
  });

  it('makes no event of no text', () => {
    expect([...logEvents(PLACE, '')]).toEqual([]);
  });
});
