// The data that `passes.rs` writes, and what the page makes of it.

type ChangeKind = "added" | "removed" | "moved" | "changed";

/** An id, what the pass did to it and the words for that; then its new text and details. */
type IrChange = [number, ChangeKind, string, string?, string?];

/** One that changed nothing has only a name. */
interface Pass {
  name: string;
  tally?: string;
  shape?: number;
  changes?: IrChange[];
  /** The name of each block that changed, its ids, and the cost that they end up with. */
  blocks?: [string, number[], Figures | null][];
}

interface PassShape {
  blocks: string[];
  /** The header of each loop. */
  loops: string[];
  drawing: Drawing;
}

/** What becomes of an IR instruction that lives to the end. */
interface Outcome {
  figures?: Figures;
  /** Its first machine instruction. */
  at?: number;
  locations?: string;
  reason?: string;
}

interface Passes {
  passes: Pass[];
  shapes: PassShape[];
  outcomes: Record<number, Outcome | undefined>;
  /** For each machine instruction, the id of its IR. */
  irOf: (number | null)[];
  /** By header, why a loop is scalar. */
  scalarLoops: Record<string, string | undefined>;
}

interface IrText {
  text: string;
  details: string;
}

/** The graph after one pass. */
interface Snapshot {
  of: Passes;
  pass: number;
  shape: PassShape;
  /** Every instruction that has been made so far, as it last was. */
  texts: Map<number, IrText>;
  /** The ids in each block of the shape, with those that this pass removed. */
  blocks: { ids: number[]; figures: Figures | null }[];
  /** What this pass did. */
  marks: Map<number, ChangeKind>;
}

interface Method {
  /** Only the hottest methods of a dump have them. */
  passes: Passes | null;
}

interface State {
  /** The pass and the IR instruction that are selected, where the reader has chosen one. */
  pass: string | null;
  ir: number | null;
}
