import { AxisBottom, AxisLeft } from '@visx/axis';
import type { TickRendererProps } from '@visx/axis';
import { GridRows } from '@visx/grid';
import { useParentSize } from '@visx/responsive';
import { scaleBand, scaleLinear } from '@visx/scale';
import { BarStack } from '@visx/shape';
import { useState } from 'react';
import type { KeyboardEvent, ReactNode } from 'react';
import { timeText, toneOf } from '../../ui/facts.js';
import { countText } from '../../ui/numbers.js';
import type { Unit } from '../runs/periods.js';
import { STACK } from './bars.js';
import type { Bar } from './bars.js';

const [TOP, BASE, HEIGHT] = [8, 148, 170];
const COUNT_TICKS = 4;
const CHARACTER_WIDTH = 7.5;
const WIDEST_BAR = 96;
/** One failure among thousands of runs can still be seen and clicked. */
const THINNEST = 3;
const ARROWS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1, ArrowDown: -1, ArrowUp: 1 };

interface Props {
  bars: Bar[];
  unit: Unit;
  timezone: string;
  linkOf: (start: string, status: string) => string;
}

/** The bars are one stop for Tab, and the arrow keys move among them. */
function moveFocus(event: KeyboardEvent<SVGElement>): void {
  if (!(event.key in ARROWS)) return;
  event.preventDefault();
  const links = [...event.currentTarget.querySelectorAll('a')];
  links[links.indexOf(event.target as HTMLAnchorElement) + ARROWS[event.key]!]?.focus();
}

const Tick = ({ x, y, formattedValue }: TickRendererProps): ReactNode => (
  <text x={x} y={y}>
    {formattedValue}
  </text>
);

export function Plot({ bars, unit, timezone, linkOf }: Props): ReactNode {
  const { parentRef, width } = useParentSize({ debounceTime: 0, initialSize: { width: 300 } });
  const [told, tell] = useState<string>();
  const nameOf = (start: string): string =>
    unit === 'hour' ? timeText(start, timezone).slice(0, 16) : start.slice(0, unit === 'month' ? 7 : 10);
  const labelLength = unit === 'month' ? 7 : unit === 'hour' && bars.length > 26 ? 11 : 5;

  const most = Math.max(1, ...bars.map(({ total }) => total));
  const y = scaleLinear<number>({ domain: [0, most], range: [BASE, TOP] }).nice(COUNT_TICKS);
  const counts = y.ticks(COUNT_TICKS).filter(Number.isInteger);
  const left = (countText(counts.at(-1)!).length + 1.5) * CHARACTER_WIDTH;
  const span = Math.max(1, Math.min(width - left, bars.length * WIDEST_BAR));
  const x = scaleBand({ domain: bars.map(({ start }) => start), range: [left, left + span], padding: 0.2 });
  const every = Math.ceil(((labelLength + 3) * CHARACTER_WIDTH) / x.step());
  const least = y.invert(BASE - THINNEST);

  return (
    <div className="chart" ref={parentRef}>
      <svg
        height={HEIGHT}
        role="group"
        aria-label="Bars; the arrow keys move among them"
        onKeyDown={moveFocus}
        onMouseLeave={() => tell(undefined)}
      >
        <g aria-hidden>
          <GridRows scale={y} left={left} width={width - left} tickValues={counts} />
          <AxisLeft
            axisClassName="chart-counts"
            scale={y}
            left={left}
            tickValues={counts}
            tickFormat={(count) => countText(Number(count))}
            tickComponent={Tick}
            tickLength={6}
            hideAxisLine
            hideTicks
          />
          <AxisBottom
            axisClassName="chart-periods"
            scale={x}
            top={BASE}
            tickValues={x.domain().filter((_, i) => i % every === Math.floor(Math.min(every, bars.length) / 2))}
            tickFormat={(start) => nameOf(start).slice(-labelLength)}
            tickComponent={Tick}
            tickLength={5}
          />
        </g>
        <BarStack<Bar, string>
          data={bars}
          keys={STACK}
          value={(bar, status) => (bar.counts.has(status) ? Math.max(least, bar.counts.get(status)!) : 0)}
          x={({ start }) => start}
          xScale={x}
          yScale={y}
          color={toneOf}
        >
          {(stacks) =>
            stacks
              .flatMap((stack) => stack.bars.filter(({ height }) => height > 0))
              .toSorted((a, b) => a.index - b.index)
              .map(({ bar: { data }, key: status, color, ...box }, place) => {
                const text = `${nameOf(data.start)}: ${countText(data.counts.get(status)!)} ${status}`;
                return (
                  <a
                    key={`${data.start} ${status}`}
                    href={linkOf(data.start, status)}
                    aria-label={text}
                    tabIndex={place === 0 ? 0 : -1}
                    onMouseEnter={() => tell(text)}
                    onFocus={() => tell(text)}
                    onBlur={() => tell(undefined)}
                  >
                    <rect
                      className={color}
                      data-status={status}
                      x={box.x}
                      y={box.y}
                      width={box.width}
                      height={box.height - 0.5}
                    />
                  </a>
                );
              })
          }
        </BarStack>
      </svg>
      {told && (
        <p className="chart-told" aria-hidden>
          {told}
        </p>
      )}
    </div>
  );
}
