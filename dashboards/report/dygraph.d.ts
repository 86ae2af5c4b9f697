// The part of dygraphs that the pages use. Debian ships no types for it.
declare class Dygraph {
  constructor(element: HTMLElement, rows: (number | null)[][], options: object);
  static defaultInteractionModel: Record<string, (event: Event, ...rest: unknown[]) => void>;
  isZoomed(axis: "x"): boolean;
  toDomXCoord(x: number): number;
  toDomYCoord(y: number): number;
  setSelection(row: false, line: string): void;
  clearSelection(): void;
  xAxisRange(): number[];
  updateOptions(options: object, withoutRedrawing?: boolean): void;
  setVisibility(line: number, visible: boolean): void;
  resize(): void;
  destroy(): void;
}
