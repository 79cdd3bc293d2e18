// A method's passes are stored as changes. This replays them, and finds what is selected.

import { methodAt } from "page/model.js";

/** @type {Snapshot | undefined} */
let latest;

/** The graph after the pass with this index. @param {Passes} of @param {number} pass */
export function snapshotAt(of, pass) {
  if (latest?.of === of && latest.pass === pass) return latest;
  /** @type {Snapshot["texts"]} */
  const texts = new Map();
  /** @type {Map<string, Snapshot["blocks"][number]>} */
  const blocks = new Map();
  const gone = new Set();
  let shape = 0;
  for (const [index, each] of of.passes.slice(0, pass + 1).entries()) {
    shape = each.shape ?? shape;
    for (const [name, ids, figures] of each.blocks ?? []) blocks.set(name, { ids, figures });
    for (const [id, kind, , text, details = ""] of each.changes ?? []) {
      if (text !== undefined) texts.set(id, { text, details });
      if (kind === "removed" && index < pass) gone.add(id);
    }
  }
  const content = (/** @type {string} */ name) => {
    const { ids = [], figures = null } = blocks.get(name) ?? {};
    return { ids: ids.filter((id) => !gone.has(id)), figures };
  };
  // An instruction's first change in a pass says most: a move comes before new inputs.
  const changes = (of.passes[pass].changes ?? []).toReversed();
  const marks = new Map(changes.map(([id, kind]) => [id, kind]));
  latest = {
    of,
    pass,
    shape: of.shapes[shape],
    texts,
    blocks: of.shapes[shape].blocks.map(content),
    marks,
  };
  return latest;
}

/** What stands for each pass in the address. ART runs some twice. @param {Passes} of */
export function passKeys({ passes }) {
  /** @type {Map<string, number>} */
  const runs = new Map();
  return passes.map(({ name }) => {
    const run = (runs.get(name) ?? 0) + 1;
    runs.set(name, run);
    return run === 1 ? name : `${name}.${run}`;
  });
}

/**
 * Until the reader chooses, it is the last graph and the IR of the selected machine instruction.
 * @param {Spot} spot @param {State} now
 */
export function passSelection(spot, now) {
  const { passes: of, blocks } = methodAt(spot.method);
  if (!of) return undefined;
  const chosen = passKeys(of).indexOf(now.pass ?? "");
  const pass = chosen < 0 ? of.passes.findLastIndex(({ changes }) => changes) : chosen;
  const at = spot.instruction ?? blocks[spot.block].entry;
  return { snapshot: snapshotAt(of, pass), id: now.ir ?? (at === null ? null : of.irOf[at]) };
}

/** All that happened to an instruction. The first change made it. @param {Passes} of @param {number} id */
export function lifeOf({ passes }, id) {
  return passes.flatMap(({ changes = [] }, pass) =>
    changes.filter((change) => change[0] === id).map((change) => ({ pass, change })),
  );
}

/**
 * An instruction's text in pieces. Each input is a piece of its own, with its id.
 * @param {string} text @returns {{text: string, input?: number}[]}
 */
export function pieces(text) {
  const [, start, list, end] = /^(\S+ \S+ \[)([a-z]\d+(?:,[a-z]\d+)*)(\].*)$/s.exec(text) ?? [];
  if (!list) return [{ text }];
  const inputs = list
    .split(/(,)/)
    .map((name) => (name === "," ? { text: name } : { text: name, input: Number(name.slice(1)) }));
  return [{ text: start }, ...inputs, { text: end }];
}

/** The instructions that have `id` as an input. @param {Snapshot} snapshot @param {number} id */
export function usersOf({ blocks, texts, marks }, id) {
  const uses = (/** @type {number} */ user) =>
    marks.get(user) !== "removed" &&
    pieces(texts.get(user)?.text ?? "").some(({ input }) => input === id);
  return blocks.flatMap(({ ids }) => ids.filter(uses));
}
