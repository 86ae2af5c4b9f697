// The part of dygraphs that the pages use. Debian ships no types for it.
declare class Dygraph {
  constructor(element: HTMLElement, rows: (number | null)[][], options: object);
  isZoomed(axis: "x"): boolean;
  toDomXCoord(x: number): number;
  xAxisRange(): number[];
  updateOptions(options: object, withoutRedrawing?: boolean): void;
  setVisibility(line: number, visible: boolean): void;
  resize(): void;
  destroy(): void;
}
