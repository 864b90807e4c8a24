export const countText = (count: number): string => count.toLocaleString('en');

export const counted = (count: number, noun: string, plural = `${noun}s`): string =>
  `${countText(count)} ${count === 1 ? noun : plural}`;

/** A few failures among many runs must not read as none. */
export function rateText(rate: number): string {
  return rate > 0 && rate < 0.001 ? '<0.1%' : rate.toLocaleString('en', { style: 'percent', maximumFractionDigits: 1 });
}
