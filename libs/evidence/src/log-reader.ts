import { cleanLine, linesOf, shorten } from './clean.js';
import { TELLING, scoreLine } from './line-score.js';

export const EVIDENCE_BYTES = 4096;
export const TAIL_LINES = 20;
const LINE_LENGTH = 400;
const LINES_BEFORE = 4;
const LINES_AFTER = 10;
const MAX_LEADS = 24;
const KEPT_TAIL_LINES = 60;

export interface Passage {
  startLine: number;
  lines: string[];
}

export interface Reading {
  /** The most telling line, if any line tells. */
  message: string | null;
  evidence: Passage[];
  tail: string[];
  totalLines: number;
}

/** A line that may show the cause, with the lines around it. */
interface Lead extends Passage {
  line: number;
  score: number;
  text: string;
}

/** Finds the evidence in a redacted log. It takes the log piece by piece, and keeps a bounded amount of it. */
export class LogReader {
  private totalLines = 0;
  private recent: string[] = [];
  private leads: Lead[] = [];
  private collecting: Lead[] = [];

  /** `text` is whole lines, but for the log's last. */
  push(text: string): this {
    for (const raw of linesOf(text)) this.pushLine(shorten(cleanLine(raw), LINE_LENGTH));
    return this;
  }

  copy(): LogReader {
    return Object.assign(new LogReader(), structuredClone(this));
  }

  result(): Reading {
    const ranked = this.ranked();
    const best = ranked[0];
    return {
      message: best && best.score >= TELLING ? best.text.replace(/^##\[error\]/, '').trim() : null,
      evidence: this.passages(ranked),
      tail: this.recent.slice(-TAIL_LINES),
      totalLines: this.totalLines,
    };
  }

  private pushLine(text: string): void {
    const line = ++this.totalLines;
    if (this.collecting.length > 0) {
      for (const lead of this.collecting) lead.lines.push(text);
      if (line - this.collecting[0]!.line >= LINES_AFTER) this.collecting.shift();
    }
    const score = scoreLine(text);
    if (score > 0) this.addLead(line, score, text);
    if (this.recent.push(text) > 2 * KEPT_TAIL_LINES) this.recent = this.recent.slice(-KEPT_TAIL_LINES);
  }

  private addLead(line: number, score: number, text: string): void {
    if (this.leads.some((lead) => lead.text === text)) return;
    const before = this.recent.slice(-LINES_BEFORE);
    const lead = { line, score, text, startLine: line - before.length, lines: [...before, text] };
    this.collecting.push(lead);
    if (this.leads.push(lead) < 2 * MAX_LEADS) return;
    // Among equals, both the first (where trouble began) and the last (which ended the step) are worth keeping.
    const earliest = this.leads.toSorted((a, b) => b.score - a.score || a.line - b.line).slice(0, MAX_LEADS / 4);
    const latest = this.leads.toSorted((a, b) => b.score - a.score || b.line - a.line).slice(0, MAX_LEADS);
    this.leads = [...new Set([...earliest, ...latest])];
  }

  /** A step usually stops soon after its cause, so a lead loses up to 2 points for lying far from the end. */
  private ranked(): Lead[] {
    const worth = (lead: Lead): number => lead.score - Math.min(2, Math.floor((this.totalLines - lead.line) / 200));
    const tells = (lead: Lead): number => Number(lead.score >= TELLING);
    return this.leads.toSorted((a, b) => tells(b) - tells(a) || worth(b) - worth(a) || a.line - b.line);
  }

  private passages(ranked: Lead[]): Passage[] {
    const chosen = new Map<number, string>();
    let bytesLeft = EVIDENCE_BYTES;
    const take = ({ startLine, lines }: Passage, from: number, to: number): void => {
      const step = to < from ? -1 : 1;
      for (let line = from; line !== to + step; line += step) {
        const text = lines[line - startLine];
        if (text === undefined) return;
        if (chosen.has(line)) continue;
        const cost = Buffer.byteLength(text) + 1;
        if (cost > bytesLeft) return;
        bytesLeft -= cost;
        chosen.set(line, text);
      }
    };
    const around = (lead: Lead, before: number, after: number): void => {
      take(lead, lead.line, lead.line + after);
      take(lead, lead.line, lead.line - before);
    };
    const kept = this.recent.slice(-KEPT_TAIL_LINES);
    const tail = { startLine: this.totalLines - kept.length + 1, lines: kept };

    for (const lead of ranked.slice(0, 3)) around(lead, 0, 0);
    for (const lead of ranked.slice(0, 3)) around(lead, 1, 2);
    for (const lead of ranked.slice(0, MAX_LEADS)) around(lead, LINES_BEFORE, LINES_AFTER);
    if (!ranked.some((lead) => lead.score > TELLING)) take(tail, this.totalLines, tail.startLine);

    const passages: Passage[] = [];
    for (const [line, text] of [...chosen].toSorted(([a], [b]) => a - b)) {
      if (chosen.has(line - 1)) passages.at(-1)!.lines.push(text);
      else passages.push({ startLine: line, lines: [text] });
    }
    return passages;
  }
}
