/** Well under what any browser allows an element: Firefox stops at 17 million pixels, and Chromium at 33. */
const MAX_HEIGHT = 4_000_000;
/** This far from each end, the scroll bar and the content move alike, so that both reach the end together. */
const MARGIN = 100_000;

/** Between a scroll bar's position and the position in content that is taller than an element may be. */
export interface ScrollMap {
  height: number;
  contentAt(scrollTop: number): number;
  scrollAt(contentTop: number): number;
}

export function scrollMapOf(contentHeight: number): ScrollMap {
  const height = Math.min(contentHeight, MAX_HEIGHT);
  const excess = contentHeight - height;
  const shift = (top: number, whole: number): number =>
    excess && Math.round(excess * Math.min(1, Math.max(0, (top - MARGIN) / (whole - 2 * MARGIN))));
  return {
    height,
    contentAt: (scrollTop) => scrollTop + shift(scrollTop, height),
    scrollAt: (contentTop) => contentTop - shift(contentTop, contentHeight),
  };
}
