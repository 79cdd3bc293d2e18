// The data that the Rust modules beside this folder write, and the state of the page.

interface Cost {
  samples: number;
  count: number;
  /** A percentage as every output spells it, such as `~0.25%`. */
  share: string;
  flag?: string;
}

/** A cost for each event, and a reading for each ratio. */
interface Figures {
  costs: (Cost | null)[];
  ratios?: ({ text: string; grade: number } | null)[];
}

interface Timing {
  runs: number;
  avg: number;
  min: number;
  max: number;
}

interface Place {
  method: number;
  block?: number;
  instruction?: number;
}

interface Row {
  label: string;
  figures: Figures;
  place?: Place;
  remark?: string;
  total?: Figures;
}

/** A row of the method list. It has an id and a place if the page has its graph. */
interface Entry extends Row {
  name: string;
  id: string | null;
  /** Why its code or its source may not be what ran. */
  doubts?: string[];
  /** A search also finds the methods with the same code, and those that were inlined into it. */
  also?: Entry[];
}

interface Overview {
  version: string;
  query: string | null;
  filters: string[];
  noSamples: string | null;
  events: { name: string; time: boolean; skid: string }[];
  primary: number;
  ratios: { label: string; estimate: boolean }[];
  /** Each hotness flag with the percentage from which it holds, coldest first. */
  bands: [string, number][];
  enoughSamples: number;
  roughLegend: string;
  total: Figures;
  symbols: Entry[];
  leftOut: { methods: number; figures: Figures } | null;
  diagnostics: { severity: "warning" | "note"; text: string }[];
  coverage: { kind: string; figures: Figures; reasons: Row[] }[];
  findings: { text: string; remedy: string | null; estimate: boolean; place: Place | null }[];
  lines: Row[];
  loops: Row[];
  overheads: Row[];
  threads: Row[];
  files: Row[];
  uncompiled: Row[];
  timedBlocks: { label: string; share: string; cycles: Timing; place: Place | null }[];
}

interface Instruction {
  offset: number;
  /** Its mnemonic, its operands, and the comment on it. */
  text: [string, string, string];
  block: number;
  figures?: Figures;
  note?: string;
  target?: Place;
  /** The function that it calls, where its operands do not say. */
  callee?: string;
  cycles?: Timing;
  ipc?: string;
}

/** A row belongs to the instruction `at`. */
type ListingRow =
  | { kind: "block" | "code"; at: number }
  | { kind: "origin"; at: number; title: string; text?: string }
  | { kind: "callee"; at: number; callee: Row }
  | { kind: "gap"; at: number; gap: Row };

/** A function's lines follow it, and an inlined function follows the line that called it. */
interface SourceRow {
  kind: "function" | "line" | "gap";
  label: string;
  text?: string;
  parent?: number;
  depth: number;
  figures?: Figures;
  calls?: Figures;
  approximate?: boolean;
  open?: boolean;
  /** The instruction that a click selects. */
  at?: number;
  /** Those that belong to no row below it. */
  instructions?: number[];
}

interface Block {
  name: string;
  length: number;
  entry: number | null;
  loop?: number;
  figures?: Figures;
  /** For each event, the instructions that its box shows. */
  hottest?: number[][];
}

interface Loop {
  name: string;
  header: number;
  depth: number;
  figures: Figures | null;
  /** The same costs as shares of the profile. */
  ofProfile: Figures | null;
  remarks: string[];
}

interface Method {
  aliases: string[];
  shared: boolean;
  provenance: string;
  hasIr: boolean;
  /** What the page leaves out of it. */
  excerpt: string | null;
  starts: (number | null)[];
  instructions: Instruction[];
  /** A number stands for the row of that instruction. */
  rows: (ListingRow | number)[];
  source: SourceRow[];
  blocks: Block[];
  loops: Loop[];
  summary: Record<"loops" | "handlers" | "lines" | "inlined" | "overheads" | "callers", Row[]> & {
    otherCallers: Row[];
    ipc: string | null;
  };
  full: Drawing;
  folded: Drawing | null;
}

type Point = [number, number];

interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

/** One block, a fold of several, or a number of blocks that the page leaves out. */
interface GraphNode extends Box {
  blocks: number[];
  leftOut?: number;
  figures?: Figures;
}

interface GraphEdge {
  from: number;
  to: number;
  kind: "normal" | "back" | "exception" | "slow-path";
  points?: Point[];
  count?: number;
  mispredicted?: string;
}

interface Drawing {
  width: number;
  height: number;
  /** From the top down. */
  nodes: GraphNode[];
  loops: (Box & { index: number })[];
  edges: GraphEdge[];
}

interface StackFrame {
  label: string;
  /** Its full name, if that says more. */
  name?: string;
  kind: "root" | "function" | "kernel" | "inlined" | "missing" | "rest";
  inferred?: boolean;
}

/** A node comes after its parent. */
type StackNode = [
  parent: number | null,
  frame: number,
  place: Place | null,
  isLowerBound: 0 | 1,
  costs: [thread: number, event: number, samples: number, count: number][],
];

interface Stacks {
  frames: StackFrame[];
  callees: StackNode[];
  callers: StackNode[];
  /** `activity` has the samples of each interval. */
  threads: { label: string; filter: string | null; figures: Figures; activity: number[] }[];
  /** In seconds. It is zero if samples have no times. */
  interval: number;
}

/** A node with its cost in the chosen thread and event. The root's number is -1. */
interface Call {
  number: number;
  parent: Call | null;
  children: Call[];
  depth: number;
  frame: StackFrame;
  place: Place | null;
  samples: number;
  count: number;
  isLowerBound: boolean;
}

interface FlameState {
  /** A label, or null for all threads. */
  thread: string | null;
  inverted: boolean;
  /** The number of the call that fills the width. */
  zoom: number;
  search: string;
  /** The first interval, and the one after the last. */
  span: [number, number] | null;
}

/** How figures are shown. */
interface Settings {
  event: number;
  unit: "share" | "count" | "samples";
  cycleRanges: boolean;
}

/** What is selected in a method. An instruction is always in the block. */
interface Spot {
  method: number;
  block: number;
  instruction: number | null;
}

/** All that the address holds. Without a spot or a flame graph, the page shows the overview. */
interface State extends Settings {
  spot: Spot | null;
  flame: FlameState | null;
  unfolded: boolean;
  withSource: boolean;
  tab: "listing" | "summary" | "passes";
  /** Which of the two a narrow window shows. */
  pane: "code" | "graph";
  /** The order of the method list: an event's name, `total` or `name`. Null follows the event. */
  sort: string | null;
  /** A sentence for each thing that was asked for and that the page does not have. */
  notFound: string[];
}
