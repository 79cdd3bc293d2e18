// The data that the Rust modules beside this folder write, and the state of the page.

interface Cost {
  samples: number;
  count: number;
  /** A percentage with two decimals. */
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
  /** A search also finds it by these: its twins, and what was inlined into it. */
  also: string[];
}

interface Overview {
  version: string;
  query: string | null;
  filters: string[];
  events: { name: string; time: boolean; precise: boolean }[];
  primary: number;
  ratios: { label: string; estimate: boolean }[];
  /** Each hotness flag with the percentage from which it holds, coldest first. */
  bands: [string, number][];
  enoughSamples: number;
  total: Figures;
  symbols: Entry[];
  leftOut: { methods: number; figures: Figures } | null;
  caveats: string[];
  coverage: { kind: string; figures: Figures; reasons: Row[] }[];
  findings: { text: string; estimate: boolean; place: Place | null }[];
  loops: Row[];
  overheads: Row[];
  timedBlocks: { label: string; share: string; cycles: Timing; place: Place | null }[];
}

interface Instruction {
  offset: number;
  text: string;
  block: number;
  figures?: Figures;
  ir?: number;
  inlined?: number;
  line?: number;
  idiom?: string;
  target?: Place;
  callees?: Row[];
  cycles?: Timing;
  ipc?: string;
  taken?: number;
  mispredicted?: string;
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
  remarks: string[];
}

interface Method {
  aliases: string[];
  shared: boolean;
  file: string;
  address: string;
  isa: string;
  origin: "dump" | "machine-code";
  starts: (number | null)[];
  instructions: Instruction[];
  ir: string[];
  inlined: string[];
  lines: { file: string; line: number; text?: string }[];
  blocks: Block[];
  loops: Loop[];
  summary: Record<"loops" | "lines" | "inlined" | "overheads" | "callers", Row[]> & {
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

/** One block, or a fold of several. */
interface GraphNode extends Box {
  blocks: number[];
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

/** All that the address holds. Without a spot, the page shows the overview. */
interface State extends Settings {
  spot: Spot | null;
  unfolded: boolean;
  tab: "listing" | "summary";
}
