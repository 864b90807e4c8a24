import { Graph as Layout, layout } from '@dagrejs/dagre';
import { useEffect, useMemo, useRef } from 'react';
import type { ReactNode } from 'react';
import type { GraphAnswer, GraphElement } from '#engine/operations/get-run-graph';
import { linkHere } from '../../../place.js';
import { useAnswer } from '../../../queries.js';
import { toneOf } from '../../../ui/facts.js';
import { Hints, Loaded } from '../../../ui/states.js';
import { ROOMY } from '../../../every-item.js';
import { partOf } from '../subject.js';
import type { Subject } from '../subject.js';

const NODE = { width: 124, height: 46 };

interface Point {
  x: number;
  y: number;
}

interface Drawing {
  width: number;
  height: number;
  places: Map<string, Point>;
  edges: { from: string; to: string; isBody: boolean; points: Point[] }[];
}

function drawingOf(elements: GraphElement[]): Drawing {
  const graph = new Layout().setGraph({ rankdir: 'LR', nodesep: 14, ranksep: 26, marginx: 4, marginy: 4 });
  for (const { id } of elements) graph.setNode(id, { ...NODE });
  const edges = elements
    .flatMap(({ id, next, body }) =>
      [...next, ...(body ? [body] : [])].map((to) => ({ from: id, to, isBody: to === body })),
    )
    .filter(({ to }) => graph.hasNode(to));
  for (const { from, to } of edges) graph.setEdge(from, to, {});
  layout(graph);
  const sideOf = (id: string, side: number): Point => {
    const { x, y } = graph.node(id) as Point;
    return { x: x + (side * NODE.width) / 2, y };
  };
  const { width, height } = graph.graph() as Drawing;
  return {
    width,
    height,
    places: new Map(elements.map(({ id }) => [id, graph.node(id) as Point])),
    edges: edges.map((edge) => {
      const bends = (graph.edge(edge.from, edge.to) as { points: Point[] }).points.slice(1, -1);
      return { ...edge, points: [sideOf(edge.from, 1), ...bends, sideOf(edge.to, -1)] };
    }),
  };
}

/** It leaves and reaches each point level, so that an arrow meets its box squarely. */
function pathOf(points: Point[]): string {
  return points
    .map(({ x, y }, i) => {
      const before = points[i - 1];
      return before ? `C${(before.x + x) / 2},${before.y} ${before.x},${y} ${x},${y}` : `M${x},${y}`;
    })
    .join(' ');
}

function Drawn({ elements, version }: { elements: GraphElement[]; version: string | null }): ReactNode {
  // A version has one shape, and only the statuses change.
  const { width, height, places, edges } = useMemo(() => drawingOf(elements), [version]);
  const box = useRef<HTMLDivElement>(null);
  const reached = new Map(elements.flatMap((element) => (element.status ? [[element.id, element]] : [])));
  const isTaken = (from: string, to: string): boolean =>
    reached.has(from) && reached.has(to) && reached.get(from)!.chosen?.includes(to) !== false;
  const notable = elements.find(({ status }) => status && !['good', 'quiet'].includes(toneOf(status)));
  const centre = notable && places.get(notable.id);
  useEffect(() => {
    const own = box.current!;
    if (centre) own.scrollTo(centre.x - own.clientWidth / 2, centre.y - own.clientHeight / 2);
  }, [centre]);
  return (
    <div ref={box} className="run-graph" role="group" aria-label="Process graph" tabIndex={0}>
      <div style={{ width, height }}>
        <svg width={width} height={height} aria-hidden>
          <marker id="run-arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">
            <path d="M0 0 8 4 0 8z" />
          </marker>
          {edges.map(({ from, to, isBody, points }) => (
            <path
              key={`${from} ${to}`}
              d={pathOf(points)}
              strokeDasharray={isBody ? '4 3' : undefined}
              opacity={isTaken(from, to) ? 1 : 0.4}
              markerEnd="url(#run-arrow)"
            />
          ))}
        </svg>
        {elements.map(({ id, type, status, next, body }) => (
          <a
            key={id}
            href={status ? linkHere({ stepName: id, stepStatus: null }) : undefined}
            className={status ? toneOf(status) : 'run-unreached'}
            title={`${id} (${type})${body ? `, repeats ${body}` : ''}${next.length > 0 ? `, leads to ${next.join(', ')}` : ''}`}
            style={{ ...NODE, left: places.get(id)!.x - NODE.width / 2, top: places.get(id)!.y - NODE.height / 2 }}
          >
            <strong>{id}</strong>
            <span>
              {status ?? 'not reached'} · {type}
            </span>
          </a>
        ))}
      </div>
    </div>
  );
}

export function Graph(subject: Subject): ReactNode {
  const query = useAnswer<GraphAnswer>(partOf(subject, 'graph', ROOMY), { live: true, keep: true });
  return (
    <Loaded query={query}>
      {({ elements, definitionVersion, hints }) => (
        <>
          <Hints hints={hints} />
          {elements && <Drawn elements={elements} version={definitionVersion} />}
        </>
      )}
    </Loaded>
  );
}
