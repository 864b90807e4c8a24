import { useImperativeHandle, useLayoutEffect, useRef, useState } from 'react';
import type { ReactNode, Ref } from 'react';
import { scrollMapOf } from './scroll-map.js';

const SPARE_ROWS = 20;
/** A move longer than this is a drag of the scroll bar. */
const LEAP = 3000;
/** How far the scroll bar may lag behind the content before it is put right. */
const DRIFT = 20_000;

/** The rows from `from` up to `to` that lie in one block, all counted from 0. */
export interface Slice {
  block: number;
  from: number;
  to: number;
}

export interface RowsHandle {
  /** Puts the row in the middle, or as near to it as the ends allow. */
  show(row: number): void;
}

interface Props {
  label: string;
  className: string;
  count: number;
  rowHeight: number;
  /** Rows are fetched, and so drawn, in blocks of this many. */
  blockSize: number;
  ref?: Ref<RowsHandle>;
  /** The reader has scrolled up. */
  onBack?: () => void;
  children: (slice: Slice) => ReactNode;
}

export const indicesOf = ({ from, to }: Pick<Slice, 'from' | 'to'>): number[] =>
  Array.from({ length: to - from }, (_, i) => from + i);

/**
 * Any number of rows of one height, of which only those in sight are drawn. Where they are taller than an element may
 * be, the scroll bar still spans them all, while a wheel or a key moves them pixel for pixel.
 */
export function Rows({ label, className, count, rowHeight, blockSize, ref, onBack, children }: Props): ReactNode {
  const box = useRef<HTMLDivElement>(null);
  const placed = useRef({ scroll: 0, content: 0 });
  const [{ scroll, content }, setPlace] = useState(placed.current);
  const [sight, setSight] = useState(0);
  const map = scrollMapOf(count * rowHeight);

  function moveTo(top: number): void {
    const own = box.current!;
    const wanted = Math.max(0, Math.min(top, count * rowHeight - own.clientHeight));
    own.scrollTop = map.scrollAt(wanted);
    setPlace((placed.current = { scroll: own.scrollTop, content: wanted }));
  }

  function onScroll(): void {
    const { scrollTop, scrollHeight, clientHeight } = box.current!;
    const moved = scrollTop - placed.current.scroll;
    if (moved === 0) return;
    if (moved < 0 && scrollHeight - scrollTop - clientHeight > rowHeight) onBack?.();
    const top = Math.abs(moved) > LEAP ? map.contentAt(scrollTop) : placed.current.content + moved;
    const exact = map.contentAt(scrollTop - DRIFT) + DRIFT === map.contentAt(scrollTop);
    if (Math.abs(map.scrollAt(top) - scrollTop) > (exact ? 1 : DRIFT)) moveTo(top);
    else setPlace((placed.current = { scroll: scrollTop, content: top }));
  }

  useImperativeHandle(ref, () => ({ show: (row) => moveTo((row + 0.5) * rowHeight - box.current!.clientHeight / 2) }));
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setSight(entry!.contentRect.height));
    observer.observe(box.current!);
    return () => observer.disconnect();
  }, []);

  const to = Math.min(count, Math.ceil((content + sight) / rowHeight) + SPARE_ROWS);
  const from = Math.min(to, Math.max(0, Math.floor(content / rowHeight) - SPARE_ROWS));
  const blocks = indicesOf({ from: Math.floor(from / blockSize), to: Math.ceil(to / blockSize) });
  return (
    <div ref={box} className={`run-rows ${className}`} role="group" aria-label={label} tabIndex={0} onScroll={onScroll}>
      <div style={{ height: map.height }}>
        <div style={{ top: from * rowHeight - content + scroll, gridAutoRows: rowHeight }}>
          {blocks.map((block) =>
            children({ block, from: Math.max(from, block * blockSize), to: Math.min(to, (block + 1) * blockSize) }),
          )}
        </div>
      </div>
    </div>
  );
}
