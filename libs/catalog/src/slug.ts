/** The slug of a name: lower case, with a dash for white space. `*` is kept for filters. */
export function slugOf(name: string): string {
  return name
    .trim()
    .normalize()
    .toLowerCase()
    .replace(/[\s*]+/g, '-');
}
